"""What a data set holds, and what its later splits give away."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from kgzl.data.dataset import Dataset
from kgzl.data.knowledge_graph import KnowledgeGraph
from kgzl.data.merging import align, are_among


@dataclass(frozen=True)
class Spread:
    """Of the number of triples that each entity, or each relation, has."""

    least: int
    median: int
    mean: float
    most: int
    busiest: str
    with_one: int

    @classmethod
    def of(cls, counts: np.ndarray, labels: list[str]) -> Self:
        used = counts[counts > 0]
        figures = int(used.min()), int(np.median(used)), float(used.mean()), int(used.max())
        return cls(*figures, labels[counts.argmax()], int((used == 1).sum()))

    def __str__(self) -> str:
        return (
            f"median {self.median:,}, mean {self.mean:,.1f}, from {self.least:,} to {self.most:,} "
            f"({self.busiest!r}); {self.with_one:,} with only one"
        )


@dataclass(frozen=True)
class Leaks:
    """How many of a split's triples (h, r, t) an earlier split gives away, in each way."""

    repeats: int  # it has (h, r, t)
    reversed_pairs: int  # it has (t, any relation, h), and h is not t
    same_pairs: int  # it has (h, any relation, t), but not (h, r, t)

    @classmethod
    def between(cls, earlier: np.ndarray, later: np.ndarray) -> Self:
        repeats, pairs = are_among(later, earlier), earlier[:, ::2]
        reversals = are_among(later[:, ::-2], pairs) & (later[:, 0] != later[:, 2])
        same = are_among(later[:, ::2], pairs) & ~repeats
        return cls(*(int(mask.sum()) for mask in (repeats, reversals, same)))

    def __str__(self) -> str:
        return (
            f"{self.repeats:,} repeats, {self.reversed_pairs:,} reversed pairs, "
            f"{self.same_pairs:,} pairs under another relation"
        )


@dataclass(frozen=True)
class SplitReport:
    triples: int
    entities: int
    relations: int
    first: tuple[str, str, str]  # shows a header or a column that was mistaken
    loops: int
    false_triples: int
    skipped: tuple[str, ...]  # in reading
    degrees: Spread
    relation_sizes: Spread
    new_entities: int  # that train lacks
    new_relations: int
    leaks: dict[str, Leaks]  # from each earlier split

    def lines(self) -> Iterator[tuple[str, object]]:
        yield "first triple", self.first
        if self.skipped:
            yield "skipped", ", ".join(self.skipped)
        if self.false_triples:
            yield "false triples", f"{self.false_triples:,}"
        yield "triples per entity", self.degrees
        yield "triples per relation", self.relation_sizes
        yield "loops", f"{self.loops:,}"
        if self.leaks:
            yield (
                "not in train",
                f"{self.new_entities:,} entities, {self.new_relations:,} relations",
            )
        yield from ((f"leaks from {name}", leaks) for name, leaks in self.leaks.items())


@dataclass(frozen=True)
class Inspection:
    data: str
    splits: dict[str, SplitReport]
    entities: int  # in any split
    described_entities: int
    typed_entities: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        lines = [
            f"{self.data}: {self.entities:,} entities, {self.described_entities:,} with a "
            f"description and {self.typed_entities:,} with types"
        ]
        for name, own in self.splits.items():
            lines.append(
                f"\n{name}: {own.triples:,} triples, {own.entities:,} entities, "
                f"{own.relations:,} relations"
            )
            lines += [f"  {title:22}{text}" for title, text in own.lines()]
        return "\n".join(lines)


def inspect_dataset(dataset: Dataset) -> Inspection:
    if empty := [name for name, graph in dataset.graphs.items() if not len(graph)]:
        raise ValueError(f"The {empty[0]} split of {dataset.name} holds no triples.")
    graphs = dict(zip(dataset.graphs, align([*dataset.graphs.values()]), strict=True))
    entities, relations = list(graphs["train"].entities), list(graphs["train"].relations)
    in_train = [counts > 0 for counts in _counts(graphs["train"])]
    reports: dict[str, SplitReport] = {}
    for name, graph in graphs.items():
        triples, (degrees, sizes) = graph.rows, _counts(graph)
        head, relation, tail = triples[0]
        reports[name] = SplitReport(
            triples=len(graph),
            entities=int(np.count_nonzero(degrees)),
            relations=int(np.count_nonzero(sizes)),
            first=(entities[head], relations[relation], entities[tail]),
            loops=int((triples[:, 0] == triples[:, 2]).sum()),
            false_triples=len(dataset.false_triples(name)) if name in dataset.splits else 0,
            skipped=dataset.graphs[name].notes,
            degrees=Spread.of(degrees, entities),
            relation_sizes=Spread.of(sizes, relations),
            new_entities=int(np.count_nonzero(degrees[~in_train[0]])),
            new_relations=int(np.count_nonzero(sizes[~in_train[1]])),
            leaks={other: Leaks.between(graphs[other].rows, triples) for other in reports},
        )
    texts = list(filter(None, map(dataset.entity_texts.get, entities)))
    described, typed = sum(bool(t.description) for t in texts), sum(bool(t.types) for t in texts)
    return Inspection(dataset.name, reports, len(entities), described, typed)


def _counts(graph: KnowledgeGraph) -> tuple[np.ndarray, np.ndarray]:
    """The triples of each entity, and of each relation."""
    heads, relations, tails = graph.rows.T
    ends = np.concatenate([heads, tails[heads != tails]])
    return (
        np.bincount(ends, minlength=len(graph.entities)),
        np.bincount(relations, minlength=len(graph.relations)),
    )
