"""The titles that people and graph tools give to the columns of a table of triples."""

import functools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

PARTS = ("head", "relation", "tail")


class Convention(NamedTuple):
    """The titles that one tool writes. Of several for the relation, the first one found counts."""

    head: str
    relations: Sequence[str]
    tail: str
    needs_direction: bool = False  # it holds only beside a column of Directed and Undirected


CONVENTIONS = {
    "kgzl": Convention("head", ["relation"], "tail"),
    "KGX": Convention("subject", ["predicate", "edge_label"], "object"),
    "KGTK": Convention("node1", ["relation", "label"], "node2"),
    "Neo4j import": Convention(":START_ID", [":TYPE"], ":END_ID"),
    "Neo4j APOC": Convention("_start", ["_type"], "_end"),
    "Gephi": Convention("source", ["relation", "label", "kind"], "target", needs_direction=True),
    "SPARQL results": Convention("s", ["p"], "o"),
    "initials": Convention("h", ["r"], "t"),
}

ENDINGS = ("", " id", " entity", " node", " name")


def _with_endings(*words: str) -> tuple[str, ...]:
    return tuple(word + ending for ending in ENDINGS for word in words)


RELATION_TITLES = _with_endings(
    "relation", "predicate", "relationship", "rel", "relation type", "edge type"
)
# These mean other things too, so they name the relation only where nothing else does.
VAGUE_TITLES: tuple[str, ...] = ("relationship type", "rel type", "edge label", "edge", "edge name")
VAGUE_TITLES += (*_with_endings("type"), "label")
TITLES = {
    "head": (*_with_endings("head", "subject", "source", "from", "src"), "entity1", "node1"),
    "relation": (*RELATION_TITLES, *VAGUE_TITLES),
    "tail": (*_with_endings("tail", "object", "target", "to", "dst"), "entity2", "node2"),
}
# Columns that change what a row means. A `node` column marks the rows of an export's nodes.
QUALIFIERS = {
    "label": ("label",),
    "negated": ("negated", "is negated", "negation"),
    "direction": ("direction", "type"),
    "node": ("_labels",),
}
TYPE_COLUMNS = {"head": "head type", "tail": "tail type"}
TRUTH_WORDS = {"true": True, "yes": True, "false": False, "no": False}
TRUTH_LETTERS = {"t": True, "y": True, "f": False, "n": False}
MOST_VERDICTS = 4  # a label column with more values, and no false one, is taken for free text
DIRECTIONS = {"directed", "undirected", "mixed"}

# Neo4j writes name:FIELD(id space), and name:type for a property.
_NEO4J_FIELD = re.compile(r"[^:]*(:(?:start_id|end_id|type))(?:\((.*)\))?", re.IGNORECASE)
_NEO4J_TYPE = re.compile(r":(boolean|string|int|long)$")
# 1, 0 and -1, in the ways that spreadsheets and number formats write them.
_TRUTH_NUMBER = re.compile(
    r"(?:(\+?1)|[-+\u2212\u2013]?0|[-\u2212\u2013]1)(?:[.,]0*)?(?:e[-+]?0+)?"
)
_ENDING = re.compile("(?<=.)(id|entity|node|name|index)$")


@functools.lru_cache(maxsize=2**10)  # the top rows are tried under each separator
def title_key(title: str) -> str:
    """Titles match whatever their case, however their words are joined, and after #, ? or ~."""
    title = title.lstrip("#?~ ").strip()
    if field := _NEO4J_FIELD.fullmatch(title):
        title = field[1]
    return re.sub(r"(?<=.)[\s_-]+", "", _NEO4J_TYPE.sub("", title.casefold()))


_RELATION_KEYS = set(map(title_key, RELATION_TITLES))
_VAGUE_KEYS = set(map(title_key, VAGUE_TITLES))


def names_relation(title: str) -> bool:
    """Tells whether a title can only mean the relation."""
    return title_key(title) in _RELATION_KEYS


def is_vague(title: str) -> bool:
    return title_key(title) in _VAGUE_KEYS


def truth_of(cell: str) -> bool | None:
    """Returns what a cell says of its row, or None if it says neither true nor false."""
    word = cell.casefold()
    number = _TRUTH_NUMBER.fullmatch(word)
    return bool(number[1]) if number else TRUTH_WORDS.get(word)


def truths_of(cells: Iterable[str]) -> list[bool | None]:
    """Returns what each cell of a column says of its row, as `truth_of` does.

    One letter may stand for anything, so t, f, y and n count only in a column that holds nothing
    but truth values, or that has both letters of a pair and few other values.
    """
    words = [cell.casefold() for cell in cells]
    # Free text is slow to match, and most of it has spaces.
    truths = [None if " " in word else truth_of(word) for word in words]
    unclear = {word for word, truth in zip(words, truths, strict=True) if word and truth is None}
    has_pair = unclear >= {"t", "f"} or unclear >= {"y", "n"}
    if unclear <= TRUTH_LETTERS.keys() or (has_pair and len(unclear) <= MOST_VERDICTS):
        return [TRUTH_LETTERS.get(word, truth) for word, truth in zip(words, truths, strict=True)]
    return truths


def stem_of(title: str) -> str:
    """Returns what `head`, `head_id` and `head name` have in common."""
    return _ENDING.sub("", title_key(title))


def type_titles(part: str, title: str) -> list[str]:
    """Returns the titles of the column that gives the types of the ids under `title`."""
    words = ("type", "nodetype", "entitytype", "category", "kind")
    return [stem + word for stem in (stem_of(title), part) for word in words]


def id_space(title: str) -> str:
    """Returns the type that a title such as `:START_ID(Person)` gives to all of its ids, if any."""
    field = _NEO4J_FIELD.fullmatch(title)
    return (field and field[2]) or ""
