"""Reads what a prediction takes: queries, example pairs and candidates."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

from kgzl.data.readers.formats import Source
from kgzl.data.readers.layout import Layout
from kgzl.data.readers.tables import Table
from kgzl.data.readers.titles import PARTS, TITLES
from kgzl.data.readers.triples import TRIPLES, false_rows

OPEN_ENDS = ("", "?")
QUERIES = Layout(
    TITLES | {"head": (*TITLES["head"], "entity", "entity id")},
    headers=[("head", "relation"), ("relation", "tail")],
    unnamed={2: PARTS, 3: PARTS},
    filled=("relation",),
    short_rows=True,
    conventions=TRIPLES.conventions,
)
PAIRS = Layout(
    TRIPLES.titles,
    headers=[("head", "tail")],
    unnamed={2: ("head", "tail"), **TRIPLES.unnamed},
    filled=("head", "tail"),
    conventions=TRIPLES.conventions,
)
LABELS = Layout(
    {"entity": ("id", "entity", "candidate", "entity id", "entities", "candidates")},
    headers=[("entity",)],
    unnamed={1: ("entity",)},
    filled=("entity",),
)


class Query(NamedTuple):
    """The end that is asked for is None."""

    head: str | None
    relation: str
    tail: str | None


def read_queries(source: Source, encoding: str | None = None) -> list[Query]:
    """One query for each row, in order. Its open end is empty, "?", or has no column."""
    table = _open(source, QUERIES, encoding, "queries")
    queries = []
    for row, (head, relation, tail) in enumerate(table.rows(*PARTS)):
        if head in OPEN_ENDS and tail in OPEN_ENDS:
            raise table.error("a query needs a head or a tail", row)
        if head not in OPEN_ENDS and tail not in OPEN_ENDS:
            raise table.error("a query has one open end, which is empty or '?'", row)
        is_for_head = head in OPEN_ENDS
        queries.append(Query(None, relation, tail) if is_for_head else Query(head, relation, None))
    return queries


def read_pairs(
    source: Source,
    encoding: str | None = None,
    check_relation: Callable[[str], object] | None = None,
) -> list[tuple[str, str]]:
    """Returns the distinct (head, tail) examples of one relation, from pairs or from triples.

    If the table names its relation, `check_relation` is called with that label, and may raise.
    """
    table = _open(source, PAIRS, encoding, "pairs")
    relations = table.column("relation")
    for row, relation in enumerate(relations):
        if relation != relations[0]:
            cause = f"examples are of one relation, but {relation!r} follows {relations[0]!r}"
            raise table.error(cause, row)
    if check_relation and relations[0]:
        check_relation(relations[0])
    pairs = zip(table.column("head"), table.column("tail"), strict=True)
    return list(dict.fromkeys(itertools.compress(pairs, ~false_rows(table))))


def read_labels(source: Source, encoding: str | None = None) -> list[str]:
    """The distinct labels of a list with one to a line, or of a table's id column."""
    return list(dict.fromkeys(_open(source, LABELS, encoding, "labels").column("entity")))


def _open(source: Source, layout: Layout, encoding: str | None, content: str) -> Table:
    table = Table(source, layout, encoding)
    if not len(table):
        raise ValueError(f"{table.source} holds no {content}.")
    return table
