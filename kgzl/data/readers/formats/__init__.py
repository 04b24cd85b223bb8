"""Reads each format into a `Grid`. A format's library is imported when it is first needed."""

from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from kgzl.data.readers.files import fault, suffix_of
from kgzl.data.readers.formats import delimited, frames, json_rows, rdf, workbooks
from kgzl.data.readers.formats.frames import Frame
from kgzl.data.readers.grid import Grid
from kgzl.data.readers.layout import Layout

Source = str | PathLike[str] | Frame | Iterable[Any]

READERS: dict[str, Callable[[Path, Layout, str | None], Grid]] = {
    **dict.fromkeys(["", ".tsv", ".csv", ".txt"], delimited.read),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], json_rows.read),
    **dict.fromkeys([".parquet", ".pq"], frames.read_parquet),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], workbooks.read),
    **dict.fromkeys([".nt", ".ttl"], rdf.read),
}
# Any other file is read as delimited text, which these could pass for.
UNREAD_SUFFIXES = {".rdf", ".owl", ".xml", ".n3", ".nq", ".trig", ".jsonld"}


def read_grid(source: Source, layout: Layout, encoding: str | None) -> Grid:
    """The layout only helps to tell which separator, or which sheet, holds the table."""
    if isinstance(source, str | PathLike):
        path = Path(source)
        if (suffix := suffix_of(path)) in UNREAD_SUFFIXES:
            raise fault(path, f"kgzl does not read {suffix}; convert it to N-Triples or Turtle")
        return READERS.get(suffix, delimited.read)(path, layout, encoding)
    if frames.is_frame(source):
        return frames.read_frame(source)
    if not isinstance(source, Iterable) or isinstance(source, Mapping | bytes):
        kind = type(source).__name__
        raise ValueError(f"Expected a path, a data frame or a list of rows, not a {kind}.")
    return Grid.from_rows("The list", source.tolist() if hasattr(source, "tolist") else [*source])
