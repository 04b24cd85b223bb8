"""Facts and other triples of one relation, from which a confidence is learned.

Nearly all triples are hopeless, so the likely ones are drawn far more often. Each triple carries an
offset, the log of how much likelier it was to be drawn as a fact than it would be otherwise. Adding
that to its log odds in the loss undoes the bias (noise-contrastive estimation).
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from kgzl.ops.graph_index import NONE, GraphIndex, PairEvidence, RelationProfile
from kgzl.sazrl_plus import features
from kgzl.sazrl_plus.confidence.judge import gather_pairs
from kgzl.sazrl_plus.config import SazrlPlusConfig
from kgzl.sazrl_plus.features import column

FACTS, ANCHORS, DRAWS_PER_ANCHOR = 64, 16, 3  # in a sample; the last two for each direction
BY_RANK, MOST_RANKS = 0.7, 2048  # the share of answers drawn by their rank, evenly on a log scale
# The shares of the entities that are drawn as the end of a fact, by their fit, and as a stranger.
BY_FACT, BY_FIT, AS_STRANGER = 0.6, 0.35, 0.05
POOL, LEAST_FIT = 8192, 0.01
# An entity whose only link is hidden is a stranger. A graph has no other triples with one, so a
# tenth of a stranger is drawn against such facts. They then get low odds only where the relation's
# other facts seldom end in strangers.
STRANGER_WEIGHT = 0.1

ENTITY_FIT = column(features.ENTITY, "best_fit")
DEGREE, FIT, TIMES_ANSWER, STRONGER, TIED, CHANCE = (
    column(features.JUDGED, name)
    for name in ("degree", "best_fit", "times_answer", "stronger", "tied", "chance")
)


class Sample(NamedTuple):
    from_head: PairEvidence
    from_tail: PairEvidence
    is_fact: np.ndarray  # [P]
    offsets: np.ndarray  # [P]

    @classmethod
    def join(cls, samples: "list[Self]") -> Self:
        from_head, from_tail, *arrays = zip(*samples, strict=True)
        ends = map(PairEvidence.join, (from_head, from_tail))
        return cls(*ends, *map(np.concatenate, arrays))  # type: ignore[arg-type]


class Population:
    """All triples of a graph. Its index has two more entities, a stranger for each end."""

    def __init__(self, facts: np.ndarray, num_entities: int, num_relations: int) -> None:
        self.index = GraphIndex(facts, num_entities + 2, num_relations)
        self.entities = np.flatnonzero(np.bincount(facts[:, ::2].ravel()))
        in_order = facts[facts[:, 1].argsort(kind="stable"), ::2]
        self.pairs = np.split(in_order, self.index.sizes.cumsum()[:-1])


class EndSampler:
    """Draws entities for one end of a relation, which are the answers of `profile`."""

    def __init__(self, population: Population, profile: RelationProfile, random: Generator) -> None:
        entities, asks_head = population.entities, profile.relation % 2
        self._ends = population.pairs[profile.relation // 2][:, 1 - asks_head]
        self._pool = random.choice(entities, POOL) if len(entities) > POOL else entities
        fits = profile.describe_entities(self._pool)[:, ENTITY_FIT] + LEAST_FIT
        self._running_fits, self._total_fit = fits.cumsum(dtype=float), fits.mean() * len(entities)
        self._stranger, self._random = population.index.num_entities - 1 - asks_head, random

    def draw(self, count: int) -> np.ndarray:
        """Returns [count] entities, or NONE for the end of a fact if there is no fact."""
        way, place = self._random.random((2, count))
        by_fit = self._pool[self._running_fits.searchsorted(place * self._running_fits[-1])]
        by_fact = np.append(self._ends, NONE)[(place * len(self._ends)).astype(int)]
        return np.select([way < BY_FACT, way < 1 - AS_STRANGER], [by_fact, by_fit], self._stranger)

    def chances(self, described: np.ndarray) -> np.ndarray:
        """Returns [P] the chance that one draw is the answer of each pair."""
        by_fact = BY_FACT * described[:, TIMES_ANSWER] / max(1, len(self._ends))
        by_fit = BY_FIT * (described[:, FIT] + LEAST_FIT) / self._total_fit
        return np.where(described[:, DEGREE], by_fact + by_fit, AS_STRANGER / STRANGER_WEIGHT)


def draw_sample(
    population: Population, relation: int, seed: int, config: SazrlPlusConfig
) -> Sample:
    random, index, facts = np.random.default_rng(seed), population.index, population.pairs[relation]
    profiles = [index.profile(2 * relation + back, config.num_rules) for back in (0, 1)]
    tails, heads = (EndSampler(population, profile, random) for profile in profiles)
    num_facts = min(FACTS, len(facts))
    num_anchors = max(2, round(ANCHORS * (num_facts / FACTS) ** 0.5))

    def draw_pairs(
        profile: RelationProfile, anchors: EndSampler, answers: EndSampler
    ) -> np.ndarray:
        given = anchors.draw(num_anchors).repeat(DRAWS_PER_ANCHOR)
        drawn = answers.draw(len(given))
        rows = np.flatnonzero((random.random(len(given)) < BY_RANK) & (given != NONE))
        ranks = ((MOST_RANKS + 1) ** random.random(len(rows))).astype(int) - 1
        drawn[rows] = profile.gather_pairs(given[rows], ranks, config.cutoff, by_rank=True).answers
        return np.column_stack([given, drawn])[(given != NONE) & (drawn != NONE)]

    forward, backward = draw_pairs(profiles[0], heads, tails), draw_pairs(profiles[1], tails, heads)
    others = np.concatenate([forward, backward[:, ::-1]])
    others = others[~index.has_links(others[:, 0], 2 * relation, others[:, 1])]
    pairs = np.concatenate([random.choice(facts, num_facts, replace=False), others])
    is_fact = np.arange(len(pairs)) < num_facts
    from_head, from_tail = (gather_pairs(x, pairs, config.cutoff) for x in profiles)

    head_chances, tail_chances = (
        heads.chances(from_tail.features),
        tails.chances(from_head.features),
    )
    chances = head_chances * _as_answer(from_head.features, tail_chances)
    chances += tail_chances * _as_answer(from_tail.features, head_chances)
    share_of_facts = num_facts / len(facts) if len(facts) else 1
    offsets = np.log(share_of_facts / (num_anchors * DRAWS_PER_ANCHOR * chances))
    return Sample(from_head, from_tail, is_fact, offsets.astype(np.float32))


def _as_answer(described: np.ndarray, as_end: np.ndarray) -> np.ndarray:
    """Returns [P] the chance that each pair's answer is drawn, once its anchor is."""
    first, count = described[:, STRONGER], described[:, TIED] + 1
    lower, upper = (
        np.log1p(rank.clip(max=MOST_RANKS), dtype=float) for rank in (first, first + count)
    )
    by_rank = (described[:, CHANCE] > 0) * (upper - lower) / np.log1p(MOST_RANKS) / count
    return BY_RANK * by_rank + (1 - BY_RANK) * as_end
