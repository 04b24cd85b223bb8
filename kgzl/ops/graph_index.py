"""A graph's links by directed relation, and the native searches over them. They run on the CPU.

Relation r has two directed relations: 2r leads from head to tail, and 2r + 1 leads back. The id
after the graph's last relation stands for any relation that is new.
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from kgzl.ops.native import extension

NONE = -1  # in place of an id
FACTS = 1  # the column of a relation's features that counts its facts
PROFILES_KEPT = 1024  # at up to 0.1 MB each


class Reached(NamedTuple):
    """Each of the E entities that the rules and walks of some query came to, in query order."""

    query: np.ndarray  # [E]
    entity: np.ndarray  # [E]
    features: np.ndarray  # [E, reach features]


class Evidence(NamedTuple):
    """The features of Q queries, each with a shortlist of K candidates and up to M fired rules."""

    relation: np.ndarray  # [Q, relation features]
    anchor: np.ndarray  # [Q, anchor features]
    shortlist: np.ndarray  # [Q, K] entities, or NONE in an empty slot
    candidates: np.ndarray  # [Q, K, candidate features]
    rules: np.ndarray  # [Q, M, rule features], zero after the query's last rule
    keys: np.ndarray  # [Q, M] numbers that tell the rules apart, and are the same in every query
    links: np.ndarray  # [Q, M] the directed relation of a rule that is one link, or else NONE
    # [Q, M, 2, K] the square roots of two hits: the candidate's share of what the rule reaches, and
    # the probability that a walk along the reversed rule leads from it back to the anchor
    hits: np.ndarray


def sums_over_hits(weights: np.ndarray, hits: np.ndarray) -> np.ndarray:
    """Takes [Q, M, 4 × C] weights of the first rules and `Evidence.hits`. Returns [Q, K, 4 × C].

    Those are the weights' sums over the hits on each candidate. Their four parts are weighted by
    1, by the first root, by its square and by the second root.
    """
    return extension.sums_over_hits(weights, hits, torch.get_num_threads())


class PairEvidence(NamedTuple):
    """The features of P pairs of an anchor and an answer, and of the H hits of rules on them."""

    answers: np.ndarray  # [P] entities, or NONE where no answer has the rank that was asked for
    relation: np.ndarray  # [P, relation features]
    features: np.ndarray  # [P, anchor + candidate + contest features]
    pair: np.ndarray  # [H] the pair that each hit is on
    keys: np.ndarray  # [H] as in Evidence, and so are the next two
    hits: np.ndarray  # [H, 2]
    rules: np.ndarray  # [H, rule features]

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        starts = np.cumsum([0] + [len(part.answers) for part in parts])
        moved = (part._replace(pair=part.pair + n) for part, n in zip(parts, starts, strict=False))
        return cls(*map(np.concatenate, zip(*moved, strict=True)))

    def take(self, rows: np.ndarray) -> Self:
        """Returns the evidence of these distinct pairs, in this order."""
        if np.array_equal(rows, np.arange(len(self.answers))):
            return self
        places = np.full(len(self.answers), NONE)
        places[rows] = np.arange(len(rows))
        kept = np.flatnonzero(places[self.pair] != NONE)
        by_pair = self.answers[rows], self.relation[rows], self.features[rows]
        by_hit = places[self.pair[kept]], self.keys[kept], self.hits[kept], self.rules[kept]
        return type(self)(*by_pair, *by_hit)


class RelationProfile:
    """The rules and statistics of one directed relation, from its facts and any examples.

    Attributes:
        features: [relation features].
        num_facts: with the examples.
    """

    def __init__(
        self, index: object, relation: int, num_rules: int, examples: bytes, hidden: bytes = b""
    ) -> None:
        pairs = (np.frombuffer(ids, np.int64).reshape(-1, 2) for ids in (examples, hidden))
        facts = (np.insert(ends, 1, relation // 2, axis=1) for ends in pairs)
        self._native = extension.RelationProfile(index, relation, *facts, num_rules)
        self._arguments = index, relation, num_rules, examples
        self.relation, self.features = relation, self._native.features()
        self.num_facts = int(self.features[FACTS])

    def without(self, pair: np.ndarray) -> "RelationProfile":
        """Returns the profile that the relation would have without one [2] head and tail."""
        return RelationProfile(*self._arguments, pair.tobytes())

    def has_answers(self, anchors: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """Returns whether a fact or an example joins each anchor to its answer."""
        return self._native.has_answers(anchors, answers)

    def anchor_first(self, pairs: np.ndarray) -> np.ndarray:
        """Turns [P, 2] heads and tails into anchors and answers, or back."""
        return pairs[:, ::-1] if self.relation % 2 else pairs

    def describe_entities(self, entities: np.ndarray) -> np.ndarray:
        """Returns the [*entities.shape, entity features] of these entities as answers."""
        features = self._native.describe_entities(entities.ravel(), torch.get_num_threads())
        return features.reshape(*entities.shape, features.shape[1])

    def gather(
        self,
        anchors: np.ndarray,
        slots: tuple[int, int],
        cutoff: float,
        *,
        answers: np.ndarray | None = None,
        hidden: np.ndarray | None = None,
        keeps_reached: bool = False,
    ) -> tuple[Evidence, Reached]:
        """Follows rules and walks from each of [Q] anchors, and describes the likeliest answers.

        Args:
            slots: the shortlist's first slots are for new answers, and the rest for known ones.
            cutoff: the least probability that a walk sends along a link, after its first step.
            answers: [Q] entities that take the last slot, however unlikely they are.
            hidden: [Q, H, 3] facts that each query must do without; rows of NONE are skipped.
            keeps_reached: also returns every entity that was reached, and not an empty list.
        """
        options = *slots, cutoff, keeps_reached, torch.get_num_threads()
        *arrays, reached = self._native.gather(anchors, answers, hidden, *options)
        relation = np.tile(self.features, (len(anchors), 1))
        return Evidence(relation, *arrays), Reached(*reached)

    def gather_pairs(
        self,
        anchors: np.ndarray,
        answers: np.ndarray,
        cutoff: float,
        *,
        by_rank: bool = False,
        hidden: np.ndarray | None = None,
    ) -> PairEvidence:
        """Describes [P] pairs. One that is a fact is hidden, and no rule is measured on its anchor.

        Pairs in a row that have the same anchor share one search. `cutoff` and `hidden` are as in
        `gather`. With `by_rank`, the answers are ranks from 0 among the anchor's new answers.
        """
        options = by_rank, hidden, cutoff, torch.get_num_threads()
        answers, features, hits = self._native.gather_pairs(anchors, answers, *options)
        return PairEvidence(answers, np.tile(self.features, (len(anchors), 1)), features, *hits)

    def likely_anchors(self, others: int) -> np.ndarray:
        """Returns the anchors, and then up to so many other entities of the kinds that they are."""
        return self._native.likely_anchors(others).astype(np.int64)

    def surest_rules(self, count: int) -> list[tuple[int, ...]]:
        """Returns the mined metapaths that had the highest confidence on the sample."""
        padded = self._native.surest_rules(count)
        return [tuple(step for step in steps if step != NONE) for steps in padded]

    def count_rules(
        self,
        metapaths: Sequence[tuple[int, ...]],
        counter_examples: np.ndarray,
        entities: np.ndarray | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Counts the pairs of M metapaths over the whole graph.

        Args:
            counter_examples: [C, 2] anchors and answers.
            entities: the sorted ids of which a pair must have one, or None for any.

        Returns:
            [M, 4] the pairs, the facts and the counter-examples among them, and whether these
                counts are exact. Otherwise they are scaled up from some of the anchors.
            [M, 5] the entities on a path that joins a fact's ends, followed by NONE.
        """
        padded = [(*steps, NONE, NONE, NONE)[:4] for steps in metapaths]
        lists = counter_examples.tolist(), None if entities is None else entities.tolist()
        return self._native.count_rules(padded, *lists, torch.get_num_threads())

    def best_paths(self, anchor: int, answer: int, count: int) -> np.ndarray:
        """Returns [P, 4, 3] the facts of the most trusted paths; shorter ones end in NONE rows."""
        return self._native.best_paths(anchor, answer, count)


