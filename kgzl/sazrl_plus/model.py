"""A sazrl-plus model that answers queries, with or without examples."""

import copy
import dataclasses
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Self
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from kgzl.data import KnowledgeGraph
from kgzl.evaluation import End
from kgzl.prediction import Explanation, Resemblance
from kgzl.sazrl.structural import StructuralModel
from kgzl.sazrl_plus.census import Census
from kgzl.sazrl_plus.config import SazrlPlusConfig
from kgzl.sazrl_plus.context import Context
from kgzl.sazrl_plus.evidence import Evidence, gather
from kgzl.sazrl_plus.explanation import explain, resemble
from kgzl.sazrl_plus.names import NameReader, likeness
from kgzl.sazrl_plus.network import Entities, Network, Queries
from kgzl.sazrl_plus.scene import Scene
from kgzl.training import SavedModel

ANCHORS_AT_ONCE, ENTITIES_AT_ONCE, EXPLAINED_AT_ONCE = 32, 8192, 16
STATES_KEPT = 2**20  # entities times relations, at about 200 bytes each
NAMES = "names."  # before the text encoder's weights in a saved model


class SazrlPlus(StructuralModel):
    """Scores a pair by the paths between its ends, weighed for the relation that is asked."""

    kind = "sazrl-plus"
    takes_examples = True
    valid_queries = 2000
    config: SazrlPlusConfig
    network: Network

    def __init__(
        self, graph: KnowledgeGraph, config: SazrlPlusConfig, names: NameReader | None = None
    ) -> None:
        """An untrained model, drawn from `config.seed`."""
        self.graph, self.config, self.names, self.relation_names = graph, config, names, {}
        self._examples: Mapping[str, Tensor] = {}
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(config.seed)
            self.network = Network(len(graph.relations), config)

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        config, own = SazrlPlusConfig(**saved.config), dict(saved.weights)
        encoder = {key[len(NAMES) :]: own.pop(key) for key in list(own) if key.startswith(NAMES)}
        names = NameReader.from_saved(saved.text, encoder) if config.use_names else None
        model = cls(saved.graph, config, names)
        model.network.load_state_dict(own, assign=True)
        model._take_saved_names(saved)
        return model

    def to_saved(self) -> SavedModel:
        saved = super().to_saved()
        if self.names is None:
            return saved
        text, encoder = self.names.to_saved()
        weights = saved.weights | {NAMES + key: value for key, value in encoder.items()}
        return dataclasses.replace(saved, weights=weights, text=saved.text | text)

    def to(self, device: torch.device | str) -> Self:
        if self.names is not None:
            self.names.encoder.to(device)
        return super().to(device)

    @property
    def census(self) -> Census:
        return self.cached(_census)

    def with_examples(self, relation: str, pairs: Tensor) -> Self:
        self.cached(_recent)  # made now, so that the copy shares it
        informed = copy.copy(self)
        # Sorted, so that neither the examples' order nor their repeats change a score.
        known = torch.cat([self.known_pairs(relation), pairs.cpu()]).unique(dim=0)
        if len(known) > len(self.known_pairs(relation)):
            informed._examples = {**self._examples, relation: known}
        return informed

    def known_pairs(self, relation: str) -> Tensor:
        return self._examples.get(relation, self.graph.pairs(relation))

    @torch.no_grad()
    def score_ids(
        self, anchors: Tensor, relation: str, candidates: Tensor | None, missing: End
    ) -> Tensor:
        context, columns = self._context(relation, missing), None
        if candidates is None:
            entities = self._everyone(context)
        else:
            distinct, columns = candidates.to(self.device).unique(return_inverse=True)
            entities = self.network.read_entities(context, distinct)
        scores = entities.priors.new_empty(len(anchors), len(entities.ids))
        for start in range(0, len(anchors), ANCHORS_AT_ONCE):
            part = anchors[start : start + ANCHORS_AT_ONCE].to(self.device)
            queries, evidence = self._ask(context, part, entities)
            parts = self.network(context, queries, entities, evidence)
            torch.add(*parts, out=scores[start : start + ANCHORS_AT_ONCE])
        return scores if columns is None else scores[:, columns]

    @torch.no_grad()
    def explain(
        self, anchor: int, relation: str, answers: list[int], missing: End
    ) -> list[Explanation]:
        context = self._context(relation, missing)
        labels, found = (self.graph.entities, [*self.graph.relations, relation]), []
        for part in torch.tensor(answers, device=self.device).split(EXPLAINED_AT_ONCE):
            entities = self.network.read_entities(context, part)
            queries, evidence = self._ask(context, part.new_tensor([anchor]), entities)
            found += explain(self.network, context, queries, entities, evidence, labels)
        return found

    @torch.no_grad()
    def resemblances(self, anchors: Tensor, relation: str) -> list[tuple[Resemblance, ...]]:
        """What `explain` says of each anchor's tail query, without any search for paths."""
        context = self._context(relation, "tail")
        queries = self._queries(context, anchors.to(self.device))
        labels = self.graph.relations
        return [resemble(context, queries, row, labels) for row in range(len(anchors))]

    @torch.no_grad()
    def entity_vectors(self) -> Tensor:
        """Each entity's state as a tail of a relation of which nothing is known."""
        context = self.context_for(len(self.graph.relations), "tail", self.graph.triples[:0, :2])
        return self._everyone(context).states.cpu().clone()

    @torch.no_grad()
    def encode_relations(self, relations: Sequence[str]) -> Tensor:
        """z, from each relation's own triples."""
        encode, ids = partial(self.network.encode_pairs, self.background), self.graph.relation_ids
        return torch.cat([encode(ids[r], self.graph.pairs(r).to(self.device)) for r in relations])

    def context_for(
        self, relation: int, missing: End, pairs: Tensor, name: Tensor | None = None
    ) -> Context:
        """`pairs` replace the relation's facts. `name` is its vectors, if the model reads names."""
        scene = Scene(self.census, relation, missing, pairs.to(self.device), self.config.cutoff)
        names = None if name is None else likeness(name, self.seen_names, relation, missing)
        return Context(scene, self.config.num_rules, names)

    @property
    def seen_names(self) -> Tensor:
        return self.cached(_seen_names)

    def _context(self, label: str, missing: End) -> Context:
        relation = self.graph.relation_ids.get(label, len(self.graph.relations))
        pairs, recent = self.known_pairs(label), self.cached(_recent)
        given = pairs.numpy().tobytes() if label in self._examples else None
        key = relation, missing, given, self.names and label
        if (context := recent.pop(key, None)) is None:
            if self.names is not None and label not in self.graph.relation_ids:
                self.names.require_readable([self.relation_name(label)])
            name = None if self.names is None else self.names([self.relation_name(label)])[0]
            context = self.context_for(relation, missing, pairs, name)
        recent[key] = context
        if len(recent) > min(64, max(2, STATES_KEPT // len(self.graph.entities))):
            recent.popitem(last=False)
        return context

    def _everyone(self, context: Context) -> Entities:
        """Kept with the weights that gave them, which training and its best epoch both change."""
        states, weights = self.cached(_states), parameters_to_vector(self.network.parameters())
        if context not in states or not torch.equal(states[context][0], weights):
            ids = torch.arange(len(self.graph.entities), device=self.device)
            parts = (
                self.network.read_entities(context, own) for own in ids.split(ENTITIES_AT_ONCE)
            )
            states[context] = weights, Entities(*map(torch.cat, zip(*parts, strict=True)))
        return states[context][1]

    def _ask(
        self, context: Context, anchors: Tensor, candidates: Entities
    ) -> tuple[Queries, Evidence]:
        arrivals = context.scene.walk(anchors, context.routes)
        return self._queries(context, anchors), gather(context, anchors, arrivals, candidates.ids)

    def _queries(self, context: Context, anchors: Tensor) -> Queries:
        network = self.network
        z = network.infer_relation(context, self.background, anchors)
        return network.read_queries(context, network.read_entities(context, anchors), z)


def _census(model: SazrlPlus) -> Census:
    return Census(model.graph, model.device)


def _seen_names(model: SazrlPlus) -> Tensor:
    assert model.names is not None
    return model.names(list(map(model.relation_name, model.graph.relations)))


def _recent(model: SazrlPlus) -> OrderedDict[object, Context]:
    return OrderedDict()


def _states(model: SazrlPlus) -> WeakKeyDictionary[Context, tuple[Tensor, Entities]]:
    return WeakKeyDictionary()
