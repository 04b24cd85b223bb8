"""Sets each query's answer against its shortlist, and against a sample of all other entities."""

from typing import NamedTuple

import numpy as np

from kgzl.ops.graph_index import NONE, Evidence, Reached, RelationProfile
from kgzl.sazrl_plus.episodes import Episode
from kgzl.sazrl_plus.scorer import SHORTLIST

DRAWS = 8  # among the entities that a query reached, and as many among the rest
LEFT_OUT = -1e4  # the log weight of an entity that is no negative


class Contest(NamedTuple):
    """For Q queries, each with K shortlisted entities and S others, starting with its answer."""

    others: np.ndarray  # [Q, S]
    entity_features: np.ndarray  # [Q, S, entity features]
    reach_features: np.ndarray  # [Q, S, reach features]
    log_weights: np.ndarray  # [Q, K + S] how many entities each one stands for
    target: np.ndarray  # [Q] the answer's column


def draw_contest(
    episode: Episode, profile: RelationProfile, evidence: Evidence, reached: Reached
) -> Contest:
    copy, relation, anchors, answers, seed = episode
    random, size = np.random.default_rng(seed), len(anchors)
    # Row 0 of `reach` stands for every entity that was not reached.
    reach = np.concatenate([np.zeros((1, reached.features.shape[1]), np.float32), reached.features])
    row_of = np.zeros((size, copy.index.num_entities), np.int32)
    row_of[reached.query, reached.entity] = np.arange(1, len(reach))

    counts = np.bincount(reached.query, minlength=size)[:, None]
    places = counts.cumsum()[:, None] - counts + random.random((size, DRAWS)) * counts
    near = np.append(reached.entity, 0)[places.astype(int)]
    drawn = copy.total_chances[:-1].searchsorted(random.random((size, DRAWS)))
    others = np.column_stack([answers, near, copy.entities[drawn]])
    rows = np.take_along_axis(row_of, others, axis=1)
    is_far = rows[:, -DRAWS:] == 0
    near_weights, far_weights = counts.repeat(DRAWS, axis=1), is_far / copy.chances[drawn]
    weights = np.column_stack([np.ones(size), near_weights / DRAWS, far_weights / DRAWS])
    is_shortlisted = (others[:, :, None] == evidence.shortlist[:, None]).any(axis=2)
    weights = np.column_stack([evidence.shortlist != NONE, weights * ~is_shortlisted])

    everyone = np.column_stack([evidence.shortlist.clip(min=0), others])
    weights[copy.source.index.has_links(anchors[:, None], relation, everyone)] = 0
    is_answer = evidence.shortlist == answers[:, None]
    target = np.where(is_shortlisted[:, 0], is_answer.argmax(axis=1), SHORTLIST)
    weights[np.arange(size), target] = 1
    log_weights = np.log(weights, where=weights > 0, out=np.full_like(weights, LEFT_OUT))
    described = profile.describe_entities(others)
    return Contest(others, described, reach[rows], log_weights.astype(np.float32), target)
