"""The weights of sazrl-plus. None of them belongs to an entity, a relation or a graph."""

from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear, softplus

from kgzl.ops.graph_index import Evidence, sums_over_hits
from kgzl.sazrl_plus import features
from kgzl.sazrl_plus.features import column

NAME_FEATURES = 18
LARGEST_LOG_WEIGHT = 12.0
HIT_FACTORS = 1.0, 3.0, 10.0, 3.0
SHRINK = 0.4  # brings the logs of features to about 1

FIRED_RULES = column(features.ANCHOR, "fired_rules")
ENTITY_COLUMNS = slice(len(features.ENTITY))
REACH_COLUMNS = slice(len(features.ENTITY), len(features.ENTITY) + len(features.REACH))


class Scores(NamedTuple):
    shortlist: Tensor  # [Q, K]
    reach_weights: Tensor  # [Q, reach features] for the rough scores of other entities


class Drawable(nn.Module):
    @classmethod
    def drawn(cls, *arguments: Any, seed: int) -> Self:
        """Returns untrained weights, without using up any of torch's own random numbers."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return cls(*arguments)


class Scaling(nn.Module):
    """Brings an array of raw features to the network's device, as log(1 + scale × value)."""

    scales: Tensor

    def __init__(self, table: features.Features) -> None:
        super().__init__()
        scales = torch.tensor([feature.scale for feature in table.values()])
        self.register_buffer("scales", scales, persistent=False)

    def forward(self, raw: np.ndarray) -> Tensor:
        return self.logs(raw).mul_(SHRINK)

    def logs(self, raw: np.ndarray) -> Tensor:
        """Leaves out the factor SHRINK, which a layer can apply to its few weights instead."""
        values = torch.from_numpy(raw).to(self.scales.device)
        return torch.addcmul(self.scales.new_ones(()), values, self.scales).log_()


