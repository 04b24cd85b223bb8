"""Gives the pairs of one relation their log odds. It knows no labels and no files."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kgzl.ops.graph_index import NONE, PairEvidence, RelationProfile
from kgzl.sazrl_plus import features
from kgzl.sazrl_plus.confidence.network import ConfidenceNetwork
from kgzl.sazrl_plus.features import column
from kgzl.sazrl_plus.scorer import AskedRelation

MOST_FACTS_MINED_ANEW = 16
PAIRS_AT_ONCE, STATES_AT_ONCE = 1024, 2**16
LITTLE = 0.01  # the most confidence that `_allow_for_ignorance` adds, or leaves to a stranger
FIRST_FACT_FACTOR = 30.0  # multiplies the odds of a first fact; chosen with planted errors
# If entities like the anchor have this many more answers on average, one more is capped at 0.5.
EVEN_FURTHER = 0.18

ANCHORS, ANSWERS = (column(features.RELATION, name) for name in ("anchors", "answers"))
END_COLUMNS = [
    column(features.JUDGED, name)
    for name in (
        "degree",
        "times_answer",
        "anchor_known_answers",
        "further_answers",
        "like_anchors",
    )
]


class Reading(NamedTuple):
    """What the search from one end says of P pairs."""

    states: Tensor  # [P, D]
    penalties: np.ndarray  # [P] from counter-examples
    is_stranger: np.ndarray  # [P] the other end has no other fact
    is_first: np.ndarray  # [P] no other fact of the relation has that other end
    ceilings: np.ndarray  # [P] the highest log odds of a further answer for this end


class Judge(NamedTuple):
    """A pair's log odds depend on nothing else in the call, and not on which end was asked."""

    network: ConfidenceNetwork
    cutoff: float
    for_tails: AskedRelation
    for_heads: AskedRelation
    calibrate: Callable[[np.ndarray], np.ndarray]  # corrects log odds for this relation

    @property
    def narrower(self) -> AskedRelation:
        """The direction that asks for tails, unless heads have far more answers than tails do."""
        heads, tails = self.for_tails.profile.features[[ANCHORS, ANSWERS]]
        return self.for_heads if tails > 2 * heads else self.for_tails

    @torch.no_grad()
    def log_odds(self, pairs: np.ndarray, hidden: np.ndarray | None = None) -> np.ndarray:
        """Judges [P, 2] heads and tails, each without itself and its own [H, 3] hidden facts."""
        odds = np.empty(len(pairs), np.float32)
        for block in _chunks(np.arange(len(pairs)), STATES_AT_ONCE):
            without = None if hidden is None else hidden[block]
            head, tail = (
                self._read(asked, pairs[block], without)
                for asked in (self.for_tails, self.for_heads)
            )
            found = self.network(head.states, tail.states).cpu().numpy()
            found = _below_ceilings(
                self.calibrate(_allow_for_ignorance(found, head, tail)), head, tail
            )
            odds[block] = found + (head.penalties + tail.penalties) / 2
        if (refuted := self.for_tails.refuted) is not None:
            odds[refuted.has(*pairs.T)] = -np.inf
        return odds

    @torch.no_grad()
    def screen(
        self, anchors: np.ndarray, ranks: range, hidden: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns [A, K] the new answers that have these ranks or NONE, and their rough log odds.

        They come from the rules and walks of [A] anchors of the narrower direction alone.
        """
        answers = np.empty((len(anchors), len(ranks)), np.int64)
        odds = np.empty(answers.shape, np.float32)
        for rows in _chunks(np.arange(len(anchors)), max(1, PAIRS_AT_ONCE // len(ranks))):
            each = rows.repeat(len(ranks))
            found = self.narrower.profile.gather_pairs(
                anchors[each],
                np.tile(ranks, len(rows)),
                self.cutoff,
                by_rank=True,
                hidden=None if hidden is None else hidden[each],
            )
            rough = self.network.rough(self.network.states(found)).cpu().numpy()
            answers[rows], odds[rows] = (x.reshape(len(rows), -1) for x in (found.answers, rough))
        return answers, np.where(answers == NONE, -np.inf, self.calibrate(odds))

    def _read(self, asked: AskedRelation, pairs: np.ndarray, hidden: np.ndarray | None) -> Reading:
        states, order = [], asked.profile.anchor_first(pairs)[:, 0].argsort()
        penalties, counts = np.zeros(len(pairs)), np.empty((len(pairs), len(END_COLUMNS)))
        for rows in _chunks(order, PAIRS_AT_ONCE):
            without = None if hidden is None else hidden[rows]
            found = gather_pairs(asked.profile, pairs[rows], self.cutoff, without)
            states.append(self.network.states(found))
            counts[rows] = found.features[:, END_COLUMNS]
            if asked.refuted is not None:
                penalties[rows] = asked.refuted.pair_penalties(found)
        degree, times_answer, known, further, like_anchors = counts.T
        # The next anchor like it might have had one, so a few of them rule nothing out.
        expected = further + 1 / (like_anchors + 1)
        has_enough = (known > 0) & (expected < 2 * EVEN_FURTHER)
        ceilings = np.where(has_enough, 3 * np.log(expected / EVEN_FURTHER), np.inf)
        flags = degree == 0, times_answer == 0
        return Reading(torch.cat(states)[order.argsort()], penalties, *flags, ceilings)


def _below_ceilings(log_odds: np.ndarray, head: Reading, tail: Reading) -> np.ndarray:
    """Keeps strong rules from giving an entity a second answer where others have only one.

    The network learns little about that case, because graphs have few such triples. The minimum
    is a smooth one, so that answers keep their order.
    """
    return -np.logaddexp(-3 * log_odds, -3 * np.minimum(head.ceilings, tail.ceilings)) / 3


def _allow_for_ignorance(log_odds: np.ndarray, head: Reading, tail: Reading) -> np.ndarray:
    """Corrects the two cases in which hiding a fact hides more than the fact.

    Hiding an entity's only fact of a relation also hides that it has the relation at all, so every
    such fact would look wrong. Hiding its only fact leaves a stranger, and since a graph has no
    other strangers, every such fact would look right.
    """
    odds = np.exp(log_odds.clip(-60, 60), dtype=float)
    firsts = head.is_first.astype(int) + tail.is_first
    lift = odds * (FIRST_FACT_FACTOR**firsts - 1)
    lifted = odds + LITTLE * lift / (lift + LITTLE)
    return np.log(np.where(head.is_stranger | tail.is_stranger, LITTLE * odds / (odds + 1), lifted))


def gather_pairs(
    profile: RelationProfile, pairs: np.ndarray, cutoff: float, hidden: np.ndarray | None = None
) -> PairEvidence:
    """Describes [P, 2] heads and tails from the profile's anchors, each without its own fact.

    One fact weighs much in a small relation's profile, so there each gets one that lacks it.
    """
    anchors, answers = profile.anchor_first(pairs).T
    is_fact = profile.has_answers(anchors, answers)
    is_apart = is_fact & (profile.num_facts <= MOST_FACTS_MINED_ANEW)
    together = np.flatnonzero(~is_apart)
    parts = [(profile, together[np.lexsort((is_fact[together], anchors[together]))])]
    parts += [(profile.without(pairs[row]), np.array([row])) for row in np.flatnonzero(is_apart)]
    found = [
        each.gather_pairs(
            anchors[rows], answers[rows], cutoff, hidden=None if hidden is None else hidden[rows]
        )
        for each, rows in parts
    ]
    return PairEvidence.join(found).take(np.concatenate([rows for _, rows in parts]).argsort())


def _chunks(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
