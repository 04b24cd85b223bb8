"""A newly split data set, and its data folder."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from kgzl.data.dataset import SPLITS, Dataset
from kgzl.data.folders import new_folder, require_vacant, write_tsv
from kgzl.data.knowledge_graph import KnowledgeGraph
from kgzl.data.merging import subgraph, union
from kgzl.data.readers.grid import TOP_ROWS, note
from kgzl.data.readers.triples import PARTS, TRIPLES, starts_like_a_header
from kgzl.data.splits import LEFT_OUT, By, split_graph

_BREAKS_A_ROW = re.compile("[\t\n\r\ufeff]")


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
        """Splits the true triples of all of the source's splits anew."""
        graph = union([source.split(split) for split in source.splits])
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
            _write_rows(draft / "entities", ("id", "name", "description", "types"), entities)
            _write_rows(draft / "relations", ("id", "name"), list(names.items()))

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
    heads, own, tails = graph.rows.T
    columns = entities[heads], relations[own], entities[tails]
    if _reads_back_as_tsv(graph):
        write_tsv(stem.with_suffix(".tsv"), zip(*columns, strict=True))
    else:
        _write_parquet(stem, dict(zip(PARTS, columns, strict=True)))


def _reads_back_as_tsv(graph: KnowledgeGraph) -> bool:
    """Not if its first rows could pass for a header, or for a file with every cell in quotes."""
    if _BREAKS_A_ROW.search("".join([*graph.entities, *graph.relations])):
        return False
    if starts_like_a_header(graph.rows):
        return False
    first_rows = subgraph(graph, np.arange(min(len(graph), TOP_ROWS))).to_labels()
    return not any(row[1].startswith('"') or TRIPLES.as_header(row) for row in first_rows)


def _write_rows(stem: Path, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if any(_BREAKS_A_ROW.search(cell) for row in rows for cell in row):
        _write_parquet(stem, dict(zip(header, zip(*rows, strict=True), strict=True)))
    elif rows:
        write_tsv(stem.with_suffix(".tsv"), [header, *rows])


def _write_parquet(stem: Path, columns: Mapping[str, Any]) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.table(columns), stem.with_suffix(".parquet"))
