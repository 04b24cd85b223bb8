"""Triples of ids, with the labels that the ids stand for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from kgzl.data.numbering import by_first_appearance, repeated_rows
from kgzl.data.readers.cells import as_text
from kgzl.data.readers.formats import Frame, Source
from kgzl.data.readers.grid import note
from kgzl.data.readers.layout import Choice
from kgzl.data.readers.tables import Table
from kgzl.data.readers.triples import BARE_TRIPLES, Facts, facts_in, read_facts

if TYPE_CHECKING:
    import dgl
    from torch import Tensor


@dataclass(frozen=True, eq=False, repr=False)
class KnowledgeGraph:
    """A set of facts.

    Attributes:
        entities: labels by id.
        relations: labels by id.
        rows: [T, 3] (head, relation, tail) ids, without repeats; `triples` is their tensor.
        notes: what reading left out, in phrases such as "3 repeated rows".
    """

    entities: Sequence[str]
    relations: Sequence[str]
    rows: np.ndarray
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "rows", np.asarray(self.rows, np.int64))

    @cached_property
    def triples(self) -> "Tensor":
        return _as_tensor(self.rows)

    @classmethod
    def read(cls, path: Source, columns: Choice | None = None, encoding: str | None = None) -> Self:
        """Reads delimited text, Parquet, JSON Lines, Excel, RDF or GraphML, packed or not.

        Args:
            path: its suffix gives the format.
            columns: the head's, relation's and tail's header titles, or positions from 1.
            encoding: that of a text file that is not UTF-8 and has no byte-order mark.
        """
        return cls.read_true_and_false(path, columns, encoding)[0]

    @classmethod
    def read_true_and_false(
        cls, path: Source, columns: Choice | None = None, encoding: str | None = None
    ) -> tuple[Self, Self]:
        """A table's facts, and its rows marked false, each with a numbering of its own."""
        if (facts := read_facts(path, columns, encoding)).is_false.all():
            source = path if isinstance(path, str | PathLike) else "The table"
            raise ValueError(f"{source} holds no true triples.")
        return cls.true_and_false(facts)

    @classmethod
    def true_and_false(cls, facts: Facts) -> tuple[Self, Self]:
        return cls._from_facts(facts, ~facts.is_false), cls._from_facts(facts, facts.is_false)

    @classmethod
    def from_frame(cls, frame: Frame, columns: Choice | None = None) -> Self:
        """Takes a table of pandas, polars or pyarrow, by the rules for a file."""
        return cls.read(frame, columns)

    @classmethod
    def from_labels(cls, facts: Iterable[Iterable[Any]]) -> Self:
        """Takes (head, relation, tail) rows, none of which is a header."""
        return cls.true_and_false(facts_in(Table(map(tuple, facts), BARE_TRIPLES)))[0]

    @classmethod
    def from_heterograph(cls, graph: "dgl.DGLGraph") -> Self:
        """A node that `to_heterograph` did not label is "id", or "type/id" among several types."""
        from kgzl.data.readers import heterograph

        return cls._from_ids(*heterograph.take_apart(graph))

    def to_heterograph(self) -> "dgl.DGLGraph":
        """One node for each entity id, which carries its label, and an edge type per relation."""
        from kgzl.data.readers import heterograph

        return heterograph.build(self.entities, {name: self.pairs(name) for name in self.relations})

    @classmethod
    def _from_facts(cls, facts: Facts, rows: np.ndarray) -> Self:
        """Numbers labels as they first appear, so that no id says anything about a name."""
        texts, (heads, relations, tails) = facts.cells.texts, (ids[rows] for ids in facts.cells.ids)
        entity_labels, ends = by_first_appearance(texts, np.stack([heads, tails], 1))
        relation_labels, relations = by_first_appearance(texts, relations)
        columns = ends[:, 0], relations, ends[:, 1]
        return cls._from_ids(entity_labels, relation_labels, columns, facts.notes)

    @classmethod
    def _from_ids(
        cls,
        entities: list[str],
        relations: list[str],
        columns: Sequence[np.ndarray],
        notes: Sequence[str] = (),
    ) -> Self:
        repeats = repeated_rows(columns)
        rows = np.stack([np.delete(ids, repeats) for ids in columns], axis=1, dtype=np.int64)
        notes = (*note(len(repeats), "repeated row"), *notes)
        return cls(entities, relations, rows, notes)

    def to_labels(self) -> list[tuple[str, str, str]]:
        entities, relations = self.entities, self.relations
        return [(entities[h], relations[r], entities[t]) for h, r, t in self.rows.tolist()]

    @cached_property
    def entity_ids(self) -> dict[str, int]:
        return {label: index for index, label in enumerate(self.entities)}

    @cached_property
    def relation_ids(self) -> dict[str, int]:
        return {label: index for index, label in enumerate(self.relations)}

    def find_entities(self, labels: Iterable[str]) -> "Tensor":
        """[len(labels)] ids. An unknown label is a ValueError."""
        if isinstance(labels, str):
            raise ValueError(f"Expected a list of entity labels, not the single label {labels!r}.")
        ids = self.entity_ids
        try:
            found = [ids[label if label in ids else as_text(label)] for label in labels]
        except KeyError as error:
            raise ValueError(f"There is no entity {error.args[0]!r}.") from None
        return _as_tensor(np.array(found, np.int64))

    def has_ends(self, fact: Sequence[str]) -> bool:
        """Whether the head and the tail of a triple of labels are both entities of this graph."""
        return fact[0] in self.entity_ids and fact[2] in self.entity_ids

    def pairs(self, relation: str) -> "Tensor":
        """[P, 2] (head, tail) ids of a relation's triples; none if the graph lacks the relation."""
        if relation not in self.relation_ids:
            return self.triples[:0, ::2]
        return self._pairs_by_relation[self.relation_ids[relation]]

    @cached_property
    def _pairs_by_relation(self) -> tuple["Tensor", ...]:
        relations = self.triples[:, 1]
        sizes = relations.bincount(minlength=len(self.relations)).tolist()
        return self.triples[relations.argsort(stable=True), ::2].split(sizes)

    def describe(self) -> str:
        return (
            f"{len(self):,} triples, {len(self.entities):,} entities, "
            f"{len(self.relations):,} relations"
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"KnowledgeGraph({self.describe()})"


def _as_tensor(ids: np.ndarray) -> "Tensor":
    import torch  # only now, since it takes longer to import than most files take to read

    return torch.from_numpy(ids)
