"""Link prediction on one split of a data set, the same for every model."""

import dataclasses
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, cast

import numpy as np
import torch
from torch import Tensor

from kgzl import distributed
from kgzl.data import CandidateLists, Data, KnowledgeGraph, load_dataset
from kgzl.data.merging import count_shared
from kgzl.evaluation.metrics import Metrics, Protocol, Result
from kgzl.evaluation.ranking import Task, rank_answers
from kgzl.evaluation.scorer import End, FewShotScorer, Scorer, anchor_first

Direction = Literal["tail", "head", "both"]
ENDS: dict[str, tuple[End, ...]] = {"tail": ("tail",), "head": ("head",), "both": ("tail", "head")}


class NothingToAsk(ValueError):
    """The split has no query that the model could answer."""


class Evaluator:
    """Prepares a split's queries once, for any scorer that was trained on `graph`."""

    def __init__(
        self,
        graph: KnowledgeGraph,
        data: Data,
        split: str = "test",
        *,
        all_entities: bool = False,
        direction: Direction = "tail",
        relations: Collection[str] | None = None,
        at_most: int | None = None,
        examples: int = 0,
        seed: int = 0,
    ) -> None:
        """Args:
        relations: ask only the triples of these.
        at_most: ask only a fixed sample of the split's triples.
        examples: show this many triples of each relation, drawn by `seed`, instead of asking them.
        """
        if examples < 0:
            raise ValueError(f"examples must be at least 0, not {examples}.")
        if direction not in ENDS:
            raise ValueError(f"direction must be tail, head or both, not {direction!r}.")
        dataset = load_dataset(data)
        asked = _sample(_only(dataset.split(split), relations), at_most)
        # Pools hold tails, so any protocol with head queries ranks among all entities.
        has_pools = direction == "tail" and not all_entities
        pools = dataset.pools if has_pools else {}
        lists = dataset.candidate_lists(split) if has_pools else CandidateLists()
        self._ids = dict(graph.entity_ids)
        graphs = dataset.graphs
        ids_of = {name: self._number(part.entities) for name, part in graphs.items()}
        self._is_seen = torch.zeros(len(self._ids), dtype=torch.bool)
        self._is_seen[graph.triples[:, ::2]] = True

        # As in BLP's protocol, entities that are new in a later split are no rivals yet.
        met = self._is_seen.index_fill(0, ids_of[split], True)[: len(graph.entities)]
        earlier = None if all_entities or split == "test" or met.all() else met.nonzero().flatten()

        self._tasks: list[Task] = []
        self._categories: dict[str, str] = {}
        self._examples: dict[str, Tensor] = {}
        random = torch.Generator().manual_seed(seed)
        for relation in asked.relations:
            pairs = ids_of[split][asked.pairs(relation)]
            if examples:
                pairs = pairs[torch.randperm(len(pairs), generator=random)]
                shown, pairs = pairs[:examples], pairs[examples:]
                self._examples[relation] = shown[(shown < len(graph.entities)).all(dim=1)]
            if not len(pairs):
                continue
            parts = (ids[graphs[name].pairs(relation)] for name, ids in ids_of.items())
            known = torch.cat([graph.pairs(relation), *parts])
            pool = self._number(pools[relation]).unique() if relation in pools else earlier
            self._categories[relation] = _category(known)
            self._tasks += [
                Task(relation, end, anchor_first(pairs, end), anchor_first(known, end), pool)
                for end in ENDS[direction]
            ]

        if not self._tasks:
            raise NothingToAsk(
                f"No {split} relation has more triples than its {examples} examples."
            )

        everyone = "all entities" if earlier is None else f"the entities of {_up_to(split)}"
        candidates = _name_candidates([name in pools for name in self._categories], everyone)
        if lists.lists:
            unlisted = self._give_lists(lists, len(graph.entities))
            rest = f" ({candidates} for {unlisted:,} of the queries)" if unlisted else ""
            candidates = f"their own candidate lists{rest}"

        queries = torch.cat([task.queries for task in self._tasks])
        self.protocol = Protocol(
            data=dataset.name,
            split=split,
            direction=direction,
            candidates=candidates,
            filtered_by=tuple(graphs),
            unknown_queries=int((queries >= len(graph.entities)).any(dim=1).sum()),
            sample=len(asked) if len(asked) < len(dataset.split(split)) else None,
            examples=examples,
            trained_on=count_shared(dataset.split(split), graph),
        )
        if self.protocol.unknown_queries == len(queries):
            raise NothingToAsk(
                f"Every {split} triple of {dataset.name} has an entity that the model lacks."
            )

    def __call__(self, scorer: Scorer) -> Result:
        """The processes of a group divide the queries, and each gets the whole result."""
        tasks, sizes = self._tasks, [len(task.queries) for task in self._tasks]
        distributed.require_same("the queries to evaluate", sizes)
        own = [torch.empty(0, dtype=torch.float64)]
        with distributed.shared_refusals():
            for task in _within(tasks, distributed.share(sum(sizes))):
                own.append(rank_answers(self._informed(scorer, task.relation), task))
        overall = distributed.gather(torch.cat(own)).detach()
        ranks = list(overall.split(sizes))
        is_seen = torch.cat([self._is_seen[task.queries].all(dim=1) for task in tasks])
        categories = _group([self._categories[task.relation] for task in tasks], ranks)
        return Result(
            **vars(Metrics.from_ranks(overall)),
            protocol=self.protocol,
            per_relation=_group([task.relation for task in tasks], ranks),
            per_direction=_group([task.missing for task in tasks], ranks),
            per_category=dict(sorted(categories.items())),
            per_novelty=_group(["new", "seen"], [overall[~is_seen], overall[is_seen]]),
        )

    def _informed(self, scorer: Scorer, relation: str) -> Scorer:
        if relation not in self._examples:
            return scorer
        return cast(FewShotScorer, scorer).with_examples(relation, self._examples[relation])

    def _give_lists(self, lists: CandidateLists, num_entities: int) -> int:
        """Ranks each query among its own list. Returns how many have none, and keep their pool."""
        ids, unlisted = self._number(lists.entities).int(), 0
        labels = list(self._ids)
        for index, task in enumerate(self._tasks):
            pairs = task.queries.tolist()
            found = [lists.find(labels[head], task.relation, labels[tail]) for head, tail in pairs]
            unlisted += sum(listed is None for listed in found)
            pool = torch.arange(num_entities) if task.pool is None else task.pool
            own = [pool if listed is None else ids[listed] for listed in found]
            is_needed = torch.zeros(len(labels), dtype=torch.bool)
            for listed in own:
                is_needed[listed] = True
            pool = is_needed.nonzero().flatten()
            self._tasks[index] = dataclasses.replace(task, pool=pool, lists=own)
        return unlisted

    def _number(self, labels: Iterable[str]) -> Tensor:
        """The model's ids, with new ones past the end for entities that it lacks."""
        return torch.tensor([self._ids.setdefault(label, len(self._ids)) for label in labels])


