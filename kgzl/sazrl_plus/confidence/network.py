"""The weights that turn the evidence from both ends of a triple into its log odds."""

import torch
from torch import Tensor, nn

from kgzl.ops.graph_index import PairEvidence
from kgzl.sazrl_plus import features
from kgzl.sazrl_plus.network import Drawable, RuleWeights, Scaling

QUERY_DIM, FIRST_DIM, STATE_DIM, CHANNELS = 32, 128, 64, 32
ANCHOR_COLUMNS = slice(len(features.ANCHOR))
SPREAD = 3.0  # log odds range over some 20 units, which small starting weights are slow to reach


class ConfidenceNetwork(Drawable):
    """Reads a triple once with the head as anchor and once with the tail, with the same weights.

        state(end) = MLP(relation, anchor, candidate and contest features, pooled rules)
        log odds   = mean of w · state over both ends + MLP(their sum, their maximum)

    The first term needs only one end, so it can screen candidates before the other is searched.
    """

    def __init__(self) -> None:
        super().__init__()
        self.scale_relation, self.scale_pair = map(Scaling, (features.RELATION, features.JUDGED))
        self.query = nn.Linear(len(features.RELATION) + len(features.ANCHOR), QUERY_DIM)
        self.rules = RuleWeights(QUERY_DIM, CHANNELS)
        self.first = nn.Linear(len(features.JUDGED) + CHANNELS + QUERY_DIM, FIRST_DIM)
        self.second = nn.Linear(FIRST_DIM, STATE_DIM)
        self.one_end = nn.Linear(STATE_DIM, 1)
        self.joint = nn.Linear(2 * STATE_DIM, STATE_DIM)
        self.correction = nn.Linear(STATE_DIM, 1)

    def forward(self, from_head: Tensor, from_tail: Tensor) -> Tensor:
        """Takes the [P, STATE_DIM] states of both ends, and returns [P] log odds."""
        both = torch.cat([from_head + from_tail, from_head.maximum(from_tail)], dim=1)
        correction = SPREAD * self.correction(self.joint(both).relu_()).squeeze(1)
        return self.rough(both[:, :STATE_DIM] / 2) + correction

    def rough(self, states: Tensor) -> Tensor:
        """Returns [P] log odds from the states of one end."""
        return SPREAD * (self.one_end(states).squeeze(1) - 2)

    def states(self, evidence: PairEvidence) -> Tensor:
        described = self.scale_pair(evidence.features)
        query = torch.cat([self.scale_relation(evidence.relation), described[:, ANCHOR_COLUMNS]], 1)
        query = self.query(query - 1).relu()
        inputs = torch.cat([described, self._pool_rules(evidence, query), query], dim=1).sub_(0.5)
        return self.second(self.first(inputs).relu_()).relu_()

    def _pool_rules(self, evidence: PairEvidence, query: Tensor) -> Tensor:
        """Returns [P, CHANNELS], pooled as the scorer's network pools them."""
        pair, hits = (torch.from_numpy(x).to(query.device) for x in (evidence.pair, evidence.hits))
        weights = self.rules(evidence.rules, self.rules.bias_for(query).index_select(0, pair))
        values = torch.stack(RuleWeights.hit_values(*hits.unbind(1)), dim=1)
        terms = (weights.view(len(pair), 4, CHANNELS // 4) * values[:, :, None]).flatten(1)
        return self.rules.pool(terms.new_zeros(len(query), CHANNELS).index_add_(0, pair, terms))
