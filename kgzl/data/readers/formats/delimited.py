"""Delimited text as people save it: any common separator, quoted or not, with uneven rows."""

import contextlib
import csv
import dataclasses
import itertools
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kgzl.data.readers.contents import id_pattern
from kgzl.data.readers.files import check_size, fault, read_utf8, suffix_of
from kgzl.data.readers.grid import TOP_ROWS, Grid
from kgzl.data.readers.layout import Layout

SEPARATORS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "bar", " ": "space"}
SAMPLED_CHARACTERS = 100_000  # of a top line; the csv module refuses much longer cells
# (threads, bytes in a block), fastest first. Threads cannot number the rows that they set aside,
# and a row must fit in a block.
PARSERS = (True, 2**22), (False, 2**22), (False, 2**30)
QUOTED = '"(?:[^"]++|"")*+"'
# A quote, with the rest of its cell if that is quoted whole.
QUOTE_BETWEEN_TABS = re.compile(rb'"(?:(?<![^\t\n]")((?:[^"]++|"")*+)"(?![^\t\n]))?')
QUOTED_IN_CSV = re.compile(f"(?<![^,;|\n]) *{QUOTED} *(?![^,;|\n])")


class Dialect(NamedTuple):
    separator: str
    quoting: bool = True

    def split(self, lines: list[str]) -> list[list[str]]:
        quoting = csv.QUOTE_MINIMAL if self.quoting else csv.QUOTE_NONE
        options: Any = {"delimiter": self.separator, "quoting": quoting, "skipinitialspace": True}
        return [next(csv.reader([line], **options)) for line in lines]


PLAIN_TABS = Dialect("\t", quoting=False)


def read(path: Path, layout: Layout, encoding: str | None) -> Grid:
    data = read_utf8(path, encoding)
    lines = (line[0].decode()[:SAMPLED_CHARACTERS] for line in re.finditer(b".+", data))
    if not (top := list(itertools.islice(filter(str.strip, lines), TOP_ROWS))):
        return Grid(str(path), [])
    dialect = _choose_dialect(top, layout, is_csv=suffix_of(path) == ".csv")
    if dialect == PLAIN_TABS and _has_escaped_cells(data):
        dialect = Dialect("\t")
    widths = Counter(map(len, dialect.split(top)))
    dialect = dialect._replace(quoting=dialect.quoting and b'"' in data)
    data = _without_padding(data, dialect)
    if dialect.quoting:
        data += b"\n\n"  # so that a quote that is left open on the last line spans lines too
    line_count = data.count(b"\n")
    check_size(path, rows=line_count - 2 * dialect.quoting, columns=max(widths))
    columns, lengths = _parse_uneven(path, data, dialect, widths)
    cell_name = f"{SEPARATORS[dialect.separator]}-separated cells"
    grid = Grid(str(path), columns, lengths, unit="line", cell_name=cell_name, is_delimited=True)
    grid = dataclasses.replace(grid, has_hash_signs=b"#" in data)
    if len(grid) < line_count:
        return _with_cells_that_span_lines(grid, data, dialect.separator, layout)
    return grid


def _choose_dialect(top: list[str], layout: Layout, is_csv: bool) -> Dialect:
    def named_columns(dialect: Dialect) -> int:
        rows = (row for row in dialect.split(top) if len(row) > 1 or layout.prose)
        return max((len(layout.as_header(row)) for row in rows), default=0)

    def even_rows(separator: str) -> int:
        widths = Counter(map(len, Dialect(separator).split(top)))
        return max((count for n, count in widths.items() if n >= layout.min_width), default=0)

    tabbed = [row for row in PLAIN_TABS.split(top) if len(row) > 1]
    if is_csv and '"' in (text := "\n".join(top)) and "\t" not in QUOTED_IN_CSV.sub("", text):
        tabbed = []  # every tab is part of a quoted cell
    dialects = [PLAIN_TABS, Dialect("\t")] if tabbed else []
    dialect = max([*dialects, *map(Dialect, ",;|")], key=named_columns)
    if named_columns(dialect):
        return dialect
    if tabbed:
        return Dialect("\t", _are_all_quoted(list(itertools.chain(*tabbed))))
    if 1 in layout.unnamed:  # one label to a line, commas and all
        return Dialect("\t", is_csv or _are_all_quoted(top))
    if layout.prose and not is_csv:  # without a header, it can only be a bare list or an id map
        return PLAIN_TABS
    # Labels often hold spaces, so spaces separate only where nothing else does.
    counts = {separator: sum(separator in line for line in top) for separator in ",;|"}
    separator = max(counts, key=lambda own: (even_rows(own), counts[own]))
    is_spaced = even_rows(" ") and not even_rows(separator) and not (is_csv and counts[separator])
    return Dialect(" " if is_spaced else separator)


