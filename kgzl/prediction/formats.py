"""Writes results part by part, so that a long list is never held in memory as text."""

import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol, TextIO

from kgzl.data.folders import new_file
from kgzl.prediction.spreadsheet import write_csv

Columns = dict[str, type]
SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".parquet", ".nt")
# The log odds of a counter-example. JSON lacks it, and a spreadsheet takes it for a formula.
NEVER = -float("inf")


class Part(Protocol):
    """`kgzl.prediction.rows.Rows` describes these. All parts of a result have the same columns."""

    def columns(self) -> Columns: ...

    def flat_rows(self) -> list[tuple[Any, ...]]: ...

    def records(self) -> list[dict[str, Any]]: ...

    def to_table(self, with_titles: bool) -> str: ...


def check_destination(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        listed = f"{', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}"
        raise ValueError(f"Answers are saved as {listed}, so not as {path}.")
    if path.exists():
        raise FileExistsError(f"{path} already exists; remove it or choose another file.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {path.parent} to save {path.name} in.")


def save_rows(parts: Iterable[Part], path: Path) -> None:
    """Writes one or more parts to a new file, which is either whole or absent."""
    check_destination(path)
    format = path.suffix.lower()[1:]
    with new_file(path) as draft:
        if format == "parquet":
            _write_parquet(iter(parts), draft)
        else:
            # Excel takes a CSV file for UTF-8 only if it has a byte-order mark.
            encoding = "utf-8-sig" if format == "csv" else "utf-8"
            with draft.open("w", encoding=encoding, newline="") as file:
                write_rows(parts, format, file)
        check_destination(path)  # again, since making the parts may have taken minutes


def write_rows(parts: Iterable[Part], format: str, file: TextIO) -> None:
    """Writes one or more parts as a "table", or in the text format that has this suffix."""
    first = next(rest := iter(parts))
    parts = itertools.chain([first], rest)
    rows = (row for part in parts for row in part.flat_rows())
    objects = (json.dumps(_finite(record)) for part in parts for record in part.records())
    if format in ("csv", "tsv"):
        cells = ([None if cell == NEVER else cell for cell in row] for row in rows)
        write_csv(file, list(first.columns()), cells, "," if format == "csv" else "\t")
    elif format == "json":
        file.write(f"[{next(objects, '')}")
        file.writelines(f",\n {text}" for text in objects)
        file.write("]\n")
    elif format == "jsonl":
        file.writelines(f"{text}\n" for text in objects)
    elif format == "nt":
        if "tail" not in first.columns():
            raise ValueError("N-Triples holds only facts; save these rows in another format.")
        file.writelines(_as_statement(*row[:3]) for row in rows)
    else:
        file.writelines(part.to_table(with_titles=part is first) for part in parts)


def _finite(record: dict[str, Any]) -> dict[str, Any]:
    return record | {"log_odds": None} if record.get("log_odds") == NEVER else record


def _as_statement(head: str, relation: str, tail: str) -> str:
    return f"{_as_term(head)} {_as_term(relation, may_be_blank=False)} {_as_term(tail)} .\n"


def _as_term(label: str, may_be_blank: bool = True) -> str:
    from pyoxigraph import BlankNode, NamedNode

    try:
        is_blank = may_be_blank and label.startswith("_:")
        return str(BlankNode(label[2:]) if is_blank else NamedNode(label))
    except ValueError:
        raise ValueError(
            f"N-Triples needs labels that are IRIs, and {label!r} is none; use another format."
        ) from None


def _write_parquet(parts: Iterator[Part], path: Path) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    types = {str: pa.string(), float: pa.float64(), int: pa.int64(), bool: pa.bool_()}
    first = next(parts)
    schema = pa.schema({name: types[kind] for name, kind in first.columns().items()})
    with ParquetWriter(path, schema) as writer:
        for part in itertools.chain([first], parts):
            if rows := part.flat_rows():
                writer.write_table(pa.table(list(zip(*rows, strict=True)), schema=schema))
