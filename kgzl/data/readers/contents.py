"""What the cells of a table of triples say about its columns, where no known titles do.

A relation column has few distinct values and shares none with the other two, the two entity
columns look alike, and a header's cells neither recur below it nor look like the cells there.
"""

import itertools
import math
import re
from collections import Counter
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kgzl.data.readers.cells import Cells

SAMPLED_CELLS = 200  # of a column, to see what its cells look like
MOST = 0.85  # of a column's cells, for their trait to be the column's
HARDLY_ANY = 0.05  # of a relation column's cells may be entities too
MOST_COMPARED = 20  # columns, since each is compared with every other
FEW_ROWS = 5  # fewer than these share a trait by chance too often
MANY_ROWS = 9  # from these on, it is odd for the first row to share no label with the rest
RARE = 0.2  # the share of such rows up to which that holds
TRAITS = {
    "number": re.compile(r"[-+]?\d[\d.]*(e[-+]?\d+)?$"),
    "measure": re.compile(r"[-+]?\d*[.,]\d+(e[-+]?\d+)?$|\d{4}-\d\d-\d\d"),  # also a date
    "digit": re.compile(r".*\d"),
    "prefix": re.compile(r".*[:/]"),
    "joined": re.compile(r".*_"),
    "foreign": re.compile(r"[^a-zA-Z]*[^\x00-\x7f][^a-zA-Z]*$"),
}
SURE = math.inf
WEAK_TRAITS = {"upper", "lower", "joined"}  # plain words often have them, so few rows say nothing


class Order(NamedTuple):
    """The columns of the head, relation and tail, and whether the cells leave no doubt of it."""

    columns: tuple[int, ...]
    is_sure: bool


