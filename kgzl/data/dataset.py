"""A training graph, with whatever splits and tables come with it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self, cast

from kgzl.data.knowledge_graph import KnowledgeGraph
from kgzl.data.tables import Columns, Table
from kgzl.data.triples import SUFFIXES

SPLITS = ("train", "valid", "test")
TABLES = ("entities", "relations", "candidates")
OTHER_STEMS = {"dev": "valid", "val": "valid", "validation": "valid"}


@dataclass(frozen=True)
class EntityText:
    name: str
    description: str = ""
    types: tuple[str, ...] = ()


Part = Path | KnowledgeGraph | Sequence[Mapping[str, str]]


class Dataset:
    """Each file is read on first use, so training never opens the test split.

    Every split numbers its own entities and relations; they meet by label.
    """

    def __init__(self, name: str, parts: Mapping[str, Part]) -> None:
        """`parts` maps each split to a file or a graph, and each table to a file or its records."""
        self.name = name
        self._parts = dict(parts)

    @classmethod
    def from_folder(cls, folder: Path, name: str | None = None) -> Self:
        files: dict[str, Path] = {}
        for path in sorted(folder.iterdir()):
            stem, dot, suffix = path.name.lower().removesuffix(".gz").partition(".")
            stem = OTHER_STEMS.get(stem, stem)
            if stem in SPLITS + TABLES and path.is_file() and dot + suffix in ("", *SUFFIXES):
                if stem in files:
                    raise ValueError(f"{folder} has both {files[stem].name} and {path.name}.")
                files[stem] = path
        if "train" not in files:
            raise FileNotFoundError(f"{folder} has no train file, such as train.tsv.")
        return cls(name or folder.resolve().name, files)

    @property
    def splits(self) -> list[str]:
        return [split for split in SPLITS if split in self._parts]

    def split(self, name: str) -> KnowledgeGraph:
        if name not in self.splits:
            raise ValueError(f"{self.name} has no {name} split, only {', '.join(self.splits)}.")
        if isinstance(part := self._parts[name], Path):
            self._parts[name] = KnowledgeGraph.read(part)
        return cast(KnowledgeGraph, self._parts[name])

    @property
    def train(self) -> KnowledgeGraph:
        return self.split("train")

    def without_test(self) -> "Dataset":
        if "test" not in self._parts:
            return self  # with all that it has already read
        return Dataset(self.name, {s: part for s, part in self._parts.items() if s != "test"})

    @cached_property
    def pools(self) -> dict[str, list[str]]:
        """For each relation that has them, the tails among which its queries are ranked."""
        pools: dict[str, list[str]] = {}
        for row in self._records("candidates", {"relation": (), "entity": ("candidate",)}, 2):
            pools.setdefault(row["relation"], []).append(row["entity"])
        return pools

    @cached_property
    def entity_texts(self) -> dict[str, EntityText]:
        columns = {"id": (), "name": (), "description": (), "types": ("type",)}
        return {
            row["id"]: EntityText(
                row.get("name") or row["id"],
                row.get("description", ""),
                tuple(filter(None, map(str.strip, row.get("types", "").split("|")))),
            )
            for row in self._records("entities", columns, 1)
        }

    @cached_property
    def relation_names(self) -> dict[str, str]:
        rows = self._records("relations", {"id": (), "name": ()}, 1)
        return {row["id"]: row.get("name") or row["id"] for row in rows}

    def _records(self, stem: str, columns: Columns, required: int) -> Iterable[Mapping[str, str]]:
        if isinstance(part := self._parts.get(stem, ()), Path):
            return Table(part, columns, required).records()
        return cast(Sequence[Mapping[str, str]], part)