def _are_all_quoted(cells: list[str]) -> bool:
    """Quotes are plain text between tabs, unless the writer put them around every cell."""
    return all(cell[0] == cell[-1] == '"' for cell in map(str.strip, cells) if cell)


def _has_escaped_cells(data: bytes) -> bool:
    """Tells whether a writer such as pandas quoted the tab-separated cells that needed it.

    Then every quote belongs to a whole quoted cell. Stray quotes can pair up in that way too, so
    one such cell must also hold a doubled quote, or break the rows if it is read as plain text.
    """
    if b'"' not in data:
        return False
    is_needed, tabs = False, None
    for match in QUOTE_BETWEEN_TABS.finditer(data):
        if (inside := match[1]) is None:
            return False
        is_needed |= b'""' in inside
        if not is_needed and (b"\t" in inside or b"\n" in inside):
            tabs = tabs or _usual_tabs(data)
            start, end = data.rfind(b"\n", 0, match.start()) + 1, data.find(b"\n", match.end())
            lines = data[start : end if end >= 0 else None].split(b"\n")
            is_needed = any(line.count(b"\t") != tabs for line in lines if line)
    return is_needed


def _usual_tabs(data: bytes) -> int:
    """Returns the tabs in a row, counted among the first lines that have no quote."""
    lines = (line[0] for line in itertools.islice(re.finditer(b".+", data), TOP_ROWS))
    counts = Counter(line.count(b"\t") for line in lines if b'"' not in line and b"\t" in line)
    return max(counts, key=counts.__getitem__, default=2)


def _without_padding(data: bytes, dialect: Dialect) -> bytes:
    """Spaces at the start of a cell would hide its opening quote, or count as separators."""
    if dialect.separator == " ":
        is_padded = b"  " in data or b"\n " in data
    else:
        padded_quote = f'[{dialect.separator}\n] +"'.encode()
        is_padded = dialect.quoting and b' "' in data and bool(re.search(padded_quote, data))
    if not is_padded and not data.startswith(b" "):
        return data
    kept = f" *+({QUOTED})|" if dialect.quoting else ""
    cell_start = f"(?<![^{dialect.separator}\n])(?:{kept} +)"
    return b"".join(filter(None, re.split(cell_start.encode(), data)))


def _parse_uneven(
    path: Path, data: bytes, dialect: Dialect, widths: Counter[int]
) -> tuple[list[Any], np.ndarray]:
    """The columns, and each row's number of cells. pyarrow reads one width at a time."""
    import pyarrow as pa
    import pyarrow.compute as pc

    usual = max(widths, key=widths.__getitem__)
    others: dict[int, dict[int, str]] = defaultdict(dict)

    def set_aside(row: Any) -> str:
        others[row.actual_columns][row.number - 1] = row.text
        return "skip"

    columns = _parse(path, data, dialect, usual, set_aside)
    lengths = np.full(len(columns[0]) + sum(map(len, others.values())), usual, dtype=np.int32)
    if not others:
        return columns, lengths
    check_size(path, columns=max(others))
    parts = {usual: columns}
    for width, rows in others.items():
        parts[width] = _parse(path, "\n".join([*rows.values(), ""]).encode(), dialect, width)
        lengths[list(rows)] = width

    # Cells past those of every top row are only ever checked, so one column holds them all.
    kept = min(max(parts), max(widths) + 1)
    nothing = pa.scalar("", pa.large_string())
    tables = []
    for _, own in sorted(parts.items()):
        if len(own) > kept:
            own[kept - 1 :] = [pc.binary_join_element_wise(*own[kept - 1 :], nothing)]
        own += [pa.repeat(nothing, len(own[0]))] * (kept - len(own))
        tables.append(pa.table(own, names=[str(position) for position in range(kept)]))
    order = np.empty(len(lengths), dtype=np.int64)
    order[np.argsort(lengths, kind="stable")] = np.arange(len(lengths))
    return pa.concat_tables(tables).take(order).columns, lengths


