"""What the models that score by structure share, and those of them that encode query graphs."""

import copy
import math
from collections.abc import Mapping
from dataclasses import asdict
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import torch
from scipy.sparse import coo_array, csgraph
from torch import Tensor, nn

from kgzl.data import Dataset, EntityText, KnowledgeGraph
from kgzl.model import Model
from kgzl.prediction.ranking import Question
from kgzl.sazrl.config import StructuralConfig
from kgzl.sazrl.query_graphs import Background
from kgzl.storage import SavedModel

NO_PAIRS = np.empty((0, 2), np.int64)


class StructuralModel(Model):
    config: Any  # a dataclass
    network: nn.Module
    # For one call, the true pairs and the false ones that were given of a relation.
    _verdicts: Mapping[str, tuple[np.ndarray, np.ndarray]] = MappingProxyType({})

    def to_saved(self) -> SavedModel:
        text = {
            "entities": [(t.name, t.types) for t in self.texts],
            "relations": self.relation_names,
            "counter_examples": self.counter_examples.to_labels(),
        }
        parts = self.kind, asdict(self.config), self.graph, self.network.state_dict()
        return SavedModel(*parts, {key: own for key, own in text.items() if own}, self.columns)

    def take_names(self, dataset: Dataset) -> None:
        """Entities' names and types serve to show and to choose answers, never to score them."""
        texts = map(dataset.text_of, self.graph.entities) if dataset.entity_texts else ()
        self.texts = [EntityText(text.name, "", text.types) for text in texts]
        self.relation_names = dataset.relation_names

    def to(self, device: torch.device | str) -> Self:
        self.network.to(device)
        self._cache = None  # rebuilt there on first use
        return self

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def covering(self, dataset: Dataset, split: str) -> Self:
        """Returns the model over the data's inference graph, if the split belongs to one."""
        if dataset.inference is None or dataset.graph_for(split) is not dataset.inference:
            return self
        model = self.over(dataset.inference)
        model.take_names(dataset)
        return model

    def with_counter_examples(self, relation: str, pairs: Tensor, true: Tensor) -> Self:
        informed = copy.copy(self)
        informed._verdicts = {**self._verdicts, relation: (true.cpu().numpy(), pairs.cpu().numpy())}
        return informed

    def refuted_pairs(self, relation: str) -> np.ndarray:
        """Returns [C, 2] the sorted head and tail ids of the relation's counter-examples."""
        true, pairs = self._verdicts.get(relation, (NO_PAIRS, NO_PAIRS))
        if len(stored := self.counter_examples.pairs(relation)):
            ids, labels = self.graph.entity_ids, self.counter_examples.entities
            ends = np.array([ids.get(labels[end], -1) for end in stored.flatten().tolist()])
            ends, keys = ends.reshape(-1, 2), (len(ids) + 1, 1)
            pairs = np.concatenate([pairs, ends[~np.isin(ends @ keys, true @ keys)]])
        return np.unique(pairs[(pairs >= 0).all(axis=1)], axis=0) if len(pairs) else pairs

    def _with_graph(self, graph: KnowledgeGraph) -> Self:
        """Returns a copy over another graph, whose entities keep the names that they have here."""
        model = copy.copy(self)
        model.graph, model._cache = graph, None
        if self.texts and graph.entities[: len(self.texts)] == self.graph.entities:
            model.texts = [*self.texts, *map(EntityText, graph.entities[len(self.texts) :])]
        else:
            model.texts = ()
        return model

    def _take_saved_names(self, saved: SavedModel) -> None:
        self.texts = [EntityText(name, "", types) for name, types in saved.text.get("entities", ())]
        self.relation_names = dict(saved.text.get("relations", {}))
        if false := saved.text.get("counter_examples"):
            self.counter_examples = KnowledgeGraph.from_labels(false)
        if not all(weight.is_floating_point() for weight in self.network.state_dict().values()):
            raise ValueError("the weights are not all floats")
        if len(self.texts) not in (0, len(self.graph.entities)):
            raise ValueError("the entities' labels and names differ in number")


class QueryGraphModel(StructuralModel):
    """Infers a relation's vector from a graph of the relations around the query."""

    config: StructuralConfig

    @property
    def background(self) -> Background:
        """With one fixed draw of neighbours, so that a query always gets the same answer."""
        return self.cached(_background)

    def missing_evidence(
        self, anchor: str | EntityText, question: Question, answers: list[int]
    ) -> str | None:
        own, components = self.graph.entity_ids[str(anchor)], self.cached(_components)
        if any(components[answer] == components[own] for answer in answers if answer != own):
            return None
        return "no chain of facts joins it to any of its answers"


def evenly_spaced(rows: Tensor, at_most: int) -> Tensor:
    return rows[:: max(1, math.ceil(len(rows) / at_most))]


def _background(model: QueryGraphModel) -> Background:
    return Background(model.graph, model.config, model.device)


def _components(model: QueryGraphModel) -> np.ndarray:
    """[N] the connected part of the graph that each entity is in."""
    (heads, _, tails), size = model.graph.rows.T, len(model.graph.entities)
    links = coo_array((np.ones(len(heads), bool), (heads, tails)), shape=(size, size))
    return csgraph.connected_components(links, directed=False)[1]
