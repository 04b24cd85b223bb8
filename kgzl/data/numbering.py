"""Gives labels their ids, and finds repeated triples."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


class Numbering(defaultdict[Any, int]):
    """Gives a value the next id when it is first looked up."""

    def __init__(self) -> None:
        super().__init__(itertools.count().__next__)

    def of(self, values: Sequence[Any]) -> np.ndarray:
        return np.fromiter(map(self.__getitem__, values), np.int32, len(values))


def renumber(rows: np.ndarray, entities: np.ndarray, relations: np.ndarray) -> np.ndarray:
    """[T, 3] triples, given the new id of each entity and of each relation."""
    heads, own, tails = rows.T
    return np.stack([entities[heads], relations[own], entities[tails]], axis=1, dtype=np.int64)


def by_first_appearance(texts: Sequence[str], ids: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The texts that `ids` uses, in the order in which it first does, and ids into those."""
    flat = ids.ravel()
    first = np.full(len(texts), len(flat), dtype=np.int32)
    np.minimum.at(first, flat, np.arange(len(flat), dtype=np.int32))
    used = flat[np.sort(first[first < len(flat)])]
    new_ids = np.empty(len(texts), dtype=np.int32)
    new_ids[used] = np.arange(len(used))
    return [texts[i] for i in used.tolist()], new_ids[ids]


def repeated_rows(columns: Sequence[np.ndarray]) -> np.ndarray:
    """The rows that equal an earlier one, given their head, relation and tail ids."""
    # Sorting numbers is many times faster than sorting rows, so each row becomes a hash above its
    # own index, and only rows that share their hash are compared.
    size = len(columns[0])
    index_mask = np.uint64(2 ** size.bit_length() - 1)
    keys = np.zeros(size, dtype=np.uint64)
    for column in columns:
        np.add(keys, column, out=keys, dtype=np.uint64, casting="unsafe")
        keys *= _HASH_FACTOR
    keys &= ~index_mask
    keys |= np.arange(size, dtype=np.uint32)
    keys.sort()
    as_next = (keys[1:] ^ keys[:-1]) <= index_mask
    rows = keys[np.flatnonzero(np.append(as_next, False) | np.append(False, as_next))] & index_mask
    ids = np.stack([column[rows] for column in columns])
    order = np.lexsort(ids)  # stable, so the first of equal rows stays first
    return rows[order[1:]][~np.diff(ids[:, order]).any(axis=0)].astype(np.int64)
