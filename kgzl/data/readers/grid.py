"""What every format is read into: columns of raw values, before any has a meaning."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from kgzl.data.readers.cells import Cells, Column, as_list, as_text, encode, take
from kgzl.data.readers.files import check_size, fault

TOP_ROWS = 50  # the separator and the header are looked for among these
Row = tuple[int, list[str]]  # index, cells


@dataclass(frozen=True, eq=False)
class Grid:
    """Rows as a source holds them, with blank ones, titles and any header.

    Attributes:
        source: its name in messages.
        columns: of equal length; short rows are filled up with nothing.
        lengths: [rows] how many cells each row had, if they can differ.
        numbers: [rows] each row's number in messages, if they do not just count from one.
        titles: the columns' names, in formats that keep them apart from the rows.
        unit: what those numbers count.
        cell_name: what messages call the cells.
        is_delimited: whether it was delimited text, whose writers escape some labels.
        has_hash_signs: whether it was delimited text with a #, as a failed formula has.
        notes: what the format left out.
    """

    source: str
    columns: Sequence[Column]
    lengths: np.ndarray | None = None
    numbers: np.ndarray | None = None
    titles: Sequence[str] | None = None
    unit: str = "row"
    cell_name: str = "cells"
    is_delimited: bool = False
    has_hash_signs: bool = False
    notes: tuple[str, ...] = ()
    _encoded: dict[tuple[int, ...], Cells] = field(default_factory=dict, init=False)

    @classmethod
    def from_rows(cls, source: str, rows: Sequence[Any], **details: Any) -> Self:
        """The rows are mappings from titles to values, or sequences, or single values."""
        check_size(source, rows=len(rows))
        kinds = set(map(type, rows))
        if kinds and all(issubclass(kind, Mapping) for kind in kinds):
            keys = list(dict.fromkeys(itertools.chain.from_iterable(rows)))
            check_size(source, columns=len(keys))
            columns = [[row.get(key) for row in rows] for key in keys]
            return cls(source, columns, titles=list(map(str, keys)), **details)
        if not kinds <= {tuple, list}:
            rows = [row if isinstance(row, tuple | list | np.ndarray) else [row] for row in rows]
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        width = lengths.max(initial=0)
        check_size(source, columns=width)
        columns = [[row[i] if i < len(row) else None for row in rows] for i in range(width)]
        return cls(source, columns, lengths, **details)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def column(self, position: int) -> Column:
        return self.columns[position] if position < len(self.columns) else [None] * len(self)

    def cells(self, positions: Iterable[int]) -> Cells:
        """Returns those columns as text. They are kept, as deciding and reading need them."""
        key = tuple(sorted(positions := list(positions)))
        if key not in self._encoded:
            self._encoded[key] = encode([self.column(position) for position in key])
        texts, ids = self._encoded[key]
        return Cells(texts, ids if positions == [*key] else ids[[*map(key.index, positions)]])

    def sample(self, first_row: int, width: int, size: int) -> Cells:
        """Returns about `size` evenly spaced rows as text, none of them blank."""
        rows = np.arange(first_row, len(self), len(self) // size + 1)
        cells = encode([take(self.column(position), rows) for position in range(width)])
        return Cells(cells.texts, cells.ids[:, ~cells.equal("").all(axis=0)])

    @cached_property
    def top(self) -> list[Row]:
        """The first rows that are not blank."""
        return list(itertools.islice((row for row in self._rows() if any(row[1])), TOP_ROWS))

    def filled(self, rows: np.ndarray, first_column: int = 0) -> np.ndarray:
        """Whether each of `rows` holds anything, from `first_column` on."""
        if not len(rows):
            return np.zeros(0, dtype=bool)
        cells = encode([take(column, rows) for column in self.columns[first_column:]])
        return np.logical_or.reduce(~cells.equal(""))

    def number(self, row: int) -> int:
        return row + 1 if self.numbers is None else int(self.numbers[row])

    def place(self, row: int) -> str:
        return f"{self.unit} {self.number(row)}"

    def error(self, cause: str, row: int | None = None) -> ValueError:
        return fault(self.source, cause, None if row is None else self.place(row))

    def _rows(self) -> Iterator[Row]:
        for start in range(0, len(self), TOP_ROWS):
            columns = (as_list(column[start : start + TOP_ROWS]) for column in self.columns)
            for index, values in enumerate(zip(*columns, strict=True), start):
                length = None if self.lengths is None else self.lengths[index]
                yield index, [as_text(value) for value in values[:length]]


def note(count: int, thing: str) -> tuple[str, ...]:
    """A phrase such as "3 title rows", unless there are none."""
    return (f"{count:,} {thing}{'s' if count > 1 else ''}",) if count else ()