class Profile:
    """What one column holds."""

    def __init__(self, texts: list[str], ids: np.ndarray) -> None:
        self.ids = ids
        self.counts = np.bincount(ids, minlength=len(texts))
        self.distinct = int(np.count_nonzero(self.counts))
        self.sample = [texts[i] for i in ids[:: len(ids) // SAMPLED_CELLS + 1].tolist()]

    @cached_property
    def traits(self) -> set[str]:
        """The traits that most of its cells have."""
        counts = Counter(trait for text in self.sample for trait in _traits(text))
        return {trait for trait, count in counts.items() if count >= MOST * len(self.sample)}

    @cached_property
    def patterns(self) -> set[str]:
        return set(filter(None, map(id_pattern, self.sample)))

    @cached_property
    def largest(self) -> int:
        """The largest whole number among its cells, counted from 1."""
        return 1 + max((int(text[:20]) for text in self.sample if text.isdecimal()), default=0)

    def share_in(self, other: "Profile") -> float:
        """Returns the share of its cells whose value the other column has too."""
        return self.counts[other.counts > 0].sum() / len(self.ids)

    def overlap(self, other: "Profile") -> float:
        """Returns the share of the two columns' distinct values that both have."""
        both = np.count_nonzero((self.counts > 0) & (other.counts > 0))
        return both / (self.distinct + other.distinct - both)

    def likeness(self, other: "Profile") -> float:
        """Returns a number that is larger the more the two columns seem to hold the same things."""
        patterns = bool(self.patterns & other.patterns)
        return patterns + 2 * self.overlap(other) - len(self.traits ^ other.traits)


def find_order(cells: Cells, expected: tuple[int, ...] = (0, 1, 2)) -> Order:
    """Returns the order of three columns, which is `expected` unless the cells speak against it."""
    if not cells.ids.size:
        return Order(expected, is_sure=True)
    columns = [Profile(cells.texts, ids) for ids in cells.ids]
    head, usual, tail = (columns[at] for at in expected)
    doubts = []
    for at, other in ((expected[0], tail), (expected[2], head)):
        first, last = sorted({0, 1, 2} - {at})
        weight = _weight_as_relation(columns[at], usual, other)
        is_hub = at == 0 and columns[0].distinct == 1 and usual.distinct == len(usual.ids)
        if weight == SURE or (weight and not is_hub):
            doubts.append((weight, Order((first, at, last), weight == SURE)))
    return max(doubts)[1] if doubts else Order(expected, is_sure=True)


def _weight_as_relation(column: Profile, usual: Profile, other: Profile) -> float:
    """Returns how strongly `column` seems to be the relation in place of `usual`, or 0 if not."""
    times_fewer = min(usual.distinct, other.distinct) / column.distinct
    if times_fewer < 1 and usual.share_in(other) <= 0.5:
        return 0
    if all("number" in profile.traits for profile in (column, usual, other)):
        # Relations and entities that are both numbered from 0 share values by accident, but
        # there are fewer relations, so their numbers are smaller.
        if len(column.ids) > MANY_ROWS and times_fewer > 1:
            times_fewer = max(times_fewer, min(usual.largest, other.largest) / column.largest)
    elif max(column.share_in(usual), column.share_in(other)) > HARDLY_ANY:
        return 0
    elif shared := min(usual.share_in(other), other.share_in(usual)):
        if times_fewer >= 2 or shared > 0.5:
            return SURE
        if times_fewer > 1:
            return times_fewer
    lead = usual.likeness(other) - column.likeness(other)
    if usual.distinct < FEW_ROWS - 1 or lead <= -0.5:
        return 0
    if lead >= 0.5:
        return 1 + lead if times_fewer >= (1.5 if lead < 1.5 else 1.1) else 0
    return 1 + lead if times_fewer >= 3 and usual.distinct > MANY_ROWS else 0


def find_triple(cells: Cells, named: dict[int, int]) -> tuple[int, ...] | None:
    """Returns the head's, relation's and tail's columns in a wider table, if only one choice fits.

    `named` gives the column of any part (0, 1 or 2) that a title names.
    """
    columns = {at: Profile(cells.texts, ids) for at, ids in enumerate(cells.ids)}
    free = [at for at, c in columns.items() if at not in named.values() and _holds_labels(c)]
    words = [at for at in free if "number" not in columns[at].traits]
    if 1 not in named and named.keys() >= {0, 2}:  # numbers beside two ends are weights
        free = words
    lacking = [part for part in range(3) if part not in named]
    for rest in (free, words):
        if len(rest) == len(lacking) >= len(free) - 1:  # two columns of numbers may be the ids
            parts = named | dict(zip(lacking, rest, strict=True))
            if named:
                return tuple(parts[part] for part in range(3))
            order = [rest[at] for at in find_order(Cells(cells.texts, cells.ids[rest])).columns]
            if min(order, key=lambda at: columns[at].distinct) == order[1]:
                return tuple(order)
    ends = [named[0], named[2]] if named.keys() >= {0, 2} else _find_ends(columns, free)
    if not ends or any(named.get(part, at) != at for part, at in zip((0, 2), ends, strict=True)):
        return None
    fewest = min(columns[at].distinct for at in ends)
    others = [at for at in free if at not in ends]
    between = [at for at in others if min(ends) < at < max(ends)]
    relations = [at for at in between or others if columns[at].distinct < fewest]
    relations = [named[1]] if 1 in named else relations
    return (ends[0], relations[0], ends[1]) if len(relations) == 1 else None


def starts_with_titles(cells: Cells, hints: int, is_sample: bool) -> bool:
    """Tells whether the first row of these head, relation and tail columns is a header.

    `hints` counts the signs of a header that the caller found, such as a cell that is a title.
    In a sample of a graph, such as a valid file, it means nothing that a row stands apart.
    """
    first, rest = cells.ids[:, :1], cells.ids[:, 1:]
    repeats = rest[1] == first[1]
    if (rest[:, repeats] != first).any():  # a whole copy is the header of a file that was joined on
        return False
    rest = rest[:, ~repeats]
    if not (size := rest.shape[1]):
        return False
    like, unlike = 0, hints
    for (cell,), ids in zip(first.tolist(), rest, strict=True):
        column, text = Profile(cells.texts, ids), cells.texts[cell]
        lacking = column.traits - _traits(text) - (WEAK_TRAITS if size < FEW_ROWS else set())
        like += id_pattern(text) in column.patterns
        unlike += bool(lacking)
    uses = np.bincount(rest[::2].ravel(), minlength=len(cells.texts))
    recurring = np.count_nonzero(uses[first[::2]])
    if like and (like >= unlike or recurring):
        return False
    if recurring:
        return recurring == 1 and unlike >= 2 and size >= FEW_ROWS
    if is_sample:
        return unlike >= 2 and size >= 2
    is_apart = (uses[rest[::2]] == 1).all(axis=0) & (np.bincount(rest[1])[rest[1]] == 1)
    share_apart = (is_apart.sum() + 1) / (size + 1)
    if unlike:
        return (unlike >= 2 and size >= 2) or (size >= FEW_ROWS and share_apart <= 0.5)
    return size >= MANY_ROWS and share_apart <= RARE


def holds_measures(cells: Cells, position: int) -> bool:
    """Tells whether a column holds many different fractions or dates."""
    column = Profile(cells.texts, cells.ids[position])
    return "measure" in column.traits and (
        column.distinct > 10 or 2 * column.distinct > len(column.ids)
    )


def has_digit(text: str) -> bool:
    return bool(TRAITS["digit"].match(text))


def _find_ends(columns: dict[int, Profile], free: list[int]) -> list[int]:
    """Returns the two columns that share far more of their values than any other two."""
    # Two columns of types share their values too, but there are fewer of those than of entities.
    repeating = [columns[at].distinct for at in free if columns[at].distinct < len(columns[at].ids)]
    varied = [at for at in free if columns[at].distinct > max([3, *repeating]) / 3]
    pairs = itertools.combinations(varied if len(varied) <= MOST_COMPARED else (), 2)
    ranked = sorted(((columns[a].overlap(columns[b]), a, b) for a, b in pairs), reverse=True)
    (best, *ends), (second, *_) = [*ranked, (0, 0, 0), (0, 0, 0)][:2]
    return ends if best > 3 * second else []


def _holds_labels(column: Profile) -> bool:
    """Columns of scores, dates or row numbers do not, nor those with gaps."""
    if "" in column.sample or "measure" in column.traits:
        return False
    if not all(map(str.isdecimal, column.sample)) or column.distinct < len(column.ids):
        return True
    return column.sample[0] not in ("0", "1")


def _traits(text: str) -> set[str]:
    cases = {"upper"} if text[:1].isupper() else {"lower"} if text[:1].islower() else set()
    return cases | {name for name, pattern in TRAITS.items() if pattern.match(text[:200])}


def id_pattern(text: str) -> str:
    """Returns what ids of one scheme share: `Q0` for `Q42`, `http:` for an IRI, or nothing."""
    if prefix := re.match(r"[^:/]*[:/]", text):
        return prefix[0]
    pattern, numbers = re.subn(r"\d+", "0", text)
    return pattern if numbers else ""
