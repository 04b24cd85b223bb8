"""A graph's links by directed relation, and the native searches over them. They run on the CPU.

Relation r has two directed relations: 2r leads from head to tail, and 2r + 1 leads back. The id
after the graph's last relation stands for any relation that is new.
"""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import torch

from kgzl.ops.native import extension

NONE = -1  # in place of an id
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
    links: np.ndarray  # [Q, M] the directed relation of a rule that is one link, or else NONE
    # [Q, M, 2, K] the square roots of two hits: the candidate's share of what the rule reaches, and
    # the probability that a walk along the reversed rule leads from it back to the anchor
    hits: np.ndarray


class RelationProfile:
    """The rules and statistics of one directed relation, from its facts and any examples.

    Attributes:
        features: [relation features].
    """

    def __init__(self, index: object, relation: int, examples: bytes, num_rules: int) -> None:
        pairs = np.frombuffer(examples, np.int64).reshape(-1, 2)
        facts = np.insert(pairs, 1, relation // 2, axis=1)
        self._native = extension.RelationProfile(index, relation, facts, num_rules)
        self.relation, self.features = relation, self._native.features()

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
        return self._profile(relation, b"" if examples is None else examples.tobytes(), num_rules)

    def has_links(self, sources: np.ndarray, relation: int, targets: np.ndarray) -> np.ndarray:
        """Returns whether the directed relation leads from each source to its target."""
        return self._native.has_links(sources, relation, targets)