def _within(tasks: list[Task], part: slice) -> Iterator[Task]:
    """A part of all the queries in a row. So few relations are prepared in two processes."""
    first = 0
    for task in tasks:
        own = task.only(slice(max(part.start - first, 0), max(part.stop - first, 0)))
        first += len(task.queries)
        if len(own.queries):
            yield own


def _only(graph: KnowledgeGraph, relations: Collection[str] | None) -> KnowledgeGraph:
    if relations is None:
        return graph
    is_wanted = np.array([label in relations for label in graph.relations])
    return dataclasses.replace(graph, rows=graph.rows[is_wanted[graph.rows[:, 1]]])


def _sample(graph: KnowledgeGraph, size: int | None) -> KnowledgeGraph:
    if size is None or size >= len(graph):
        return graph
    chosen = torch.randperm(len(graph), generator=torch.Generator().manual_seed(0))[:size]
    return dataclasses.replace(graph, rows=graph.rows[chosen.numpy()])


def _category(pairs: Tensor) -> str:
    """A side is "n" from 1.5 heads for each tail, or tails for each head (Bordes et al., 2013)."""
    size = int(pairs.max()) + 1
    count = len((pairs[:, 0] * size + pairs[:, 1]).unique())
    return "-".join("n" if count >= 1.5 * len(other.unique()) else "1" for other in pairs.T.flip(0))


def _group(names: Sequence[str], ranks: list[Tensor]) -> dict[str, Metrics]:
    groups: dict[str, list[Tensor]] = {}
    for name, part in zip(names, ranks, strict=True):
        if len(part):
            groups.setdefault(name, []).append(part)
    return {name: Metrics.from_ranks(torch.cat(parts)) for name, parts in groups.items()}


def _up_to(split: str) -> str:
    return " and ".join(dict.fromkeys(["train", split]))


def _name_candidates(has_pool: list[bool], everyone: str) -> str:
    if not any(has_pool):
        return everyone
    if all(has_pool):
        return "candidate pools"
    return f"candidate pools ({everyone} for {has_pool.count(False)} of the relations)"
