"""Reads delimited text as people save it: any common separator, with or without a header."""

import csv
import gzip
import io
import itertools
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from bs4.dammit import UnicodeDammit

Row = tuple[int, list[str]]  # line number, cells
# Each column's name, with the titles that stand for it in a header.
Columns = Mapping[str, Sequence[str]]

SEPARATORS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "bar", " ": "space"}
TOP_ROWS = 50  # the separator and the header are looked for among these


class Table:
    """A file's rows, without blank rows, titles above the header, or the header itself.

    Attributes:
        header: the position of each column that the header names, or None without a header.
        width: how many cells a row has.
    """

    def __init__(self, path: Path, columns: Columns, required: int) -> None:
        """A header is a row that names the first `required` of `columns`, in any case or order."""
        self.path = path
        self._columns, self._required = columns, required
        self._lines = io.StringIO(_read_text(path), newline=None).readlines()
        self._separator, self._quoting = self._choose_dialect()
        top = list(itertools.islice(self._split(self._separator, self._quoting), TOP_ROWS))
        self.header: dict[str, int] | None = None
        self._header_row: Row = (0, [])
        self.width = _usual_width(top)
        for index, (line, cells) in enumerate(top):
            if header := self._as_header(cells):
                self._check_titles(top[:index], line, max(len(header), 2))
                self.header, self._header_row, self.width = header, (line, cells), len(cells)
                break

    def rows(self, positions: Mapping[str, int]) -> Iterator[list[str]]:
        """The cells of the named columns. Only those that are not required may be empty."""
        header_line, header_cells = self._header_row
        names, places = list(positions), list(positions.values())
        for line, cells in self._split(self._separator, self._quoting):
            if line <= header_line or cells == header_cells:  # joined files repeat their header
                continue
            if len(cells) != self.width and (any(cells[self.width :]) or len(cells) <= max(places)):
                expected = f"{self.width} {SEPARATORS[self._separator]}-separated cells"
                raise self.error(f"expected {expected} but found {len(cells)}", line)
            picked = [cells[place] for place in places]
            if "" in picked[: self._required]:
                raise self.error(f"the {names[picked.index('')]} is empty", line)
            yield picked

    def records(self) -> Iterator[dict[str, str]]:
        """The rows of a table that must have a header, with the columns that it names."""
        if self.header is None:
            needed = " and ".join(list(self._columns)[: self._required])
            raise self.error(f"no header row names {needed}")
        for cells in self.rows(self.header):
            yield dict(zip(self.header, cells, strict=True))

    def error(self, cause: str, line: int | None = None) -> ValueError:
        return ValueError(f"{self.path}{f', line {line}' if line else ''}: {cause}.")

    def _split(self, separator: str, quoting: bool) -> Iterator[Row]:
        reader = csv.reader(
            self._lines,
            delimiter=separator,
            quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
            skipinitialspace=True,
        )
        next_line = 1
        try:
            for row in reader:
                line, next_line = next_line, reader.line_num + 1
                cells = [cell.strip() for cell in row]
                if next_line > line + 1 and self._required > 1:
                    raise self.error("a quote is not closed on the line that opens it", line)
                if any(cells):
                    yield line, cells
        except csv.Error as error:
            raise self.error(str(error), next_line) from error

    def _choose_dialect(self) -> tuple[str, bool]:
        top = [cells for _, cells in itertools.islice(self._split("\t", quoting=False), TOP_ROWS)]
        if tabbed := [cells for cells in top if len(cells) > 1]:
            # Quotes are plain text between tabs, unless the writer put them around every cell.
            return "\t", all(c[0] == c[-1] == '"' for cells in tabbed for c in cells if c)

        def fit(separator: str) -> tuple[bool, int]:
            rows = [
                next(csv.reader(line, delimiter=separator, skipinitialspace=True)) for line in top
            ]
            widths = Counter(len(cells) for cells in rows if len(cells) >= self._required)
            return any(map(self._as_header, rows)), max(widths.values(), default=0)

        # Labels often hold spaces, so spaces separate only where nothing else does.
        separator = max(",;|", key=fit)
        return " " if not fit(separator)[1] and fit(" ")[1] else separator, True

    def _as_header(self, cells: list[str]) -> dict[str, int] | None:
        titles = [cell.strip().casefold() for cell in cells]
        header = {}
        for name, aliases in self._columns.items():
            if title := next((title for title in (name, *aliases) if title in titles), None):
                header[name] = titles.index(title)
        return header if set(list(self._columns)[: self._required]) <= header.keys() else None

    def _check_titles(self, above: list[Row], header_line: int, data_width: int) -> None:
        for line, cells in above:
            if sum(map(bool, cells)) >= data_width:
                raise self.error(f"this looks like data, but line {header_line} is a header", line)


def _usual_width(rows: list[Row]) -> int:
    """The commonest number of cells, not counting empty ones at the end of a row."""
    widths = Counter(max(i for i, cell in enumerate(cells) if cell) + 1 for _, cells in rows)
    return max(widths, key=widths.__getitem__, default=0)


def _read_text(path: Path) -> str:
    data = path.read_bytes()
    if path.suffix.lower() == ".gz":
        try:
            data = gzip.decompress(data)
        except (OSError, EOFError, zlib.error) as error:
            raise ValueError(f"{path} is not a whole gzip file.") from error
    if not data:
        return ""
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup
    if text is None or decoded.contains_replacement_characters or "\0" in text:
        raise ValueError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252.")
    return text
