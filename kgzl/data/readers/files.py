"""Turns a file into bytes, within the limits that every format shares."""

import gzip
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path

MAX_BYTES = 2**32  # of one file, once unpacked
MAX_ROWS = 100_000_000
MAX_COLUMNS = 1_000  # of text and workbooks, whose short rows are filled up
MAX_CELLS = 100_000_000  # of a sheet, whose gaps are filled up too
BLOCK_BYTES = 2**24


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


def suffix_of(path: Path) -> str:
    """In lower case, and without `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_blocks(path: Path, block_bytes: int) -> Iterator[bytes]:
    """A gzipped file is unpacked only as far as the limit."""
    check_size(path, size=path.stat().st_size)
    size = 0
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        try:
            while block := file.read(block_bytes):
                size += len(block)
                check_size(path, size=size)
                yield block
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"{path} is not a whole gzip file.") from error


def read_bytes(path: Path) -> bytes:
    return b"".join(read_blocks(path, max(path.stat().st_size, BLOCK_BYTES)))  # one is not copied


def read_utf8(path: Path) -> bytes:
    """A text file as UTF-8 with Unix line ends, however it was saved."""
    from bs4.dammit import UnicodeDammit

    if not (data := read_bytes(path)):
        return data
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup
    if text is None or decoded.contains_replacement_characters or "\0" in text:
        raise ValueError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252.")
    if decoded.original_encoding != "utf-8" or "\ufeff" in text or data.startswith(BOM_UTF8):
        data = text.replace("\ufeff", "").encode()  # joined files have byte-order marks inside
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
