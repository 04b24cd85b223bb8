"""JSON Lines, and JSON documents: rows, triples by relation, a graph or SPARQL results."""

import itertools
import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from kgzl.data.readers.files import check_size, fault, read_utf8, suffix_of
from kgzl.data.readers.formats import rdf
from kgzl.data.readers.formats.frames import from_arrow
from kgzl.data.readers.grid import Grid
from kgzl.data.readers.layout import Layout

ARROW_TYPES = {str: "large_string", int: "int64", float: "float64", bool: "bool"}
BLOCK_BYTES = 2**24
LIST_OF_OBJECTS = re.compile(rb"\s*\[\s*{")


def read(path: Path, layout: Layout, encoding: str | None) -> Grid:
    data = read_utf8(path, encoding)
    if (suffix_of(path) in (".json", ".srj") and data.strip()) or LIST_OF_OBJECTS.match(data):
        try:
            document = _decode(path, data)
            if _is_json_ld(document, layout):
                return rdf.read(path, layout, encoding)
            return _from_document(path, document, layout)
        except ValueError as error:
            # JSON Lines is often saved as .json too.
            if getattr(error.__cause__, "msg", None) != "Extra data":
                raise
    end = data[-BLOCK_BYTES:]  # stripping the whole file would copy it
    line_count = data.count(b"\n") + 1 - end[len(end.rstrip()) :].count(b"\n")
    check_size(path, rows=line_count)
    return _read_uniform_lines(path, data, line_count) or _read_lines(path, data)


def _is_json_ld(document: Any, layout: Layout) -> bool:
    first = document[0] if isinstance(document, list) and document else document
    keys = list(first) if isinstance(first, dict) else []
    return not {"@context", "@graph", "@id"}.isdisjoint(keys) and not layout.as_header(keys)


def _from_document(path: Path, document: Any, layout: Layout) -> Grid:
    if isinstance(document, list):
        return Grid.from_rows(str(path), document)
    if not isinstance(document, dict) or layout.as_header(list(document)):
        return Grid.from_rows(str(path), [document])
    match document:
        case {"nodes": list(), "edges": list(rows)} | {"nodes": list(), "links": list(rows)}:
            if document.get("directed") is False and set(map(type, rows)) == {dict}:
                rows = [row | {"direction": "undirected"} for row in rows]
            return Grid.from_rows(str(path), rows)
        case {"head": {"vars": _}, "results": {"bindings": list(rows)}} if _are_bindings(rows):
            terms = [{name: term.get("value") for name, term in row.items()} for row in rows]
            return Grid.from_rows(str(path), terms)
    values = list(document.values())
    if all(isinstance(rows, list) and _are_rows(rows) for rows in values):
        return Grid.from_rows(str(path), list(itertools.chain.from_iterable(values)))
    if layout.prose and all(isinstance(name, str) for name in values):
        return Grid(str(path), [list(document), values], titles=["id", "name"])
    if layout.prose and all(isinstance(number, int) for number in values):
        return Grid(str(path), [list(document), values])
    if layout.prose and all(isinstance(row, dict) for row in values):
        return Grid.from_rows(str(path), [row | {"id": key} for key, row in document.items()])
    raise fault(path, "expected a list of rows, or an object with a list of rows for each relation")


def _are_rows(values: list[Any]) -> bool:
    return set(map(type, values)) <= {list, dict}


def _are_bindings(rows: list[Any]) -> bool:
    """Tells whether these are the rows of SPARQL results, whose cells are objects."""
    return all(isinstance(row, dict) and {*map(type, row.values())} <= {dict} for row in rows)


def _read_uniform_lines(path: Path, data: bytes, line_count: int) -> Grid | None:
    """Many times faster than `_read_lines`, if every line has the keys and types of the first."""
    import pyarrow as pa
    import pyarrow.json

    first = data[:BLOCK_BYTES].partition(b"\n")[0]
    try:
        # Left to guess, pyarrow would turn some text into dates.
        types = [(key, ARROW_TYPES[type(value)]) for key, value in json.loads(first).items()]
        options = pa.json.ParseOptions(pa.schema(types), unexpected_field_behavior="error")
        reading = pa.json.ReadOptions(block_size=BLOCK_BYTES)
        table = pa.json.read_json(pa.BufferReader(data), reading, options)
    except (ValueError, KeyError, AttributeError, RecursionError):
        return None
    return from_arrow(str(path), table, unit="line") if len(table) == line_count else None


def _read_lines(path: Path, data: bytes) -> Grid:
    lines = {number: line for number, line in enumerate(data.split(b"\n"), 1) if line.strip()}
    rows = [_decode(path, line, number) for number, line in lines.items()]
    for number, row in zip(lines, rows, strict=True):
        if isinstance(row, dict) != isinstance(rows[0], dict):
            raise fault(path, "some lines are JSON objects and others are not", f"line {number}")
    return Grid.from_rows(str(path), rows, numbers=np.array(list(lines)), unit="line")


def _decode(path: Path, data: bytes, first_line: int = 1) -> Any:
    try:
        return json.loads(data.decode())
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        cause = f"this is not valid JSON ({getattr(error, 'msg', error)})"
        raise fault(path, cause, f"line {line}") from error
