"""Reads the columns that a layout asks for from a table of any format, and checks its rows."""

from collections.abc import Iterator

import numpy as np

from kgzl.data.readers.cells import NOT_TEXT, Cells, as_joined_text, as_list, encode, take
from kgzl.data.readers.escapes import are_results, unescape
from kgzl.data.readers.formats import Source, read_grid
from kgzl.data.readers.grid import note
from kgzl.data.readers.header import find_header
from kgzl.data.readers.layout import Layout
from kgzl.data.readers.titles import PARTS, TYPE_COLUMNS

MAY_BE_TRIMMED = ("negated", "node", *TYPE_COLUMNS.values())  # these may be empty
SPREADSHEET_ERRORS = frozenset(
    ["#N/A", "#REF!", "#NAME?", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"]
)


class Table:
    """The cells of a layout's columns, without blank rows, titles or the header.

    Attributes:
        source: its name in messages.
        names: the layout's columns that the table has, in the order of `cells`.
        is_reviewed: whether these are kgzl's own answers with a `label` column. The rows that it
            leaves empty have not been judged, so they are left out, unless `keeps_unlabelled`.
        notes: what was left out.
    """

    def __init__(
        self,
        source: Source,
        layout: Layout,
        encoding: str | None = None,
        *,
        keeps_unlabelled: bool = False,
    ) -> None:
        self._grid = grid = read_grid(source, layout, encoding)
        self.layout = layout
        self.source = grid.source
        self.header = find_header(grid, layout)
        self.names = list(self.header.positions)
        self.is_reviewed = "label" in self.names and are_results(self.header.titles)
        positions = self.header.positions.values()
        if layout.prose:
            cells = encode([grid.column(position) for position in positions], as_joined_text)
        else:
            cells = grid.cells(positions)
        self._rows, skipped = self._find_data(cells, keeps_unlabelled)
        self.cells = written = Cells(cells.texts, cells.ids.take(self._rows, axis=1))
        if grid.is_delimited:
            self.cells = unescape(self.cells, self.header.titles)
        self._check_lengths()
        self._check_cells()
        if grid.has_hash_signs:
            self._check_formulas(written)
        self.notes = (*note(self.header.title_rows, "title row"), *skipped, *grid.notes)

    def __len__(self) -> int:
        return len(self._rows)

    def ids(self, name: str) -> np.ndarray:
        return self.cells.ids[self.names.index(name)]

    def column(self, name: str) -> list[str]:
        """A column that the table lacks is empty."""
        return self.cells.column(self.names.index(name)) if name in self.names else [""] * len(self)

    def rows(self, *names: str) -> Iterator[tuple[str, ...]]:
        return zip(*map(self.column, names), strict=True)

    def place(self, row: int) -> str:
        return self._grid.place(self._rows[row])

    def error(self, cause: str, row: int) -> ValueError:
        return self._grid.error(cause, self._rows[row])

    def _incomplete(self, cause: str, row: int) -> ValueError:
        may_be_title = row == 0 and self.layout.headers and not self.header.titles
        advice = "; if it is a title, put a header row below it"
        if self.layout.is_triples:
            advice += ", or give that row's titles with --columns"
        return self.error(cause + advice if may_be_title else cause, row)

    def _find_data(
        self, cells: Cells, keeps_unlabelled: bool
    ) -> tuple[np.ndarray, tuple[str, ...]]:
        """Returns the grid's rows that hold data, and notes on the others that are not blank."""
        is_data = np.arange(len(self._grid)) > self.header.row
        empty = np.flatnonzero(is_data & cells.equal("").all(axis=0))
        is_data[empty] = self._grid.filled(empty)
        repeats = np.zeros_like(is_data)
        if self.header.titles and self.header.row >= 0 and self.header.width > 1:
            repeats = is_data & (cells.ids == cells.ids[:, [self.header.row]]).all(axis=0)
        nodes = np.zeros_like(is_data)
        if "node" in self.names:  # Neo4j's APOC exports nodes and edges in one table
            parts = [self.names.index(name) for name in self.layout.filled]
            nodes = is_data & cells.equal("")[parts].all(axis=0)
        unreviewed = np.zeros_like(is_data)
        if self.is_reviewed and not keeps_unlabelled:
            unreviewed = is_data & cells.equal("")[self.names.index("label")]
        left_out = {"repeated header": repeats, "node row": nodes, "unlabelled row": unreviewed}
        notes = (text for kind, rows in left_out.items() for text in note(int(rows.sum()), kind))
        return np.flatnonzero(is_data & ~(repeats | nodes | unreviewed)), tuple(notes)

    def _check_lengths(self) -> None:
        grid, width = self._grid, self.header.width
        if grid.lengths is None:
            return
        lengths = grid.lengths[self._rows]
        positions = self.header.positions
        fewest = 1 + max(at for name, at in positions.items() if name not in MAY_BE_TRIMMED)
        # Editors trim empty cells from a row's end, but a lone cell may be the rest of a sentence.
        is_wrong = lengths < (min(fewest, 2) if self.layout.short_rows else fewest)
        long = np.flatnonzero(lengths > width)
        is_wrong[long] = grid.filled(self._rows[long], width)
        expected = f"{width} {grid.cell_name}"
        if is_wrong.any():
            row = int(is_wrong.argmax())
            raise self._incomplete(f"expected {expected} but found {lengths[row]}", row)
        if self.layout.prose and (row := self._find_broken_line(lengths)):
            cause = f"this looks like the rest of {self.place(row - 1)}; join them, or give each"
            raise self.error(f"{cause} {expected}", row)

    def _find_broken_line(self, lengths: np.ndarray) -> int:
        """A line break in a cell leaves two short rows, of which the second starts with prose."""
        width = self.header.width
        rows = np.flatnonzero((lengths[:-1] + lengths[1:] == width + 1) & (lengths[1:] < width)) + 1
        starts = encode([take(self._grid.column(0), self._rows[own]) for own in (rows - 1, rows)])
        for row, above, start in zip(rows, starts.column(0), starts.column(1), strict=True):
            if start.endswith('"') or (" " in start and " " not in above):
                return int(row)
        return 0

    def _check_cells(self) -> None:
        is_needed = np.isin(self.names, self.layout.filled)[:, None]
        is_wrong = self.cells.equal(NOT_TEXT) | (self.cells.equal("") & is_needed)
        is_wrong[np.isin(self.names, [*TYPE_COLUMNS.values()])] = False  # a list counts as no type
        if not is_wrong.any():
            return
        row, column = np.argwhere(is_wrong.T)[0]
        name = self.names[column]
        if not self.cells.texts[self.cells.ids[column, row]]:
            raise self._incomplete(f"the {name} is empty", row)
        [value] = as_list(take(self._grid.column(self.header.positions[name]), self._rows[[row]]))
        raise self.error(f"the {name} is {value!r:.60}, not text or an exact number", row)

    def _check_formulas(self, cells: Cells) -> None:
        """Refuses failed formulas, which would otherwise join unrelated rows in one entity."""
        if SPREADSHEET_ERRORS.isdisjoint(cells.texts):
            return
        is_error = np.array([text in SPREADSHEET_ERRORS for text in cells.texts], dtype=bool)
        is_label = np.isin(self.names, [*self.layout.filled, *PARTS])
        if (is_wrong := is_error[cells.ids] & is_label[:, None]).any():
            row, column = np.argwhere(is_wrong.T)[0]
            value = cells.texts[cells.ids[column, row]]
            cause = f"the {self.names[column]} is {value}, which a spreadsheet writes where a "
            raise self.error(f"{cause}formula fails; correct the cell, or remove the row", row)
