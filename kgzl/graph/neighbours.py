"""Neighbour sampling: which of an entity's neighbours a subgraph may step to."""

import numpy as np
import torch
from torch import Tensor

from kgzl.graph.backend import backend_for
from kgzl.ops import native
from kgzl.ops.adjacency import Adjacency, best_of_each
from kgzl.ops.native import Array
from kgzl.optional_dgl import require_dgl


class NeighbourSampler:
    """Draws up to `fanout` distinct neighbours of every entity, in either direction, uniformly.

    Each (entity, neighbour) pair gets a random key from the seed and its two ids, and the largest
    keys win. So a draw depends on neither threads nor call order, and hiding a relation gives the
    very draw that the graph would have had without it.
    """

    def __init__(self, triples: Array, num_entities: int, fanout: int) -> None:
        triples = native.as_triples("triples", triples)
        self._num_entities, self._device = num_entities, triples.device
        self._links = _distinct_links(triples.cpu(), num_entities)
        # Spares stand in for the neighbours that a hidden relation takes away.
        entities, relations, _ = self._links[self._links[:, 1] >= 0].T
        _, losses = (relations * num_entities + entities).unique(return_counts=True)
        self._draw_size = fanout + (int(losses.max()) if len(losses) else 0)

    def draw(self, seed: int) -> Adjacency:
        """The `neighbours` of `kgzl.ops.induced_subgraphs`."""
        entities, _, neighbours = self._links.T.contiguous()
        keys = _random_keys(entities * self._num_entities + neighbours, seed)
        if backend_for(keys.device) == "dgl":
            chosen = _top_dgl(entities, neighbours, keys, self._draw_size)
        else:
            chosen = best_of_each(entities, keys, self._draw_size)
        return Adjacency(self._links.index_select(0, chosen).to(self._device), self._num_entities)


def _distinct_links(triples: Tensor, num_entities: int) -> Tensor:
    """[L, 3] (entity, the one relation that joins them or -1, neighbour), both ways round."""
    triples = triples[triples[:, 0] != triples[:, 2]]
    entities, relations, neighbours = torch.cat([triples, triples.flip(1)]).T
    pairs, pair_of = (entities * num_entities + neighbours).unique(return_inverse=True)
    lowest, highest = (
        torch.empty_like(pairs).scatter_reduce_(0, pair_of, relations, how, include_self=False)
        for how in ("amin", "amax")
    )
    only = torch.where(lowest == highest, lowest, -1)
    return torch.stack([pairs // num_entities, only, pairs % num_entities], dim=1)


def _random_keys(ids: Tensor, seed: int) -> Tensor:
    """A 53-bit integer for each id, from the SplitMix64 hash."""
    state = ids.numpy().view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    state += np.random.SeedSequence(seed).generate_state(1, np.uint64)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ (state >> np.uint64(shift))) * np.uint64(multiplier)
    return torch.from_numpy((state >> np.uint64(11)).view(np.int64))


def _top_dgl(entities: Tensor, neighbours: Tensor, keys: Tensor, count: int) -> Tensor:
    """The positions of each entity's `count` largest keys, the largest first."""
    dgl = require_dgl()
    if not len(keys):  # DGL finds no edge data on a graph without edges
        return entities
    graph = dgl.graph((entities, neighbours))
    graph.edata["key"] = keys.double()
    return dgl.sampling.select_topk(graph, count, "key", edge_dir="out").edata[dgl.EID]
