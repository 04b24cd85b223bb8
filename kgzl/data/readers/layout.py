"""Describes the columns that a kind of table has, and finds them among a row of titles."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from kgzl.data.readers.cells import as_text
from kgzl.data.readers.titles import PARTS, Convention, title_key

Choice = Sequence[str | int]  # header titles, or positions from 1


class Header(NamedTuple):
    """Where a table's columns and data are, whether or not a row names them."""

    positions: dict[str, int]  # of each column, by its name in the layout
    width: int  # how many cells a row has
    titles: Sequence[str] = ()
    row: int = -1  # the grid's last row above the data
    title_rows: int = 0


class Settled(NamedTuple):
    """How a folder's train file was read, so that its other files are read alike."""

    header: Header
    labels: Sequence[str]  # a row that has one of these is no header
    has_typed_ids: bool


@dataclass(frozen=True)
class Layout:
    """A kind of table.

    Attributes:
        titles: for each column, the titles that stand for it, with the preferred ones first.
        headers: a header is a row that names every column of one of these.
        unnamed: by the number of columns, what they hold in a table without a header.
        filled: the columns in which an empty cell is an error.
        positions: columns that the user chose by position, from 0.
        short_rows: whether a row may lack its last cells.
        prose: whether the table gives ids their text, so that a cell may be a list.
        conventions: the sets of titles that tools write for triples.
        settled: how the folder's train file was read.
    """

    titles: Mapping[str, Sequence[str]]
    headers: Sequence[Sequence[str]]
    unnamed: Mapping[int, Sequence[str]] = field(default_factory=dict)
    filled: Sequence[str] = ()
    positions: Mapping[str, int] = field(default_factory=dict)
    short_rows: bool = False
    prose: bool = False
    conventions: Sequence[Convention] = ()
    settled: Settled | None = None

    @property
    def min_width(self) -> int:
        return min([*self.unnamed, *map(len, self.headers)])

    @property
    def is_triples(self) -> bool:
        """Whether this is a table of triples whose columns are to be found, or chosen."""
        return tuple(self.filled) == PARTS and bool(self.headers)

    def fitting(self, cells: Sequence[str]) -> dict[str, list[int]]:
        """Returns the positions of the cells that could name each column, the likeliest first."""
        keys = [title_key(cell) for cell in cells]
        found = {
            name: [
                at for _, at in sorted((ranks[k], at) for at, k in enumerate(keys) if k in ranks)
            ]
            for name, ranks in self._ranks.items()
        }
        return {name: positions for name, positions in found.items() if positions}

    def conventions_in(self, cells: Sequence[str]) -> list[tuple[Convention, list[list[int]]]]:
        """Returns each convention that the cells hold whole, with the positions for each part."""
        keys = [title_key(cell) for cell in cells]
        found = []
        for convention, parts in self._convention_keys:
            positions = [[keys.index(key) for key in part if key in keys] for part in parts]
            if all(positions):
                found.append((convention, positions))
        return found

    def as_header(self, cells: Sequence[str]) -> set[str]:
        """Returns the columns that the cells name, or none unless they make a header."""
        if self._all_keys.isdisjoint(map(title_key, cells)):  # as most rows are, so this is quick
            return set()
        named = {*self.fitting(cells), *(PARTS if self.conventions_in(cells) else ())}
        return named if any(named >= set(header) for header in self.headers) else set()

    def choosing(self, columns: Choice | None) -> "Layout":
        """The same table, with the user's choice for the columns that must be filled."""
        if columns is None:
            return self
        keys = [] if isinstance(columns, str) else [title_key(as_text(c)) for c in columns]
        if len(keys) != len(self.filled) or len(set(keys) - {""}) != len(keys):
            raise ValueError(
                f"columns must list a different title or position for each of "
                f"{', '.join(self.filled)}, not {columns!r}."
            )
        chosen = dict(zip(self.filled, map(as_text, columns), strict=True))
        positions = {name: int(c) - 1 for name, c in chosen.items() if re.fullmatch(r"-?\d+", c)}
        if min(positions.values(), default=0) < 0:
            raise ValueError(f"Positions in columns count from 1, so {columns!r} cannot be read.")
        titles = {name: (title,) for name, title in chosen.items() if name not in positions}
        if not titles:
            return dataclasses.replace(self, positions=positions)
        others = {name: known for name, known in self.titles.items() if name not in chosen}
        return Layout(titles | others, [list(titles)], filled=self.filled, positions=positions)

    @cached_property
    def _ranks(self) -> dict[str, dict[str, int]]:
        return {
            name: {title_key(title): rank for rank, title in enumerate(titles)}
            for name, titles in self.titles.items()
        }

    @cached_property
    def _all_keys(self) -> set[str]:
        heads = (title_key(convention.head) for convention in self.conventions)
        return set(heads).union(*self._ranks.values())

    @cached_property
    def _convention_keys(self) -> list[tuple[Convention, list[list[str]]]]:
        return [
            (c, [[title_key(c.head)], [*map(title_key, c.relations)], [title_key(c.tail)]])
            for c in self.conventions
        ]


def as_json(columns: Choice | None) -> Choice | None:
    """Returns the same choice in types that JSON holds. A lone string stays, to be refused."""
    if columns is None or isinstance(columns, str):
        return columns
    return [column if isinstance(column, int) else as_text(column) for column in columns]
