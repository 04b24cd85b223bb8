"""A SAZRL model that answers queries (Algorithm 2)."""

import math
from dataclasses import asdict
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from kgzl.data import KnowledgeGraph
from kgzl.evaluation import End
from kgzl.model import Model
from kgzl.sazrl.config import SazrlConfig
from kgzl.sazrl.network import Network
from kgzl.sazrl.query_graphs import Background
from kgzl.training import SavedModel

GRAPHS_AT_ONCE = 128


class Sazrl(Model):
    """Infers a relation's vector from graph structure alone, and scores triples with it."""

    kind = "sazrl"

    def __init__(
        self, graph: KnowledgeGraph, config: SazrlConfig, weights: dict[str, Tensor] | None = None
    ) -> None:
        """Without `weights`, an untrained model, drawn from `config.seed`."""
        self.graph, self.config = graph, config
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(config.seed)
            self.network = Network(len(graph.entities), len(graph.relations), config)
            if weights is None:
                self.network.draw_entities(config)
        if weights is not None:
            self.network.load_state_dict(weights, assign=True)

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        return cls(saved.graph, SazrlConfig(**saved.config), saved.weights)

    def to_saved(self) -> SavedModel:
        return SavedModel(self.kind, asdict(self.config), self.graph, self.network.state_dict())

    def to(self, device: torch.device | str) -> Self:
        self.network.to(device)
        self.__dict__.pop("background", None)  # rebuilt there on first use
        return self

    @property
    def device(self) -> torch.device:
        return self.network.entities.device

    @cached_property
    def background(self) -> Background:
        """With one fixed draw of neighbours, so that a query always gets the same answer."""
        return Background(self.graph, self.config, self.device)

    @torch.no_grad()
    def score_ids(
        self, anchors: Tensor, relation: str, candidates: Tensor | None, missing: End
    ) -> Tensor:
        entities, interaction = self.network.entities, self.network.interaction
        anchors = anchors.to(self.device)
        probe = interaction.tail_probe if missing == "tail" else interaction.head_probe
        probes = probe(entities[anchors], self.relation_vectors(anchors, relation, missing))
        if candidates is None:
            candidates, vectors = torch.arange(len(entities), device=self.device), entities
        else:
            candidates = candidates.to(self.device)
            vectors = entities.index_select(0, candidates)
        scores = interaction.score_all(probes, vectors)
        if self.config.loop_prior:
            scores.masked_fill_(anchors[:, None] == candidates, self._loop_score(relation))
        return scores

    @torch.no_grad()
    def relation_vectors(self, anchors: Tensor, relation: str, missing: End) -> Tensor:
        """[A, entity_dim] z for each anchor's query.

        A new relation is inferred from each query's one pair. A seen one is inferred as it was in
        training, from a batch of its own pairs, and is the same for every anchor.
        """
        network, background = self.network, self.background
        if len(pairs := self.graph.pairs(relation)):
            pairs = pairs[:: math.ceil(len(pairs) / self.config.batch_size)].to(self.device)
            graphs = background.for_pairs(pairs, self.graph.relation_ids[relation])
            return network(graphs).expand(len(anchors), -1)
        if not len(anchors):
            return network.entities[:0]
        parts = anchors.split(GRAPHS_AT_ONCE)
        return torch.cat([network(background.for_anchors(part, missing)) for part in parts])

    def _loop_score(self, relation: str) -> float:
        """The log-odds that a head is among its own tails: for this relation, or for all if new.

        An entity's vector agrees best with itself, so Eq. 8 tends to rank a query's own entity
        first, however rare such facts are.
        """
        loops, queries = self._loop_counts[self.graph.relation_ids.get(relation, -1)].tolist()
        return math.log((loops + 1) / (queries - loops + 1))

    @cached_property
    def _loop_counts(self) -> Tensor:
        """[R + 1, 2] each relation's loops and distinct heads, and then their totals."""
        heads, relations, tails = self.graph.triples.T
        size = len(self.graph.relations)
        loops = relations[heads == tails].bincount(minlength=size)
        queries = ((heads * size + relations).unique() % size).bincount(minlength=size)
        counts = torch.stack([loops, queries], dim=1)
        return torch.cat([counts, counts.sum(0, keepdim=True)])
