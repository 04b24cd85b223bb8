"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from pathlib import Path

from kgzl.data.readers.files import check_size, fault, read_bytes
from kgzl.data.readers.grid import Grid
from kgzl.data.readers.layout import Layout

# The column letters and row number of an .xlsx cell that is more than a style.
FILLED_CELL = re.compile(rb'[<:]c r="([A-Z]+)(\d+)"[^>/]*>')


def read(path: Path, layout: Layout, encoding: str | None) -> Grid:
    """The one sheet that holds the table. Others may hold notes."""
    from python_calamine import CalamineError, CalamineWorkbook

    file = io.BytesIO(read_bytes(path))
    try:
        _check_unpacked_size(path, file)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        rows = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in book.sheet_names
        }
    except (CalamineError, zipfile.BadZipFile, zlib.error, OSError) as error:
        raise fault(path, f"it is not a whole workbook ({error})") from error
    sheets = {name: Grid.from_rows(f"{path}, sheet {name!r}", own) for name, own in rows.items()}
    ranks = {name: _rank(sheet, layout) for name, sheet in sheets.items() if len(sheet)}
    best = [name for name, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) > 1:
        raise fault(path, f"any of the sheets {best} could be meant; save one of them on its own")
    return sheets[best[0]] if best else Grid(str(path), [])


def _rank(sheet: Grid, layout: Layout) -> tuple[bool, bool]:
    has_header = any(layout.as_header(cells) for _, cells in sheet.top)
    return has_header, len(sheet.columns) >= layout.min_width


def _check_unpacked_size(path: Path, file: io.BytesIO) -> None:
    if not zipfile.is_zipfile(file):  # the older .xls is not packed
        return
    with zipfile.ZipFile(file) as archive:
        check_size(path, size=sum(member.file_size for member in archive.infolist()))
        # Reading also fails if a member is larger than it claims.
        for member in archive.infolist():
            cells = FILLED_CELL.findall(archive.read(member))
            rows = max((int(number) for _, number in cells), default=0)
            columns = max(map(_column_number, {letters for letters, _ in cells}), default=0)
            # calamine would allocate every cell up to a stray one, and abort if it cannot.
            check_size(path, columns=columns, cells=rows * columns)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1]))
