"""Reads the tables that come with triples: entities, relations and candidate pools."""

import csv
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from kgzl.data.readers.formats import Source, read_grid
from kgzl.data.readers.grid import Grid
from kgzl.data.readers.header import NoHeader
from kgzl.data.readers.layout import Layout
from kgzl.data.readers.tables import Table

RELATIONS = {"id": ("id",), "name": ("name", "label")}
ENTITIES = {**RELATIONS, "description": ("description", "desc"), "types": ("types", "type")}
POOLS = Layout(
    {"relation": ("relation",), "entity": ("entity", "candidate")},
    headers=[("relation", "entity")],
    filled=("relation", "entity"),
)
NUMBERED_LINE = re.compile(r"(\d+) +(.+)|(.+) (\d+)")

Labels = Callable[[], Sequence[str]]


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


def read_entity_texts(
    source: Source, encoding: str | None = None, labels: Labels = tuple
) -> dict[str, EntityText]:
    """`labels` gives the graph's entities, which tell the columns of a table without a header."""
    return {
        label: EntityText(name or label, description, tuple(types.split("|")))
        for label, name, description, types in _read_by_id(source, ENTITIES, encoding, labels)
    }


def read_relation_names(
    source: Source, encoding: str | None = None, labels: Labels = tuple
) -> dict[str, str]:
    rows = _read_by_id(source, RELATIONS, encoding, labels)
    return {label: name or label for label, name in rows}


def read_pools(source: Source, encoding: str | None = None) -> dict[str, list[str]]:
    pools: dict[str, list[str]] = {}
    for relation, entity in Table(source, POOLS, encoding).rows("relation", "entity"):
        pools.setdefault(relation, []).append(entity)
    return pools


def _read_by_id(
    source: Source, titles: Mapping[str, Sequence[str]], encoding: str | None, labels: Labels
) -> list[tuple[str, ...]]:
    """An id may be repeated only with the same text."""
    layout = Layout(titles, [("id",)], filled=("id",), short_rows=True, prose=True)
    try:
        table = Table(source, layout, encoding)
    except NoHeader:
        if (names := _read_bare(read_grid(source, layout, encoding), set(labels()))) is None:
            raise
        return [(*pair, *[""] * (len(titles) - 2)) for pair in names.items()]
    rows = list(table.rows(*titles))
    first_rows: dict[str, int] = {}
    for index, row in enumerate(rows):
        if row != rows[first := first_rows.setdefault(row[0], index)]:
            raise table.error(f"{row[0]!r} has different text on {table.place(first)}", index)
    return rows


def _read_bare(grid: Grid, labels: set[str]) -> dict[str, str] | None:
    """Returns the names that a bare list or an id map gives, or None if the table is neither.

    A list of labels gives none, and nor does a map that only numbers them.
    """
    if not len(grid):
        return None
    cells = grid.cells(range(len(grid.columns)))
    rows = [
        [*filter(None, row)] for row in zip(*map(cells.column, range(len(cells.ids))), strict=True)
    ]
    singles = [row[0] for row in rows if len(row) == 1]
    if 2 * len(singles) > sum(map(bool, rows)):
        if not labels.isdisjoint(singles[1:] or singles):  # the first line may be a count
            return {}
        rows = [_split_map_line(line) for line in singles]
    if any(len(row) > 2 for row in rows):
        return None
    if not (pairs := [row for row in rows if len(row) == 2]):
        return {}
    known = [len(labels.intersection(column)) for column in zip(*pairs, strict=True)]
    if not max(known):
        return None
    names = dict(pair if known[0] >= known[1] else pair[::-1] for pair in pairs)
    return {} if all(names[label].isdecimal() for label in labels & names.keys()) else names


def _split_map_line(line: str) -> list[str]:
    """Splits off the number that starts or ends a line, or else splits at its separators."""
    if match := NUMBERED_LINE.fullmatch(line):
        return [cell.strip('" ') for cell in match.groups() if cell]
    return max((next(csv.reader([line], delimiter=d)) for d in ",;"), key=len)
