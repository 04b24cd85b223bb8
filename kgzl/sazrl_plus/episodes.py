"""Training tasks that look like the test: a seen relation, with all or most of its facts hidden."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from kgzl.evaluation import End
from kgzl.evaluation.scorer import anchor_first
from kgzl.ops.random_walks import Arrivals
from kgzl.sazrl_plus.census import Census
from kgzl.sazrl_plus.scene import Scene

TAIL_SHARE = 0.7
ZERO_SHOT_SHARE, FEW_SHOT_SHARE = 0.45, 0.4  # the other episodes show all but their queries
FEW = 16
ANSWERS_PER_QUERY = 8
RIVALS_PER_ROUTE, RIVALS_BY_DEGREE = 60, 150


class Episode(NamedTuple):
    relation: int
    missing: End
    shown: int  # how many of its pairs are examples
    seed: int


def draw_episodes(
    census: Census, count: int, queries: int, random: torch.Generator
) -> list[Episode]:
    """Relations are drawn by the root of their size: evenly, the smallest are learned by heart."""
    sizes = [len(pairs) for pairs in census.pairs]
    relations = torch.tensor(sizes).sqrt().multinomial(count, replacement=True, generator=random)
    draws = torch.rand(count, 3, generator=random)
    seeds = torch.randint(2**62, (count,), generator=random)
    episodes = []
    for relation, (end, kind, few), seed in zip(
        relations.tolist(), draws.tolist(), seeds.tolist(), strict=True
    ):
        most = max(sizes[relation] - queries, sizes[relation] // 2)
        shown = most if kind >= ZERO_SHOT_SHARE + FEW_SHOT_SHARE else min(most, int(FEW**few))
        missing: End = "tail" if end < TAIL_SHARE else "head"
        episodes.append(Episode(relation, missing, shown * (kind >= ZERO_SHOT_SHARE), seed))
    return episodes


def choose_queries(scene: Scene, hidden: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """[A] sorted anchors, and [Q, 2] (anchor, answer) pairs of theirs from the shuffled `hidden`.

    An entity left without links would give itself away, since a real graph has none like it.
    """
    usable = anchor_first(hidden[(scene.degrees[hidden] > 0).all(dim=1)], scene.missing)
    anchors = usable[:count, 0].unique()
    return anchors, usable[torch.isin(usable[:, 0], anchors)][: count * ANSWERS_PER_QUERY]


def choose_rivals(
    scene: Scene, arrivals: Arrivals, answers: Tensor, random: torch.Generator
) -> tuple[Tensor, Tensor]:
    """[C] sorted candidates, and the log of how many entities each stands for.

    Entities that the walks favour are nearly certain to be among them, and so are the answers.
    """
    popularity = scene.degrees**0.75
    chances = popularity * (RIVALS_BY_DEGREE / popularity.sum())
    chances.index_add_(0, arrivals.entity, arrivals.probability, alpha=RIVALS_PER_ROUTE)
    if count := len(scene.examples):
        shares = chances.new_full((count,), RIVALS_PER_ROUTE / count)
        chances.index_add_(0, scene.examples[:, 1], shares)
    chances.clamp_(max=1)[answers] = 1
    luck = torch.rand(len(chances), generator=random).to(chances.device)
    candidates = (luck < chances).nonzero().flatten()
    return candidates, -chances[candidates].log()


def log_hardness(scene: Scene, candidates: Tensor, answers: Tensor) -> Tensor:
    """[C] from 0, for a candidate whose roles are as typical of `answers` as their own, to -4.6."""
    census = scene.census
    typical = census.shares(answers, scene.relation) / census.players
    profiles = census.profiles(torch.cat([candidates, answers]), scene.relation)
    total, count = profiles.total(typical, torch.ones_like(typical))
    fits, usual = (total / count.clamp(min=1)).split([len(candidates), len(answers)])
    return (2 * (fits + 1e-12) / (usual.median() + 1e-12)).log().clamp(math.log(0.01), 0)