class RuleWeights(nn.Module):
    """Gives each rule r weights exp(u_r), from its own features and the query's.

    For the hits h on a candidate, the pooled rules are log(1 + Σ_r exp(u_r) f(h_r)), where a
    quarter of the channels each takes one f of `hit_values`. With large weights that acts as a
    maximum, and with small ones as a sum.
    """

    factors: Tensor

    def __init__(self, dim: int, channels: int) -> None:
        super().__init__()
        self.scale = Scaling(features.RULE)
        self.rule = nn.Linear(len(features.RULE), dim, bias=False)
        self.bias_for = nn.Linear(dim, dim)
        self.log_weights = nn.Linear(dim, channels)
        factors = torch.tensor(HIT_FACTORS).repeat_interleave(channels // 4)
        self.register_buffer("factors", factors, persistent=False)

    def forward(self, rules: np.ndarray, bias: Tensor) -> Tensor:
        """Takes [..., rule features] and their queries' `bias_for`. Returns [..., channels]."""
        # The rules are many, so every constant is folded into the layers' weights.
        first, second = self.rule.weight, self.log_weights
        states = linear(self.scale.logs(rules), SHRINK * first).add_(bias - 0.7 * first.sum(1))
        log_weights = linear(states.relu_(), 2 * second.weight, 2 * second.bias)
        return log_weights.clamp_(max=LARGEST_LOG_WEIGHT).exp_()

    @staticmethod
    def hit_values(root: Tensor, way_back: Tensor) -> list[Tensor]:
        """Returns each f(h), without its factor."""
        return [root.sign(), root, root * root, way_back]

    def pool(self, sums: Tensor) -> Tensor:
        """Takes [..., channels] the sums of weights times `hit_values`, and returns their logs."""
        return SHRINK * torch.addcmul(sums.new_ones(()), sums, self.factors).log()


class Network(Drawable):
    """Gives every entity a rough score, and corrects those on the shortlist.

    rough(c) = prior(c's features, the relation's) + w(query) · reach(c)
    score(c) = rough(c) + correction(c's features, its pooled rules, the query's)
    """

    def __init__(self, dim: int) -> None:
        super().__init__()
        half, third, quarter = (max(1, dim // parts) for parts in (2, 3, 4))
        channels = 4 * max(1, dim // 12)
        self.scale_relation, self.scale_anchor = map(Scaling, (features.RELATION, features.ANCHOR))
        self.scale_entity, self.scale_reach = map(Scaling, (features.ENTITY, features.REACH))
        self.scale_candidate = Scaling(features.CANDIDATE)

        self.entity = nn.Linear(len(features.ENTITY), quarter, bias=False)
        self.relation = nn.Linear(len(features.RELATION), quarter)
        self.prior = nn.Linear(quarter, 1, bias=False)
        self.query = nn.Linear(len(features.RELATION) + len(features.ANCHOR), third)
        self.reach_weights = nn.Linear(third, len(features.REACH))

        self.rules = RuleWeights(third, channels)
        self.candidate = nn.Linear(len(features.CANDIDATE) + channels, dim, bias=False)
        self.query_to_candidate = nn.Linear(third, dim)
        self.hidden = nn.Linear(dim, half)
        self.correction = nn.Linear(half, 1, bias=False)
        self.pooled_weights = nn.Linear(channels, 1, bias=False)
        self.name_weights = nn.Parameter(torch.zeros(NAME_FEATURES))

    def forward(self, evidence: Evidence) -> Scores:
        relation = self.scale_relation(evidence.relation)
        query = torch.cat([relation, self.scale_anchor(evidence.anchor)], dim=1)
        query = self.query(query - 1).relu()
        candidates = self.scale_candidate(evidence.candidates)
        pooled = self._pool_rules(evidence, query)

        inputs = torch.cat([candidates, pooled], dim=2).sub_(0.5)
        first = self.candidate(inputs).add_(self.query_to_candidate(query)[:, None]).relu_()
        second = self.hidden(first).relu_()
        correction = (self.correction(second) + self.pooled_weights(pooled)).squeeze(2)

        reach_weights = softplus(self.reach_weights(query) - 1)
        reach = (candidates[..., REACH_COLUMNS] @ reach_weights[..., None]).squeeze(2)
        priors = self.prior(self._states(relation, candidates[..., ENTITY_COLUMNS])).squeeze(2)
        return Scores(priors + reach + correction, reach_weights)

    def entity_states(self, relation: np.ndarray, entities: np.ndarray) -> Tensor:
        """Takes [Q, ·] relation and [Q, C, ·] entity features, and returns [Q, C, dim / 4]."""
        return self._states(self.scale_relation(relation), self.scale_entity(entities))

    def priors(self, relation: np.ndarray, entities: np.ndarray) -> Tensor:
        """Returns the [Q, C] part of the rough scores that needs no anchor."""
        return self.prior(self.entity_states(relation, entities)).squeeze(2)

    def _states(self, relation: Tensor, entities: Tensor) -> Tensor:
        return self.entity(entities - 0.7).add_(self.relation(relation - 1)[:, None]).relu_()

    def _pool_rules(self, evidence: Evidence, query: Tensor) -> Tensor:
        """Returns [Q, K, channels]."""
        fired = int(evidence.anchor[:, FIRED_RULES].max(initial=1))
        weights = self.rules(evidence.rules[:, :fired], self.rules.bias_for(query)[:, None])
        if weights.is_cpu and not weights.requires_grad:  # the same sums, but sparse
            return self.rules.pool(torch.from_numpy(sums_over_hits(weights.numpy(), evidence.hits)))
        hits = torch.from_numpy(evidence.hits[:, :fired]).to(weights.device).unbind(2)
        terms = zip(weights.chunk(4, dim=2), RuleWeights.hit_values(*hits), strict=True)
        return self.rules.pool(torch.cat([values.mT @ part for part, values in terms], dim=2))
