"""Turns the cells of any format into text, doing the work once for each distinct value."""

import datetime
import itertools
import unicodedata
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from kgzl.data.numbering import Numbering

Column = Any  # a list of Python values, or a pyarrow ChunkedArray
NOT_TEXT = "\0"  # stands for a value that cannot be a label
MAX_EXACT_FLOAT = 2**53


def as_text(value: Any) -> str:
    """A missing value is empty, and a whole number has no decimal point."""
    match value:
        case str():
            text = value.strip()
            if not text.isascii():  # labels that look the same must be the same
                text = unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")
            return NOT_TEXT if "\0" in text else text
        case bool():
            return str(value).lower()
        case int():
            return str(value)
        case None:
            return ""
        case float() | Decimal() | datetime.datetime() if value != value:
            return ""
        case float() if abs(value) >= MAX_EXACT_FLOAT:  # its last digits are already lost
            return NOT_TEXT
        case float() | Decimal():
            return str(int(value) if value == int(value) else value)
        case datetime.date() | datetime.time() | uuid.UUID():
            return str(value).removesuffix(" 00:00:00")
    return as_text(value.item()) if getattr(value, "ndim", None) == 0 else NOT_TEXT


def as_joined_text(value: Any) -> str:
    """Also takes a list, such as an entity's types."""
    if isinstance(value, list | tuple | np.ndarray):
        return as_text("|".join(map(as_text, value)))
    return as_text(value)


class Cells(NamedTuple):
    """Columns of text, as [columns, rows] `ids` into `texts`, which has no repeats."""

    texts: list[str]
    ids: np.ndarray

    def equal(self, text: str) -> np.ndarray:
        """[columns, rows] whether each cell holds `text`."""
        if text in self.texts:
            return self.ids == self.texts.index(text)
        return np.zeros(self.ids.shape, dtype=bool)

    def column(self, index: int) -> list[str]:
        return [self.texts[i] for i in self.ids[index].tolist()]


def encode(columns: Sequence[Column], to_text: Callable[[Any], str] = as_text) -> Cells:
    """Cells get the same id if their text is the same, whatever their type or padding."""
    # Older versions of pyarrow crash on columns without rows.
    if not len(columns[0]) or any(isinstance(column, list) for column in columns):
        values = list(itertools.chain.from_iterable(map(as_list, columns)))
        # Other types may have no hash, or be equal with different text, as True and 1 are.
        is_plain = set(map(type, values)) <= {str, int}
        values, ids = _number(values if is_plain else list(map(to_text, values)))
    else:
        values, ids = _number_with_arrow(columns, to_text)
    texts = list(map(to_text, values))
    if texts != values:
        texts, merged = _number(texts)
        ids = merged[ids]
    return Cells(texts, ids.reshape(len(columns), len(columns[0])))


def take(column: Column, rows: np.ndarray) -> Column:
    return [column[row] for row in rows.tolist()] if isinstance(column, list) else column.take(rows)


def as_list(column: Column) -> list[Any]:
    return column if isinstance(column, list) else column.to_pylist()


def _number_with_arrow(
    columns: Sequence[Column], to_text: Callable[[Any], str]
) -> tuple[list[Any], np.ndarray]:
    import pyarrow as pa

    def as_dictionary(column: Column) -> Any:
        try:
            encoded = column.dictionary_encode().combine_chunks()
            values, ids = encoded.dictionary, encoded.indices.cast(pa.int32())
        except pa.ArrowNotImplementedError:  # lists and the like have no hash
            values, ids = column, pa.array(np.arange(len(column), dtype=np.int32))
        if values.type not in (pa.string(), pa.large_string()) or values.null_count:
            values = pa.array(map(to_text, values.to_pylist()), pa.large_string())
        return pa.DictionaryArray.from_arrays(ids, values.cast(pa.large_string()), safe=False)

    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        chunks = list(threads.map(as_dictionary, columns))
    chunks = pa.chunked_array(chunks).unify_dictionaries().chunks
    values = chunks[0].dictionary.to_pylist()
    ids = pa.chunked_array([chunk.indices for chunk in chunks])
    if ids.null_count:
        values, ids = [*values, None], ids.fill_null(len(values))
    return values, np.from_dlpack(ids.combine_chunks())  # `to_numpy` would import pandas


def _number(values: list[Any]) -> tuple[list[Any], np.ndarray]:
    numbers = Numbering()
    ids = numbers.of(values)
    return list(numbers), ids
