"""Reads each format into a `Grid`. A format's library is imported when it is first needed."""

from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from kgzl.data.readers.files import suffix_of
from kgzl.data.readers.formats import (
    delimited,
    frames,
    json_rows,
    networks,
    openke,
    rdf,
    workbooks,
    xml_text,
)
from kgzl.data.readers.formats.frames import Frame, Shards
from kgzl.data.readers.grid import Grid
from kgzl.data.readers.layout import Layout

Source = str | PathLike[str] | Frame | Shards | Iterable[Any]  # or a networkx graph


def _read_xml(path: Path, layout: Layout, encoding: str | None) -> Grid:
    root = xml_text.root_of(path, xml_text.read(path, encoding))
    return (networks.read if root in ("graphml", "gexf") else rdf.read)(path, layout, encoding)


READERS: dict[str, Callable[[Path, Layout, str | None], Grid]] = {
    **dict.fromkeys(["", ".tsv", ".csv", ".txt"], delimited.read),
    **dict.fromkeys([".jsonl", ".ndjson", ".json", ".srj"], json_rows.read),
    **dict.fromkeys(frames.PARQUET_SUFFIXES, frames.read_parquet),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], workbooks.read),
    **dict.fromkeys(rdf.SYNTAXES, rdf.read),
    **dict.fromkeys([".graphml", ".gexf"], networks.read),
    **dict.fromkeys([".xml", ".owx"], _read_xml),
}


def read_grid(source: Source, layout: Layout, encoding: str | None) -> Grid:
    """The layout only helps to tell which separator, or which sheet, holds the table."""
    if isinstance(source, str | PathLike):
        if (path := Path(source)).is_dir():
            return frames.read_shards(Shards(path, frames.parquet_files(path)))
        read = openke.read if openke.split_of(path) else READERS.get(suffix_of(path))
        return (read or delimited.read)(path, layout, encoding)
    if isinstance(source, Shards):
        return frames.read_shards(source)
    if hasattr(type(source), "is_multigraph"):
        return networks.from_graphs("The graph", [source])
    if frames.is_frame(source):
        return frames.read_frame(source)
    if not isinstance(source, Iterable) or isinstance(source, Mapping | bytes):
        kind = type(source).__name__
        raise ValueError(f"Expected a path, a data frame or a list of rows, not a {kind}.")
    return Grid.from_rows("The list", source.tolist() if hasattr(source, "tolist") else [*source])
