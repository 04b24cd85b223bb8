"""A newly split data set, and its data folder."""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from kgzl.data.dataset import Dataset
from kgzl.data.folder_contents import SPLITS
from kgzl.data.folders import new_folder, require_vacant, write_tsv
from kgzl.data.knowledge_graph import KnowledgeGraph
from kgzl.data.merging import align, union
from kgzl.data.readers.grid import note
from kgzl.data.readers.text_tables import read_entity_texts, read_relation_names
from kgzl.data.readers.titles import PARTS
from kgzl.data.splits import LEFT_OUT, By, split_graph

ENTITY_TITLES = ("id", "name", "description", "types")


@dataclass(frozen=True, eq=False)
class Split:
    """Attributes:
    parts: `split_graph`'s.
    source: the data that was split, whose names, descriptions and types carry over.
    """

    parts: Mapping[str, KnowledgeGraph]
    source: Dataset
    name: str

    @classmethod
    def of(cls, source: Dataset, by: By, name: str | None = None, **sizes: Any) -> Self:
        """Splits the true triples of all of the source's splits, and of any inference graph."""
        graph = union([*source.graphs.values()])
        return cls(split_graph(graph, by, **sizes), source, name or f"{source.name} by {by}")

    @property
    def dataset(self) -> Dataset:
        splits = {split: self.parts[split] for split in SPLITS if split in self.parts}
        return self.source.with_splits(self.name, splits)

    def save(self, folder: str | PathLike[str]) -> None:
        """Each file is TSV, unless that would not be read back the same, and then Parquet."""
        require_vacant(folder := Path(folder))
        texts, names = self.source.entity_texts, self.source.relation_names
        entities = [(e, t.name, t.description, "|".join(t.types)) for e, t in texts.items()]
        with new_folder(folder) as draft:
            for stem, graph in self.parts.items():
                _write_graph(draft / stem, graph)
            _write_rows(draft / "entities", ENTITY_TITLES, entities, read_entity_texts, texts)
            relations = list(names.items())
            _write_rows(draft / "relations", ("id", "name"), relations, read_relation_names, names)

    def __str__(self) -> str:
        lines = [f"{stem}: {graph.describe()}" for stem, graph in self.parts.items()]
        if LEFT_OUT in self.parts:
            lines[-1] += "; each has a held-out relation, and an entity that train lacks"
        for split in self.source.splits:
            false = len(self.source.false_triples(split))
            if skipped := [*self.source.split(split).notes, *note(false, "false row")]:
                lines.append(f"skipped in reading the old {split}: {', '.join(skipped)}")
        return "\n".join(lines)


def _write_graph(stem: Path, graph: KnowledgeGraph) -> None:
    entities, relations = np.array(graph.entities, object), np.array(graph.relations, object)
    heads, kinds, tails = graph.rows.T
    columns = entities[heads], relations[kinds], entities[tails]

    def is_the_same(path: Path) -> bool:
        ours, theirs = align([graph, KnowledgeGraph.read(path)])
        return np.array_equal(ours.rows, theirs.rows)

    rows = zip(*columns, strict=True)
    if not _write_checked_tsv(stem, rows, is_the_same):
        _write_parquet(stem, dict(zip(PARTS, columns, strict=True)))


def _write_rows(
    stem: Path, header: Sequence[str], rows: Sequence[Sequence[str]], read: Callable, texts: Mapping
) -> None:
    if rows and not _write_checked_tsv(stem, [header, *rows], lambda path: read(path) == texts):
        _write_parquet(stem, dict(zip(header, zip(*rows, strict=True), strict=True)))


def _write_checked_tsv(
    stem: Path, rows: Iterable[Sequence[str]], is_the_same: Callable[[Path], bool]
) -> bool:
    """Keeps the file only if it reads back the same, which a tab in a label prevents, for one."""
    write_tsv(path := stem.with_suffix(".tsv"), rows)
    with contextlib.suppress(ValueError):
        if is_the_same(path):
            return True
    path.unlink()
    return False


def _write_parquet(stem: Path, columns: Mapping[str, Any]) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.table(columns), stem.with_suffix(".parquet"))
