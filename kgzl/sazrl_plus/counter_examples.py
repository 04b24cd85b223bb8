"""Pairs that a user has marked false, and the weight that their rules lose by them."""

import numpy as np

from kgzl.ops.graph_index import Evidence, PairEvidence, RelationProfile
from kgzl.sazrl_plus import features
from kgzl.sazrl_plus.features import column

MOST_BLAMED = 256  # counter-examples of one relation, evenly spaced, that cost their rules weight
BLAME = 2.0  # how many supporting facts one counter-example cancels, in a rule that has few
LEAST_VOTE = 0.01  # of a rule that was never measured

CONFIDENCE, RECALL, FIRING_RATE = (
    column(features.RULE, name) for name in ("confidence", "recall", "firing_rate")
)


class CounterExamples:
    """Those of one directed relation.

    Each is blamed on the rules that reach it, in proportion to their votes. A rule that explains n
    facts and has the blame b keeps the share s / (s + BLAME × b) of its weight, where s = 1 + √n.
    An answer's odds are then multiplied by the share of its votes that is kept.
    """

    def __init__(self, profile: RelationProfile, pairs: np.ndarray, cutoff: float) -> None:
        """`pairs` are [C, 2] distinct heads and tails."""
        self.pairs = pairs
        self._pair_keys = np.sort(_keys_of(*profile.anchor_first(pairs).T))
        self.anchors, answers = np.divmod(self._pair_keys, 2**32)
        rows = slice(None, None, -(-len(pairs) // MOST_BLAMED))
        found = profile.gather_pairs(self.anchors[rows], answers[rows], cutoff)
        votes = _votes(found.rules, found.hits[:, 0])
        self._rule_keys, first, rule = np.unique(found.keys, return_index=True, return_inverse=True)
        blame = np.bincount(rule, votes / np.bincount(found.pair, votes)[found.pair])
        explained = found.rules[first][:, [RECALL, FIRING_RATE]].prod(axis=1) * profile.num_facts
        support = 1 + np.sqrt(explained)
        self._lost = BLAME * blame / (support + BLAME * blame)

    def has(self, anchors: np.ndarray, answers: np.ndarray) -> np.ndarray:
        return np.isin(_keys_of(anchors, answers), self._pair_keys)

    def shortlist_penalties(self, evidence: Evidence) -> np.ndarray:
        """Returns [Q, K] the log of the share of its votes that each candidate keeps."""
        votes = _votes(evidence.rules[:, :, None], evidence.hits[:, :, 0])
        return _log_kept((votes * self._lost_by(evidence.keys)[..., None]).sum(1), votes.sum(1))

    def pair_penalties(self, evidence: PairEvidence) -> np.ndarray:
        """Returns [P] the same for pairs."""
        votes, count = _votes(evidence.rules, evidence.hits[:, 0]), len(evidence.answers)
        parts = votes * self._lost_by(evidence.keys), votes
        return _log_kept(*(np.bincount(evidence.pair, part, count) for part in parts))

    def _lost_by(self, keys: np.ndarray) -> np.ndarray:
        places = self._rule_keys.searchsorted(keys)
        return np.append(self._lost, 0)[places] * np.isin(keys, self._rule_keys)


def _keys_of(anchors: np.ndarray, answers: np.ndarray) -> np.ndarray:
    return anchors * 2**32 + answers


def _votes(rules: np.ndarray, roots: np.ndarray) -> np.ndarray:
    return (rules[..., CONFIDENCE] + LEAST_VOTE) * roots


def _log_kept(lost: np.ndarray, votes: np.ndarray) -> np.ndarray:
    return np.log1p(-lost / np.where(votes > 0, votes, 1)).astype(np.float32)
