"""Holds relations, entities or triples out of a graph, so that each can be asked about fairly."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Literal

import numpy as np
from numpy.random import RandomState  # unlike its successors, its draws will never change

from kgzl.data.knowledge_graph import KnowledgeGraph
from kgzl.data.merging import row_keys, subgraph
from kgzl.data.numbering import renumber

By = Literal["relation", "entity", "triple"]
LEFT_OUT = "left_out"
PARTS = ("train", "valid", "test", LEFT_OUT)
TRAIN, VALID, TEST, LOST = range(4)


def split_graph(
    graph: KnowledgeGraph, by: By, valid: float = 0.1, test: float = 0.1, seed: int = 0
) -> dict[str, KnowledgeGraph]:
    """The parts that are not empty, by name. The same facts and seed give the same parts.

    Args:
        by: what is held out.
            "relation": each is in one split only, and every entity is in train. A held-out triple
                with an entity that train lacks goes to "left_out".
            "entity": each triple has an entity that no earlier split has. Every other entity, and
                every relation, is in train.
            "triple": every entity and relation is in train.
        valid, test: how many to hold out or, below 1, what share.
    """
    if by not in METHODS:
        raise ValueError(f"by must be relation, entity or triple, not {by!r}.")
    if not 0 <= seed < 2**63:
        raise ValueError(f"seed must be at least 0 and below 2**63, not {seed}.")
    hold_out, nouns, guarantee = METHODS[by]
    total = len(graph if by == "triple" else getattr(graph, nouns))
    counts = _count("test", test, total), _count("valid", valid, total)
    if not (wanted := sum(counts)):
        raise ValueError("valid and test cannot both be 0.")

    triples, order = _in_label_order(graph)
    turns = hold_out(triples, wanted, RandomState(divmod(seed, 2**32)))
    if (found := int(turns.max(initial=0))) < wanted:
        advice = f"make valid and test add up to {found:,} at most" if found else "try another by"
        raise ValueError(
            f"Only {found:,} of the {total:,} {nouns} can be held out with this seed while "
            f"{guarantee}, and not {wanted:,}; {advice}."
        )
    parts = np.empty_like(turns)
    parts[order] = np.select([turns < 0, turns > counts[0], turns > 0], [LOST, VALID, TEST], TRAIN)
    masks = {name: parts == part for part, name in enumerate(PARTS)}
    return {name: subgraph(graph, mask) for name, mask in masks.items() if mask.any()}


# Each method gives a triple the turn, from 1, in which it was held out; 0 in train; -1 if lost.


def _by_triple(triples: np.ndarray, wanted: int, random: RandomState) -> np.ndarray:
    """In a random order, the last triple of each entity and of each relation has to stay."""
    order = random.permutation(len(triples))
    is_spare = np.ones(len(triples), bool)
    for ids in (triples[order, ::2], triples[order, 1:2]):
        lasts = np.full(ids.max() + 1, -1)
        for column in ids.T:
            np.maximum.at(lasts, column, np.arange(len(ids)))
        is_spare[lasts[lasts >= 0]] = False
    turns, chosen = np.zeros(len(triples), int), order[is_spare][:wanted]
    turns[chosen] = np.arange(1, len(chosen) + 1)
    return turns


def _by_entity(triples: np.ndarray, wanted: int, random: RandomState) -> np.ndarray:
    """As Daza et al. (2021) do, skips an entity that a neighbour or a relation cannot spare."""
    ends = triples[:, ::2].ravel()
    # Relations are numbered after the entities, so that one count covers both.
    items = triples + np.array([0, ends.max() + 1, 0])
    left = np.bincount(items.ravel()).tolist()
    turns, turn = np.zeros(len(triples), int), 0
    for entity, places in _shuffled_groups(ends, random):
        rows = [row for row in dict.fromkeys((places // 2).tolist()) if not turns[row]]
        uses = Counter(items[rows].ravel().tolist())
        if rows and all(left[item] > count for item, count in uses.items() if item != entity):
            turns[rows] = turn = turn + 1
            for item, count in uses.items():
                left[item] -= count
            if turn == wanted:
                break
    return turns


def _by_relation(triples: np.ndarray, wanted: int, random: RandomState) -> np.ndarray:
    turns = np.zeros(len(triples), int)
    for turn, (rows, is_kept) in enumerate(islice(_spare_relations(triples, random), wanted), 1):
        turns[rows] = np.where(is_kept, turn, -1)
    return turns


def _spare_relations(
    triples: np.ndarray, random: RandomState
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each one's rows, and which of them are kept. Those that lose no triple come first."""
    ends = triples[:, ::2]
    left = np.bincount(ends.ravel())
    is_asked = np.zeros(len(left), bool)
    waiting = dict(_shuffled_groups(triples[:, 1], random))
    for least_kept in (1, 0.5):
        for relation, rows in list(waiting.items()):
            entities, counts = np.unique(ends[rows], return_counts=True)
            orphans = entities[left[entities] == counts]
            is_kept = np.isin(ends[rows], orphans).sum(axis=1) == 0
            if is_kept.mean() >= least_kept and not is_asked[orphans].any():
                left[entities] -= counts
                is_asked[ends[rows[is_kept]]] = True
                del waiting[relation]
                yield rows, is_kept


METHODS: dict[str, tuple[Callable[[np.ndarray, int, RandomState], np.ndarray], str, str]] = {
    "relation": (_by_relation, "relations", "train keeps the entities of half their triples"),
    "entity": (_by_entity, "entities", "train keeps every relation and every other entity"),
    "triple": (_by_triple, "triples", "train keeps every entity and relation"),
}


def _count(name: str, size: float, total: int) -> int:
    if 0 < size < 1:
        return max(1, round(size * total))
    if size < 0 or not float(size).is_integer():
        raise ValueError(f"{name} must be a share below 1 or a whole number, not {size}.")
    return int(size)


def _in_label_order(graph: KnowledgeGraph) -> tuple[np.ndarray, np.ndarray]:
    """[T, 3] triples that do not depend on the file's order, and [T] the row behind each."""
    triples = renumber(graph.rows, _ranks(graph.entities), _ranks(graph.relations))
    order = row_keys(triples).argsort()
    return triples[order], order


def _ranks(labels: Sequence[str]) -> np.ndarray:
    return np.argsort(sorted(range(len(labels)), key=labels.__getitem__))


def _shuffled_groups(ids: np.ndarray, random: RandomState) -> Iterator[tuple[int, np.ndarray]]:
    """Each id that occurs, with its positions."""
    order, sizes = ids.argsort(), np.bincount(ids)
    stops = sizes.cumsum()
    for own in random.permutation(np.flatnonzero(sizes)).tolist():
        yield own, order[stops[own] - sizes[own] : stops[own]]
