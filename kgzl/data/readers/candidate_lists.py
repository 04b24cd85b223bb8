"""Reads the `*_candidates.json` files of ZSGAN and SAZRL, which give each query its own list."""

import codecs
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from kgzl.data.numbering import Numbering
from kgzl.data.readers.cells import NOT_TEXT, as_text
from kgzl.data.readers.files import fault, read_blocks

BLOCK_BYTES = 2**16


@dataclass(frozen=True, eq=False)
class CandidateLists:
    """The tails among which single queries are ranked.

    Attributes:
        entities: labels by id.
        lists: int32 ids, by (head, relation) or by (head, relation, tail).
    """

    entities: list[str] = field(default_factory=list)
    lists: dict[tuple[str, ...], np.ndarray] = field(default_factory=dict)

    def find(self, head: str, relation: str, tail: str) -> np.ndarray | None:
        return self.lists.get((head, relation, tail), self.lists.get((head, relation)))


def read_candidate_lists(path: Path) -> CandidateLists:
    """These files reach a gigabyte, so only one list at a time is held as text."""
    numbers = Numbering()
    lists: dict[tuple[str, ...], np.ndarray] = {}
    for key, labels in _stream_lists(path):
        query = tuple(map(as_text, key.split("\t" if "\t" in key else None)))
        if len(query) not in (2, 3):
            cause = "a key must be a head, a relation and perhaps a tail, joined by tabs"
            raise fault(path, cause, f"key {key!r}")
        ids = numbers.of(labels)
        if not np.array_equal(lists.setdefault(query, ids), ids):
            raise fault(path, "this query has two different lists", f"key {key!r}")
    entities = [as_text(label) for label in numbers]
    if not lists or "" in entities or NOT_TEXT in entities:
        raise fault(path, "expected a list of entity labels, none of them empty, for each query")
    return CandidateLists(entities, lists)


def _stream_lists(path: Path) -> Iterator[tuple[str, list[Any]]]:
    """Each list with its key, whether or not the keys are nested under their relation."""
    import ijson

    rest = read_blocks(path, BLOCK_BYTES)
    blocks = itertools.chain([next(rest, b"").removeprefix(codecs.BOM_UTF8)], rest)
    file = SimpleNamespace(read=lambda size: next(blocks, b"") if size else b"")
    events, key = ijson.basic_parse(file), ""
    try:
        for event, value in events:
            if event == "map_key":
                key = value
            elif event == "start_array":
                # Anything nested shows up as None, and is refused as an empty label.
                yield key, [label for _, label in iter(events.__next__, ("end_array", None))]
            elif event not in ("start_map", "end_map"):
                raise fault(path, "expected a list of entity labels", f"key {key!r}")
    except (ijson.JSONError, UnicodeDecodeError) as error:
        place = f"after key {key!r}" if key else None
        raise fault(path, "this is not whole JSON in UTF-8", place) from error
