"""A query's relation graph and attention weights, recorded while the model answers it."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from kgzl.model import Model
from kgzl.nn import RelationAttention
from kgzl.sazrl.network import RelationEncoder
from kgzl.sazrl.query_graphs import QueryGraphs
from kgzl.sazrl.structural import QueryGraphModel


@dataclass(frozen=True)
class QueryAttention:
    """The R relations of a query's graph.

    The first K are joined to the query relation, which is one of them, in falling order of `mean`.
    The rest follow by their similarity to those.

    Attributes:
        relations, names: [R] their labels, and their names to show.
        own: the query relation's place.
        weights: [layers, heads, K] the query relation's α of Eq. 6, which sums to one over K.
        similarity: [R, R] the graph's edges (Eq. 3-4).
    """

    head_name: str
    relations: list[str]
    names: list[str]
    own: int
    weights: Tensor
    similarity: csr_array

    @property
    def mean(self) -> list[float]:
        """[K] over layers and heads, since one layer alone may attend only to the query itself."""
        return self.weights.mean(dim=(0, 1)).tolist()


class Recording(NamedTuple):
    encoder: RelationEncoder
    graphs: QueryGraphs  # of the one query
    relation: int
    labels: list[str]  # by relation id; the last id is a new relation's
    weights: list[Tensor]  # for each block, [E, heads]
    head: str


def record(model: Model, head: str, relation: str) -> Recording:
    """Watches a real call, so that no second copy of the model's choices can drift from it."""
    if not isinstance(model, QueryGraphModel):
        raise ValueError(f"A {model.kind} model has no relation graph.")
    encoder, relation = model.network.encoder, model.find_relation(relation)
    assert isinstance(encoder, RelationEncoder)
    head = model.graph.entities[int(model.find_entities([head]))]
    graphs: list[QueryGraphs] = []
    weights: list[Tensor] = []

    def on_layer(layer: nn.Module, inputs: tuple) -> None:
        assert isinstance(layer, RelationAttention)
        weights.append(layer.attend(*inputs)[0])

    with ExitStack() as hooks:
        hooks.enter_context(encoder.register_forward_pre_hook(lambda _, own: graphs.extend(own)))
        for layer in encoder.layers:
            hooks.enter_context(layer.register_forward_pre_hook(on_layer))
        model.score_tails([head], relation, [head])
    (graph,), seen = graphs, model.graph.relations
    own = model.graph.relation_ids.get(relation, len(seen))
    return Recording(encoder, graph, own, [*seen, relation], weights, head)


def query_attention(model: Model, head: str, relation: str) -> QueryAttention:
    """For the query (head, relation, ?) to a model that encodes query graphs."""
    return attention_in(record(model, head, relation), model)


def attention_in(recording: Recording, model: Model) -> QueryAttention:
    _, graphs, own, labels, weights, head = recording
    layers = []
    for block, alphas in zip(graphs.blocks, weights, strict=True):
        is_own = block.sources[block.targets[block.edges.target]] == own
        ids = block.sources[block.edges.source[is_own]]  # the same in every layer
        layers.append(alphas[is_own].T)
    own_weights = torch.stack(layers).cpu()
    order = own_weights.mean(dim=(0, 1)).argsort(descending=True, stable=True)
    joined, similarity = ids.cpu()[order].numpy(), graphs.whole.to_scipy()
    rest = np.setdiff1d(similarity.indices, joined)
    nearness = similarity[rest][:, joined].sum(axis=1)
    nodes = np.concatenate([joined, rest[np.argsort(-nearness, kind="stable")]])
    relations = [labels[node] for node in nodes]
    return QueryAttention(
        head_name=model.entity_name(head),
        relations=relations,
        names=list(map(model.relation_name, relations)),
        own=nodes.tolist().index(own),
        weights=own_weights[:, :, order],
        similarity=similarity[nodes][:, nodes],
    )
