"""Reads what a prediction takes: queries, example pairs, triples and candidates."""

from collections.abc import Callable, Sized
from typing import NamedTuple

from kgzl.data.readers.formats import Source
from kgzl.data.readers.layout import Choice, Layout
from kgzl.data.readers.tables import Table
from kgzl.data.readers.titles import PARTS, TITLES
from kgzl.data.readers.triples import TRIPLES, false_rows, read_every_triple

Pair = tuple[str, str]

OPEN_ENDS = ("", "?")
QUERIES = Layout(
    TITLES | {"head": (*TITLES["head"], "entity", "entity id")},
    headers=[("head", "relation"), ("relation", "tail"), ("head", "tail")],
    unnamed={2: PARTS, 3: PARTS},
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
    """The part that is asked for is None."""

    head: str | None
    relation: str | None
    tail: str | None


def read_queries(source: Source, encoding: str | None = None) -> list[Query]:
    """One query for each row, in order. Its open part is empty, "?", or has no column."""
    table = _open(source, QUERIES, encoding, "queries")
    columns = ([None if cell in OPEN_ENDS else cell for cell in table.column(x)] for x in PARTS)
    queries = list(map(Query, *columns))
    for row, query in enumerate(queries):
        if query.head is None and query.tail is None:
            raise table.error("a query needs a head or a tail", row)
        if None not in query:
            raise table.error("a query has one open end, which is empty or '?'", row)
        if query.count(None) > 1:
            raise table.error("a query needs a relation, or else both a head and a tail", row)
    return queries


def read_pairs(
    source: Source,
    encoding: str | None = None,
    check_relation: Callable[[str], object] | None = None,
) -> list[Pair]:
    """Returns the distinct (head, tail) examples of one relation, from pairs or from triples.

    If the table names its relation, `check_relation` is called with that label, and may raise.
    """
    return read_true_and_false_pairs(source, encoding, check_relation)[0]


def read_true_and_false_pairs(
    source: Source,
    encoding: str | None = None,
    check_relation: Callable[[str], object] | None = None,
) -> tuple[list[Pair], list[Pair]]:
    """As `read_pairs`, and returns the rows that are marked false too."""
    table = _open(source, PAIRS, encoding, "pairs")
    relations = table.column("relation")
    for row, relation in enumerate(relations):
        if relation != relations[0]:
            cause = f"examples are of one relation, but {relation!r} follows {relations[0]!r}"
            raise table.error(cause, row)
    if check_relation and relations[0]:
        check_relation(relations[0])
    pairs = zip(table.column("head"), table.column("tail"), strict=True)
    verdicts: dict[Pair, bool] = {}  # whether each is false
    for row, (pair, is_false) in enumerate(zip(pairs, false_rows(table).tolist(), strict=True)):
        if verdicts.setdefault(pair, is_false) != is_false:
            raise table.error(f"the pair {pair} is marked both true and false", row)
    return [x for x in verdicts if not verdicts[x]], [x for x in verdicts if verdicts[x]]


def read_triples(
    source: Source, columns: Choice | None = None, encoding: str | None = None
) -> list[tuple[str, str, str]]:
    """Returns every row of a table of triples, in order, with its repeats and its false rows."""
    if isinstance(source, Sized) and not isinstance(source, str) and len(source) == 0:
        return []
    cells = read_every_triple(source, columns, encoding)
    return list(zip(cells.column(0), cells.column(1), cells.column(2), strict=True))


def read_labels(source: Source, encoding: str | None = None) -> list[str]:
    """The distinct labels of a list with one to a line, or of a table's id column."""
    return list(dict.fromkeys(_open(source, LABELS, encoding, "labels").column("entity")))


def _open(source: Source, layout: Layout, encoding: str | None, content: str) -> Table:
    table = Table(source, layout, encoding)
    if not len(table):
        raise ValueError(f"{table.source} holds no {'labelled ' * table.is_reviewed}{content}.")
    return table
