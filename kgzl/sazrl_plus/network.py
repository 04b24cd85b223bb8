"""The weights of sazrl-plus: SAZRL's relation encoder, and small layers over the evidence."""

from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, softplus

from kgzl.sazrl.network import RelationEncoder
from kgzl.sazrl.query_graphs import Background
from kgzl.sazrl.structural import evenly_spaced
from kgzl.sazrl_plus.config import SazrlPlusConfig
from kgzl.sazrl_plus.context import (
    ENTITY_FEATURES,
    NAME_FEATURES,
    ROLE_FEATURES,
    SUMMARY_FEATURES,
    Context,
)
from kgzl.sazrl_plus.evidence import PAIR_FEATURES, Evidence, describe_pairs

ENCODED_EXAMPLES = 16  # the most that join the query graph
PAIRS_AT_ONCE = {"cpu": 4096, "cuda": 2**20}  # a CPU is fastest while they fit in its cache


class Entities(NamedTuple):
    ids: Tensor  # [C]
    degrees: Tensor  # [C]
    states: Tensor  # [C, D]
    priors: Tensor  # [C] the score without an anchor
    by_name: Tensor  # [C] what the relation's name adds to it


class Queries(NamedTuple):
    ids: Tensor  # [A] the anchors
    degrees: Tensor  # [A]
    probe: Tensor  # [A, D] meets every candidate's state
    scale: Tensor  # [A, D] and `shift` bring the query into the layer for joined pairs
    shift: Tensor
    strengths: Tensor  # [A, roles] how much a link of each role says for the asked relation
    by_name: Tensor  # [roles] what the relation's name adds for each such link


class Scores(NamedTuple):
    """Apart, so that training the second leaves the first as it would be without names."""

    structure: Tensor
    by_name: Tensor


