"""Reads the tables that come with triples: entities, relations and candidate pools."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kgzl.data.readers.formats import Source
from kgzl.data.readers.layout import Layout
from kgzl.data.readers.tables import Table

RELATIONS = {"id": ("id",), "name": ("name", "label")}
ENTITIES = {**RELATIONS, "description": ("description", "desc"), "types": ("types", "type")}
POOLS = Layout(
    {"relation": ("relation",), "entity": ("entity", "candidate")},
    headers=[("relation", "entity")],
    filled=("relation", "entity"),
)


@dataclass(frozen=True)
class EntityText:
    """What PReSA reads about an entity."""

    name: str
    description: str = ""
    types: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        """`types` may also be a list, or one string as in the `entities` table."""
        types = self.types.split("|") if isinstance(self.types, str) else tuple(self.types)
        if not all(isinstance(text, str) for text in (self.name, self.description, *types)):
            raise ValueError(f"An entity's name, description and types must be text: {self}.")
        if not self.name.strip():
            raise ValueError("An entity needs a name.")
        object.__setattr__(self, "types", tuple(filter(None, map(str.strip, types))))


def read_entity_texts(source: Source, encoding: str | None = None) -> dict[str, EntityText]:
    return {
        label: EntityText(name or label, description, tuple(types.split("|")))
        for label, name, description, types in _read_by_id(source, ENTITIES, encoding)
    }


def read_relation_names(source: Source, encoding: str | None = None) -> dict[str, str]:
    return {label: name or label for label, name in _read_by_id(source, RELATIONS, encoding)}


def read_pools(source: Source, encoding: str | None = None) -> dict[str, list[str]]:
    pools: dict[str, list[str]] = {}
    for relation, entity in Table(source, POOLS, encoding).rows("relation", "entity"):
        pools.setdefault(relation, []).append(entity)
    return pools


def _read_by_id(
    source: Source, titles: Mapping[str, Sequence[str]], encoding: str | None
) -> list[tuple[str, ...]]:
    """An id may be repeated only with the same text."""
    table = Table(
        source, Layout(titles, [("id",)], filled=("id",), short_rows=True, prose=True), encoding
    )
    rows = list(table.rows(*titles))
    first_rows: dict[str, int] = {}
    for index, row in enumerate(rows):
        if row != rows[first := first_rows.setdefault(row[0], index)]:
            raise table.error(f"{row[0]!r} has different text on {table.place(first)}", index)
    return rows
