"""OpenKE's `train2id.txt` and its kin: a count, then the ids of a head, a tail and a relation."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from kgzl.data.readers.files import fault, read_utf8, unpacked_name
from kgzl.data.readers.formats import delimited
from kgzl.data.readers.grid import Grid
from kgzl.data.readers.layout import Layout

MAPS = {"head": "entity2id.txt", "tail": "entity2id.txt", "relation": "relation2id.txt"}


def split_of(path: Path) -> str | None:
    """Returns `train` for `train2id.txt`, and None for a file that is not named in that way."""
    match = re.fullmatch(r"(train|valid|dev|test)2id\.txt", unpacked_name(path))
    return match[1] if match else None


def read(path: Path, layout: Layout, encoding: str | None) -> Grid:
    """Gives each id its label from the map beside the file. Without a map, it is its own label."""
    import pyarrow as pa
    import pyarrow.compute as pc

    grid = delimited.read(path, layout, encoding)
    if not grid.top or not all(cell.isdecimal() for cell in grid.top[-1][1] if cell):
        return grid  # a table of labels, despite its name
    has_count = sum(map(bool, grid.top[0][1])) == 1
    rows = np.flatnonzero(grid.filled(np.arange(len(grid))))[has_count:]
    if len(wrong := rows[grid.filled(rows, 3)] if len(grid.columns) > 3 else rows[:0]):
        raise grid.error("expected the ids of a head, a tail and a relation", wrong[0])
    beside = {unpacked_name(other): other for other in path.parent.iterdir()}
    maps = {name: _read_map(beside[name], encoding) for name in beside.keys() & MAPS.values()}
    if not len(rows) or not (has_count or maps):
        return grid
    columns: list[Any] = []
    for position, name in enumerate(MAPS.values()):
        ids = pc.utf8_trim_whitespace(pa.chunked_array(grid.column(position)).take(rows))
        if labels := maps.get(name):
            found = pc.index_in(ids, pa.array(labels.keys(), ids.type))
            if found.null_count:
                row = pc.index(found.is_null(), True).as_py()
                cause = f"{name} has no id {ids[row].as_py()!r}; the order is head, tail, relation"
                raise grid.error(cause, rows[row])
            ids = pa.chunked_array(pa.array(labels.values(), ids.type).take(found))
        columns.append(ids)
    return Grid(str(path), columns, numbers=rows + 1, titles=list(MAPS), unit="line")


def _read_map(path: Path, encoding: str | None) -> dict[str, str]:
    """Returns the label of each id."""
    labels: dict[str, str] = {}
    ids: dict[str, str] = {}
    for number, line in enumerate(read_utf8(path, encoding).decode().split("\n"), 1):
        cells = line.strip().rsplit(maxsplit=1)
        if len(cells) < 2 and not (cells and labels):  # a blank line, or the count
            continue
        label, key = cells[0], cells[-1]
        if len(cells) < 2 or not key.isdecimal():
            raise fault(path, "expected a label and then its id", f"line {number}")
        if labels.setdefault(key, label) != label or ids.setdefault(label, key) != key:
            raise fault(path, "this label or id is already paired with another", f"line {number}")
    return labels