def _parse(path: Path, data: bytes, dialect: Dialect, width: int, on_other: Any = None) -> Any:
    import pyarrow as pa
    import pyarrow.csv

    names = [str(position) for position in range(width)]
    types = dict.fromkeys(names, pa.large_string())
    converting = pa.csv.ConvertOptions(column_types=types, check_utf8=False)
    for threads, block_size in PARSERS:
        reading = pa.csv.ReadOptions(column_names=names, use_threads=threads, block_size=block_size)
        parsing = pa.csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char='"' if dialect.quoting else False,
            newlines_in_values=dialect.quoting,
            ignore_empty_lines=False,
            invalid_row_handler=None if threads else on_other,
        )
        with contextlib.suppress(pa.ArrowInvalid):
            return pa.csv.read_csv(pa.BufferReader(data), reading, parsing, converting).columns
    raise fault(path, f"a row is longer than {block_size:,} bytes, or a quote is not closed")


def _with_cells_that_span_lines(grid: Grid, data: bytes, separator: str, layout: Layout) -> Grid:
    """Numbers the rows by the lines that they start on, and refuses quotes that were left open."""
    import pyarrow.compute as pc

    breaks = np.sum([pc.count_substring(column, "\n").to_numpy() for column in grid.columns], 0)
    starts = np.arange(len(grid)) + breaks.cumsum() - breaks
    grid = dataclasses.replace(grid, numbers=starts + 1)
    # An open quote runs to the file's end or into another quote, and neither ends a cell.
    cell = f'(?:{QUOTED} *|(?!")[^{separator}\n]*+)'
    whole_row = re.compile(f"{cell}(?:[{separator}]{cell})*+".encode())
    lines = data.split(b"\n")
    for row in np.flatnonzero(breaks).tolist():
        spanned = lines[starts[row] : starts[row] + breaks[row] + 1]
        if not whole_row.fullmatch(b"\n".join(spanned)):
            raise grid.error("a quote is not closed at the end of its cell", row)
        if _are_rows([line.decode() for line in spanned if line], separator, grid, row, layout):
            last = starts[row] + breaks[row] + 1
            cause = f"a quote is not closed until line {last}, which looks like a row of its own"
            raise grid.error(f"{cause}; close it, or quote every cell of this row", row)
    return grid


def _are_rows(lines: list[str], separator: str, grid: Grid, row: int, layout: Layout) -> bool:
    """Tells whether the lines of one row are several rows, joined by two stray quotes.

    That is valid CSV, as when a later cell ends in an inch mark, so only their look can tell.
    """
    assert grid.lengths is not None
    first, *rest = rows = [line.split(separator) for line in lines]
    if first[0].endswith('"') or len(first) < 2 or any('"' in cells[0] for cells in rest):
        return False
    if layout.short_rows and all(len(cells) > 1 for cells in rest):
        scheme = id_pattern(first[0])
        if scheme and all(id_pattern(cells[0]) == scheme for cells in rest):
            return True
    is_prose = all(cell.startswith(" ") for cells in rest for cell in cells[1:])
    width = max(grid.lengths[row], grid.lengths[row - 1] if row else 0)
    return all(len(cells) >= width for cells in rows) and not (is_prose and first[1][:1] != " ")