class Network(nn.Module):
    """score(a, c) = prior(c) + probe(a) . state(c) + joined(a, c), the last if a walk joins them.

    A graph has only as many tasks to learn from as relations, so the network is small, and it
    starts as a sum of the evidence with plausible weights.
    """

    def __init__(self, num_relations: int, config: SazrlPlusConfig) -> None:
        super().__init__()
        dim = config.scorer_dim
        self.encoder = RelationEncoder(num_relations, config, dim)
        self.entity = _two_layers(ENTITY_FEATURES + SUMMARY_FEATURES, dim, dim)
        self.role = nn.Linear(ROLE_FEATURES, dim)
        self.query = _two_layers(2 * dim + SUMMARY_FEATURES, 2 * dim, 4 * dim)
        self.pair = nn.Linear(PAIR_FEATURES, dim, bias=False)
        self.joined = nn.Linear(dim, 1)

        self.entity_weights = nn.Parameter(torch.zeros(ENTITY_FEATURES))
        self.role_weights = nn.Parameter(torch.zeros(ROLE_FEATURES))
        self.pair_weights = nn.Parameter(torch.full((PAIR_FEATURES,), 0.4))
        self.name_weights = nn.Parameter(torch.zeros(3 * NAME_FEATURES))
        with torch.no_grad():
            self.entity_weights[[0, 6, 11]] = torch.tensor([1.0, 4.0, 1.0])
            self.role_weights[:2] = 3.0
            self.pair_weights[-4:] = torch.tensor([6.0, 0.0, 0.0, 1.0])

    def infer_relation(self, context: Context, background: Background, anchors: Tensor) -> Tensor:
        """[A, D] z: from the examples' query graph or, without any, from each anchor's own."""
        scene = context.scene
        if not len(scene.pairs):
            return self.encoder(background.for_anchors(anchors, scene.relation, scene.missing))
        return self.encode_pairs(background, scene.relation, scene.pairs).expand(len(anchors), -1)

    def encode_pairs(self, background: Background, relation: int, pairs: Tensor) -> Tensor:
        return self.encoder(background.for_pairs(evenly_spaced(pairs, ENCODED_EXAMPLES), relation))

    def read_entities(self, context: Context, ids: Tensor) -> Entities:
        features, named = context.describe(ids)
        first, second = cast(tuple[nn.Linear, nn.Linear], (self.entity[0], self.entity[2]))
        # All entities have the same summary, so its part of the first layer is only a bias.
        own, shared = first.weight.split([ENTITY_FEATURES, SUMMARY_FEATURES], dim=1)
        states = second(linear(features, own, first.bias + shared @ context.summary).relu_())
        priors, weights = features @ self.entity_weights, self._name_weights(context)
        by_name = torch.zeros_like(priors) if named is None else named @ weights[0]
        return Entities(ids, context.scene.degrees[ids].float(), states, priors, by_name)

    def read_queries(self, context: Context, anchors: Entities, z: Tensor) -> Queries:
        inputs = torch.cat([anchors.states, z, context.summary.expand(len(z), -1)], dim=1)
        probe, scale, shift, taste = self.query(inputs).chunk(4, dim=1)
        roles, names = context.roles, context.names
        # Bounded, so that nothing learned outweighs a link that joins the examples.
        learned = 2 * torch.tanh(taste @ self.role(roles).relu().T / 2)
        strengths = softplus(learned + roles @ self.role_weights)
        by_name = roles.new_zeros(len(roles))
        if names is not None:
            along, against = self._name_weights(context)[1:] @ names.square().T
            by_name = along + against.view(-1, 2).flip(1).flatten()
        return Queries(
            anchors.ids, anchors.degrees, 0.3 * probe, 1 + scale, shift, strengths, by_name
        )

    def score_joined(
        self,
        context: Context,
        queries: Queries,
        candidates: Entities,
        evidence: Evidence,
        keep: Tensor | None = None,
    ) -> Scores:
        """[E] joined(a, c). `keep` is [A, D] a dropout mask, one row for all of a query's pairs."""
        anchor, candidate, walks, link_pair, link_role = evidence
        zeros = walks.new_zeros(len(walks))
        places = anchor[link_pair] * len(context.roles) + link_role
        linked = zeros.index_add(0, link_pair, queries.strengths.flatten().index_select(0, places))
        by_name = zeros.index_add(0, link_pair, queries.by_name.index_select(0, link_role))
        anchor_degrees, degrees = queries.degrees, candidates.degrees

        def score(anchor: Tensor, candidate: Tensor, walks: Tensor, linked: Tensor) -> Tensor:
            ends = anchor_degrees.index_select(0, anchor), degrees.index_select(0, candidate)
            features = describe_pairs(context, walks, linked, *ends)
            scale, shift = (own.index_select(0, anchor) for own in (queries.scale, queries.shift))
            hidden = shift.addcmul_(candidates.states.index_select(0, candidate), scale)
            hidden = hidden.addmm_(features.T, self.pair.weight.T).relu_()
            if keep is not None:
                hidden = hidden * keep.index_select(0, anchor)
            return self.joined(hidden).flatten() + self.pair_weights @ features

        size = PAIRS_AT_ONCE[walks.device.type]
        blocks = (own.split(size) for own in (anchor, candidate, walks, linked))
        return Scores(torch.cat(list(map(score, *blocks))), by_name)

    def forward(
        self,
        context: Context,
        queries: Queries,
        candidates: Entities,
        evidence: Evidence,
        keep: Tensor | None = None,
    ) -> Scores:
        """[A, C] each."""
        joined = self.score_joined(context, queries, candidates, evidence, keep)
        cells = evidence.anchor * len(candidates.ids) + evidence.candidate
        structure = torch.addmm(candidates.priors, queries.probe, candidates.states.T)
        by_name = candidates.by_name.expand_as(structure)
        structure.view(-1).index_add_(0, cells, joined.structure)
        if context.names is not None:
            by_name = by_name.flatten().index_add(0, cells, joined.by_name).view_as(structure)
        return Scores(structure, by_name)

    def _name_weights(self, context: Context) -> Tensor:
        """[3, NAME_FEATURES] for an answer's roles, and for links either way.

        Examples say more than a name, so its weight falls as they come.
        """
        return self.name_weights.view(3, -1) * 5 / (1 + len(context.scene.pairs))


def _two_layers(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))