class GraphIndex:
    """It never changes, so any number of threads may search it.

    Attributes:
        sizes: [relations + 1] the number of facts that each relation has.
    """

    def __init__(self, facts: np.ndarray, num_entities: int, num_relations: int) -> None:
        """`facts` are [T, 3] distinct (head, relation, tail) ids."""
        threads = torch.get_num_threads()
        self._native = extension.GraphIndex(facts, num_entities, num_relations, threads)
        self.num_entities, self.num_relations = num_entities, num_relations
        self.sizes = np.bincount(facts[:, 1], minlength=num_relations + 1)
        self._profile = lru_cache(PROFILES_KEPT)(partial(RelationProfile, self._native))

    def profile(
        self, relation: int, num_rules: int, examples: np.ndarray | None = None
    ) -> RelationProfile:
        """Mines a directed relation's rules, once. `examples` are [K, 2] more heads and tails."""
        return self._profile(relation, num_rules, b"" if examples is None else examples.tobytes())

    def likely_relations(self, entity: int) -> np.ndarray:
        """Returns [2 × (relations + 1)] how common each is among entities like this one."""
        return self._native.likely_relations(entity)

    def has_links(self, sources: ArrayLike, relation: ArrayLike, targets: ArrayLike) -> np.ndarray:
        """Returns whether the directed relation leads from each source to its target."""
        return self._native.has_links(sources, relation, targets)
