"""Training queries: facts that are hidden from a copy of a graph, and then asked of that copy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from kgzl.data import KnowledgeGraph
from kgzl.ops.graph_index import GraphIndex
from kgzl.sazrl_plus.thinning import thin

SUPPORT_SIZES = 0, 0, 0, 0, 1, 2, 3, 5, 5, 10  # the facts that a relation keeps when it plays new
SMALLEST_CUT = 12  # facts in a relation that may play a new one
CUT_SHARE = 1 / 6  # of those relations, in one copy
HEAD_WEIGHT = 0.6  # a new relation is asked for its tails more often
MOST_FRUITLESS_COPIES = 50


@dataclass(frozen=True)
class Recipe:
    """How copies of a graph are made."""

    new_share: float  # of the copies, those whose queries are of relations cut down to few facts
    hidden_shares: Sequence[float]  # of the facts, in each of the other copies
    episodes_per_copy: int
    thins: bool = False
    hides_pairs: bool = False  # a hidden fact takes all other facts between its two ends along
    spared: Sequence[int] = ()  # relations that never play new ones


class Source:
    """A graph to learn from. Its index tells true answers from negatives."""

    def __init__(self, graph: KnowledgeGraph) -> None:
        self.facts = graph.rows
        self.index = GraphIndex(graph.rows, len(graph.entities), len(graph.relations))


class Copy:
    """What is left of a source to answer from.

    Attributes:
        entities: [N] those that still have a link.
        chances, total_chances: [N] that each is drawn as a negative, and their running sum.
    """

    def __init__(self, source: Source, facts: np.ndarray, degrees: np.ndarray) -> None:
        self.source = source
        self.index = GraphIndex(facts, source.index.num_entities, source.index.num_relations)
        self.entities = np.flatnonzero(degrees)
        popularity = degrees[self.entities] ** 0.75
        self.chances = popularity / popularity.sum()
        self.total_chances = self.chances.cumsum()


class Episode(NamedTuple):
    """A few queries of one directed relation."""

    copy: Copy
    relation: int
    anchors: np.ndarray
    answers: np.ndarray
    seed: int


def draw_episodes(
    sources: Sequence[Source], recipe: Recipe, count: int, queries: int, random: Generator
) -> list[Episode]:
    """Returns `count` shuffled episodes of up to `queries` each, or fewer if none can be made."""
    episodes: list[Episode] = []
    fruitless = 0
    while len(episodes) < count and fruitless < MOST_FRUITLESS_COPIES:
        source = sources[int(random.integers(len(sources)))]
        found = _episodes_of_a_copy(source, recipe, queries, random)
        episodes += found
        fruitless = 0 if found else fruitless + 1
    return [episodes[place] for place in random.permutation(len(episodes))[:count]]


def _episodes_of_a_copy(
    source: Source, recipe: Recipe, queries: int, random: Generator
) -> list[Episode]:
    num_entities = source.index.num_entities
    facts = thin(source.facts, num_entities, random) if recipe.thins else source.facts
    plays_new = random.random() < recipe.new_share
    is_hidden = (_cut_relations if plays_new else _hide_facts)(facts, recipe, random)
    shown, hidden = facts[~is_hidden], facts[is_hidden]
    # An entity without links would give itself away, since a real graph has none like it.
    degrees = np.bincount(shown[:, ::2].ravel(), minlength=num_entities)
    hidden = random.permutation(hidden[degrees[hidden[:, ::2]].all(axis=1)])
    if not len(hidden):
        return []

    asked = np.concatenate([hidden, hidden[:, ::-1]])
    directed = 2 * asked[:, 1] + (np.arange(len(asked)) >= len(hidden))
    asked = asked[directed.argsort(kind="stable")]
    sizes = np.bincount(directed)
    # New relations are drawn more evenly than facts are, since each of them is one task.
    weights = sizes**0.4 if plays_new else sizes**0.9
    weights[1::2] *= HEAD_WEIGHT if plays_new else 1
    wanted = min(recipe.episodes_per_copy, -(-len(asked) // queries))
    counts = random.multinomial(wanted, weights / weights.sum())

    copy, ends, episodes = Copy(source, shown, degrees), sizes.cumsum(), []
    for relation in np.flatnonzero(counts).tolist():
        chosen = asked[ends[relation] - sizes[relation] : ends[relation]][
            : counts[relation] * queries
        ]
        for start in range(0, len(chosen), queries):
            anchors, _, answers = chosen[start : start + queries].T.copy()
            episodes.append(Episode(copy, relation, anchors, answers, int(random.integers(2**62))))
    return episodes


def _hide_facts(facts: np.ndarray, recipe: Recipe, random: Generator) -> np.ndarray:
    share = random.choice(recipe.hidden_shares)
    if not recipe.hides_pairs:
        return random.random(len(facts)) < share
    # The sum of two even draws, modulo 1, is an even draw that all facts of the pair share.
    draws = random.random(facts.max() + 1)
    return (draws[facts[:, 0]] + draws[facts[:, 2]]) % 1 < share


def _cut_relations(facts: np.ndarray, recipe: Recipe, random: Generator) -> np.ndarray:
    """Hides all but a few facts of some relations."""
    large = np.setdiff1d(np.flatnonzero(np.bincount(facts[:, 1]) >= SMALLEST_CUT), recipe.spared)
    cut = random.permutation(large)[: max(1, int(CUT_SHARE * len(large)))]
    is_hidden = np.isin(facts[:, 1], cut)
    rows = random.permutation(np.flatnonzero(is_hidden))
    rows = rows[facts[rows, 1].argsort(kind="stable")]
    for start in facts[rows, 1].searchsorted(cut):
        is_hidden[rows[start : start + random.choice(SUPPORT_SIZES)]] = False
    return is_hidden
