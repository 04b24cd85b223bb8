"""A SAZRL model that answers queries (Algorithm 2)."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor

from kgzl.data import KnowledgeGraph
from kgzl.evaluation import End
from kgzl.sazrl.config import SazrlConfig
from kgzl.sazrl.network import Network
from kgzl.sazrl.priors import LoopPrior, RolePrior
from kgzl.sazrl.structural import QueryGraphModel, evenly_spaced
from kgzl.storage import SavedModel

GRAPHS_AT_ONCE = 128


class Sazrl(QueryGraphModel):
    """Infers a relation's vector from graph structure alone, and scores triples with it."""

    kind = "sazrl"
    config: SazrlConfig
    network: Network

    def __init__(
        self, graph: KnowledgeGraph, config: SazrlConfig, weights: dict[str, Tensor] | None = None
    ) -> None:
        """Without `weights`, an untrained model, drawn from `config.seed`."""
        self.graph, self.config, self.relation_names = graph, config, {}
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(config.seed)
            self.network = Network(len(graph.entities), len(graph.relations), config)
            if weights is None:
                self.network.draw_entities(config)
        if weights is not None:
            self.network.load_state_dict(weights, assign=True)

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        model = cls(saved.graph, SazrlConfig(**saved.config), saved.weights)
        model._take_saved_names(saved)
        return model

    @torch.no_grad()
    def score_ids(
        self, anchors: Tensor, relation: str, candidates: Tensor | None, missing: End
    ) -> Tensor:
        entities, interaction = self.network.entities, self.network.interaction
        anchors = anchors.to(self.device)
        probe = interaction.tail_probe if missing == "tail" else interaction.head_probe
        probes = probe(entities[anchors], self.infer_relation(anchors, relation, missing))
        if candidates is None:
            candidates, vectors = torch.arange(len(entities), device=self.device), entities
        else:
            candidates = candidates.to(self.device)
            vectors = entities.index_select(0, candidates)
        scores = interaction.score_all(probes, vectors)
        seen = self.graph.relation_ids.get(relation)
        if self.config.loop_prior:
            scores.masked_fill_(anchors[:, None] == candidates, self.cached(_loop_prior)(seen))
        if self.config.role_prior and seen is not None:
            scores += self.cached(_role_prior)(seen, missing).to(self.device)[candidates]
        return scores

    @torch.no_grad()
    def infer_relation(self, anchors: Tensor, relation: str, missing: End) -> Tensor:
        """[A, entity_dim] z for each anchor's query.

        A new relation is inferred from each query's one pair. A seen one is inferred as it was in
        training, from a batch of its own pairs, and is the same for every anchor.
        """
        network, background = self.network, self.background
        if len(pairs := self.graph.pairs(relation)):
            pairs = evenly_spaced(pairs, self.config.batch_size).to(self.device)
            graphs = background.for_pairs(pairs, self.graph.relation_ids[relation])
            return network(graphs).expand(len(anchors), -1)
        if not len(anchors):
            return network.entities[:0]
        parts, new = anchors.split(GRAPHS_AT_ONCE), background.new_relation
        return torch.cat([network(background.for_anchors(part, new, missing)) for part in parts])

    def entity_vectors(self) -> Tensor:
        return self.network.entities.cpu().clone()

    def encode_relations(self, relations: Sequence[str]) -> Tensor:
        """z, from each relation's own triples."""
        anyone = torch.zeros(1, dtype=torch.int64)
        return torch.cat([self.infer_relation(anyone, own, "tail") for own in relations])


def _loop_prior(model: Sazrl) -> LoopPrior:
    return LoopPrior(model.graph)


def _role_prior(model: Sazrl) -> RolePrior:
    return RolePrior(model.graph)
