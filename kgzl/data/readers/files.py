"""Turns a file into bytes, within the limits that every format shares."""

import bz2
import codecs
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

MAX_BYTES = 2**32  # of one file, once unpacked
MAX_ROWS = 100_000_000
MAX_COLUMNS = 1_000  # of text and workbooks, whose short rows are filled up
MAX_CELLS = 100_000_000  # of a sheet, whose gaps are filled up too
BLOCK_BYTES = 2**24
PACKINGS: dict[str, tuple[str, Callable[..., Any]]] = {
    ".gz": ("gzip", gzip.open),
    ".bz2": ("bzip2", bz2.open),
    ".xz": ("xz", lzma.open),
}
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "UTF-8",
    codecs.BOM_UTF32_LE: "UTF-32",  # before UTF-16's mark, with which it starts
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}


def fault(source: object, cause: str, place: str | None = None) -> ValueError:
    return ValueError(f"{source}{f', {place}' if place else ''}: {cause}.")


def check_size(
    source: object, *, size: int = 0, rows: int = 0, columns: int = 0, cells: int = 0
) -> None:
    for count, limit, unit in [
        (size, MAX_BYTES, "bytes"),
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (cells, MAX_CELLS, "cells"),
    ]:
        if count > limit:
            raise fault(source, f"it holds more than the limit of {limit:,} {unit}")


def unpacked_name(path: Path) -> str:
    """Returns the file's name in lower case, and without `.gz`, `.bz2` or `.xz`."""
    return (path.stem if path.suffix.lower() in PACKINGS else path.name).lower()


def suffix_of(path: Path) -> str:
    return Path(unpacked_name(path)).suffix


def read_blocks(path: Path, block_bytes: int) -> Iterator[bytes]:
    """A packed file is unpacked only as far as the limit."""
    check_size(path, size=path.stat().st_size)
    size = 0
    packing, opener = PACKINGS.get(path.suffix.lower(), (None, open))
    with opener(path, "rb") as file:
        try:
            while block := file.read(block_bytes):
                size += len(block)
                check_size(path, size=size)
                yield block
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            if not packing:
                raise
            raise ValueError(f"{path} is not a whole {packing} file.") from error


def read_bytes(path: Path) -> bytes:
    return b"".join(read_blocks(path, max(path.stat().st_size, BLOCK_BYTES)))  # one is not copied


def read_utf8(path: Path, encoding: str | None) -> bytes:
    """Returns a text file as UTF-8 with Unix line ends.

    A byte-order mark says how the file is encoded. Without one it is `encoding`, or else UTF-8.
    """
    data = read_bytes(path)
    marked = (name for mark, name in BYTE_ORDER_MARKS.items() if data.startswith(mark))
    encoding = next(marked, encoding or "UTF-8")
    try:
        text = data.decode(encoding)
    except LookupError:
        raise ValueError(f"{encoding!r} is not the name of an encoding, such as cp1252.") from None
    except UnicodeDecodeError as error:
        raise _not_text(path, encoding, data[: error.start].decode(encoding, "replace")) from None
    if "\0" in text:  # as in UTF-16 without its mark, which is also valid UTF-8
        before = text[: text.index("\0")]
        raise _not_text(path, encoding, before, ", as it holds a NUL character; remove that, or")
    if encoding != "UTF-8" or "\ufeff" in text:
        data = text.replace("\ufeff", "").encode()  # joined files have byte-order marks inside
    return _with_unix_line_ends(data)


def _with_unix_line_ends(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _not_text(path: Path, encoding: str, text_before: str, detail: str = ";") -> ValueError:
    line = _with_unix_line_ends(text_before.encode()).count(b"\n") + 1
    cause = (
        f"this is not text in {encoding}{detail} save the file as UTF-8, or name the encoding that "
        "all of it is in with --encoding (encoding= in Python), such as cp1252, cp1251 or gb18030"
    )
    return fault(path, cause, f"line {line}")
