"""A training graph, with whatever splits and tables come with it."""

from collections.abc import Callable, Mapping, Sequence, Sized
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from kgzl.data.folder_contents import SPLITS, TEXT_TABLES, find_parts
from kgzl.data.knowledge_graph import KnowledgeGraph
from kgzl.data.readers.candidate_lists import CandidateLists, read_candidate_lists
from kgzl.data.readers.formats import Source
from kgzl.data.readers.layout import Choice, Settled, as_json
from kgzl.data.readers.text_tables import (
    EntityText,
    read_entity_texts,
    read_pools,
    read_relation_names,
)
from kgzl.data.readers.triples import read_facts

Part = KnowledgeGraph | Source
T = TypeVar("T")


class Dataset:
    """Each file is read on first use, so training never opens the test split.

    Every split numbers its own entities and relations; they meet by label.
    """

    def __init__(
        self,
        name: str,
        parts: Mapping[str, Part],
        columns: Choice | None = None,
        encoding: str | None = None,
    ) -> None:
        """`parts` maps each split and table to a file, a frame or rows; a split, also to a graph.

        `columns` chooses the head, relation and tail of every split that is not yet a graph,
        and stays in `self.columns` as a list that JSON can hold. `encoding` is that of the text
        files, if they are not UTF-8.
        """
        self.name = name
        self._parts, self._encoding = dict(parts), encoding
        self.columns = as_json(columns)
        self._read: dict[str, object] = {}

    @classmethod
    def from_folder(
        cls,
        folder: Path,
        name: str | None = None,
        columns: Choice | None = None,
        encoding: str | None = None,
    ) -> Self:
        return cls(name or folder.resolve().name, find_parts(folder), columns, encoding)

    @property
    def splits(self) -> list[str]:
        return [split for split in SPLITS if split in self._parts]

    def split(self, name: str) -> KnowledgeGraph:
        """The split's true triples."""
        true, false = self.true_and_false(name)
        if len(false) and not len(true):
            source = part if isinstance(part := self._parts[name], str | Path) else self.name
            raise ValueError(f"{source} holds no true triples.")
        return true

    def false_triples(self, split: str) -> KnowledgeGraph:
        """The split's rows labelled -1, as triple classification sets have; often none."""
        return self.true_and_false(split)[1]

    @property
    def train(self) -> KnowledgeGraph:
        return self.split("train")

    @property
    def inference(self) -> KnowledgeGraph | None:
        """The graph over which held-out facts are predicted in place of train, if there is one.

        It has a numbering of its own, and its labels' text is in the same tables as train's.
        """
        return self._facts("inference")[0] if "inference" in self._parts else None

    @property
    def graphs(self) -> dict[str, KnowledgeGraph]:
        """The true triples of train, any inference graph, valid and test, in that order."""
        stems = ("train", "inference", "valid", "test")
        return {stem: self._facts(stem)[0] for stem in stems if stem in self._parts}

    def graph_for(self, split: str) -> KnowledgeGraph:
        """Returns the graph whose missing facts a split holds: `inference`, or else `train`.

        Test belongs to an inference graph. Some benchmarks validate on that graph and others on
        train, so valid belongs to the one that has more of its entities, and in a tie to train.
        """
        facts = self.split(split)
        if split == "train" or (inference := self.inference) is None:
            return self.train
        if split == "test":
            return inference
        graphs = self.train, inference
        return max(graphs, key=lambda graph: len(graph.entity_ids.keys() & facts.entities))

    def without_test(self) -> "Dataset":
        """The same data without the test split. What either has read, the other need not."""
        parts = {stem: part for stem, part in self._parts.items() if not stem.startswith("test")}
        rest = Dataset(self.name, parts, self.columns, self._encoding)
        rest._read = self._read
        return rest

    def with_splits(self, name: str, splits: Mapping[str, KnowledgeGraph]) -> "Dataset":
        """Other splits with the same text. Candidates belong to the old splits, so they go."""
        texts: dict[str, Part] = {s: p for s, p in self._parts.items() if s in TEXT_TABLES}
        return Dataset(name, {**splits, **texts}, encoding=self._encoding)

    @property
    def pools(self) -> dict[str, list[str]]:
        """For each relation that has them, the tails among which its queries are ranked."""
        return self._table("candidates", read_pools)

    def candidate_lists(self, split: str) -> CandidateLists:
        """The tails among which each of the split's queries is ranked; they come before `pools`."""
        stem = f"{split}_candidates"
        return self._once(stem, read_candidate_lists) if stem in self._parts else CandidateLists()

    @property
    def entity_texts(self) -> dict[str, EntityText]:
        return self._table("entities", partial(read_entity_texts, labels=self._labels("entities")))

    @property
    def relation_names(self) -> dict[str, str]:
        return self._table(
            "relations", partial(read_relation_names, labels=self._labels("relations"))
        )

    def entities_of(self, split: str) -> list[str]:
        """The labels in the split's true and false triples."""
        true, false = self.true_and_false(split)
        return list(dict.fromkeys([*true.entities, *false.entities]))

    def text_of(self, entity: str) -> EntityText:
        """An entity that the table lacks is named by its label."""
        return self.entity_texts.get(entity) or EntityText(entity)

    def true_and_false(self, split: str) -> tuple[KnowledgeGraph, KnowledgeGraph]:
        """The split's true triples and its false ones, of which either may be none."""
        if split not in self.splits:
            advice = "; `kgzl split` makes one" * (split in SPLITS)
            others = ", ".join(self.splits)
            raise ValueError(f"{self.name} has no {split} split, only {others}{advice}.")
        return self._facts(split)[:2]

    def _facts(self, stem: str) -> tuple[KnowledgeGraph, KnowledgeGraph, Settled | None]:
        """Returns a part's true and false triples, and how its columns were read."""

        def read(part: Part) -> tuple[KnowledgeGraph, KnowledgeGraph, Settled | None]:
            if isinstance(part, KnowledgeGraph):
                return part, KnowledgeGraph.from_labels([]), None
            train = self._facts("train")[2] if stem != "train" and "train" in self._parts else None
            facts = read_facts(part, self.columns, self._encoding, train)
            return *KnowledgeGraph.true_and_false(facts), facts.settled

        return self._once(stem, read)

    def _labels(self, kind: str) -> Callable[[], Sequence[str]]:
        """Returns a function for the graphs' labels, which only a table without a header needs."""
        stems = self._parts.keys() & {"train", "inference"}
        return lambda: [label for stem in stems for label in getattr(self._facts(stem)[0], kind)]

    def _table(self, stem: str, read: Callable[..., dict[str, T]]) -> dict[str, T]:
        part = self._parts.get(stem, ())
        if isinstance(part, Sized) and len(part) == 0:
            return {}
        return self._once(stem, partial(read, encoding=self._encoding))

    def _once(self, stem: str, read: Callable[[Any], T]) -> T:
        if stem not in self._read:
            self._read[stem] = read(self._parts[stem])
        return cast(T, self._read[stem])
