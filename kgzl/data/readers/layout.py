"""Describes the columns that a kind of table has, and recognises its header."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kgzl.data.readers.cells import as_text

Choice = Sequence[str | int]  # header titles, or positions from 1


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
        prose: whether the table gives ids their text, so that a cell may span lines.
    """

    titles: Mapping[str, Sequence[str]]
    headers: Sequence[Sequence[str]]
    unnamed: Mapping[int, Sequence[str]] = field(default_factory=dict)
    filled: Sequence[str] = ()
    positions: Mapping[str, int] = field(default_factory=dict)
    short_rows: bool = False
    prose: bool = False

    @property
    def min_width(self) -> int:
        return min([*self.unnamed, *map(len, self.headers)])

    def named_in(self, cells: Sequence[str]) -> dict[str, int]:
        """The position of each column that one of the cells names."""
        keys = [title_key(cell) for cell in cells]
        found = {
            name: next((keys.index(title) for title in titles if title in keys), None)
            for name, titles in self.titles.items()
        }
        return {name: position for name, position in found.items() if position is not None}

    def as_header(self, cells: Sequence[str]) -> dict[str, int]:
        """As `named_in`, but empty unless the cells are a header."""
        named = self.named_in(cells)
        return named if any(named.keys() >= set(header) for header in self.headers) else {}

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
        titles = {name: (title_key(c),) for name, c in chosen.items() if name not in positions}
        if not titles:
            return dataclasses.replace(self, positions=positions)
        others = {name: own for name, own in self.titles.items() if name not in chosen}
        return Layout(titles | others, [list(titles)], filled=self.filled, positions=positions)


def as_json(columns: Choice | None) -> Choice | None:
    """Returns the same choice in types that JSON holds. A lone string stays, to be refused."""
    if columns is None or isinstance(columns, str):
        return columns
    return [column if isinstance(column, int) else as_text(column) for column in columns]


def title_key(title: str) -> str:
    """Titles match whatever their case, however their words are joined, and after a #."""
    return re.sub(r"[\s_-]+", " ", title.lstrip("# ").strip().casefold())
