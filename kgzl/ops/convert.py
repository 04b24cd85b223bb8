"""Graphs of DGL and PyTorch Geometric, as the arguments of `relation_similarity`."""

import itertools
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor

from kgzl.ops import native
from kgzl.ops.native import Array

if TYPE_CHECKING:
    import dgl


class TripleBatch(NamedTuple):
    """Use as `relation_similarity(triples, num_relations, ptr=ptr)`."""

    triples: Tensor
    num_relations: int
    ptr: Tensor


def from_pyg(
    edge_index: Array,
    edge_type: Array,
    num_relations: int | None = None,
    *,
    ptr: Array | None = None,
    add_inverse: bool = False,
) -> TripleBatch:
    """Takes the tensors of a PyTorch Geometric graph or batch.

    Args:
        edge_index: [2, T] heads and tails.
        edge_type: [T] relations.
        num_relations: R. Default: the largest relation id + 1.
        ptr: [G + 1] a batch's offsets into its nodes, `Batch.ptr`. Default: one graph.
        add_inverse: also give each (h, r, t) a triple (t, r + R, h), for 2R relations in all.
    """
    ends = native.as_ids("edge_index", edge_index)
    if ends.ndim != 2 or len(ends) != 2:
        raise ValueError(f"edge_index must have shape [2, T], not {list(ends.shape)}.")
    if (ends < 0).any():
        raise ValueError("edge_index holds a negative node id.")
    relations = _as_relations("edge_type", edge_type, ends[0])
    triples = torch.stack([ends[0], relations, ends[1]], dim=1)
    if ptr is None:
        return _assemble(triples, torch.zeros_like(relations), 1, num_relations, add_inverse)

    offsets = native.as_ptr(ptr, triples)
    graph_of = torch.searchsorted(offsets, ends, right=True) - 1
    outside = (graph_of[0] != graph_of[1]) | (graph_of[0] == len(offsets) - 1)
    if offsets[0] != 0 or (offsets.diff() < 0).any() or outside.any():
        raise ValueError("ptr must rise from 0, and put both ends of each edge in one graph.")
    return _assemble(triples, graph_of[0], len(offsets) - 1, num_relations, add_inverse)


def from_dgl(
    graph: "dgl.DGLGraph",
    edge_type: Array | str | None = None,
    num_relations: int | None = None,
    *,
    add_inverse: bool = False,
) -> TripleBatch:
    """Takes a DGL graph, a heterograph, or a batch of either.

    Args:
        graph: in a heterograph, relation r is `graph.canonical_etypes[r]`, and nodes of different
            types are different entities.
        edge_type: for a graph with one edge type, [T] relations or the `edata` key that holds them.
        num_relations: R. Default: the number of edge types, or the largest `edge_type` + 1.
        add_inverse: also give each (h, r, t) a triple (t, r + R, h), for 2R relations in all.
    """
    node_counts = (graph.num_nodes(kind) for kind in graph.ntypes)
    first_id = dict(zip(graph.ntypes, itertools.accumulate(node_counts, initial=0), strict=False))
    parts, graph_of = [], []
    for relation, kind in enumerate(graph.canonical_etypes):
        heads, tails = (ends.long() for ends in graph.edges(etype=kind))
        columns = (
            heads + first_id[kind[0]],
            torch.full_like(heads, relation),
            tails + first_id[kind[2]],
        )
        parts.append(torch.stack(columns, dim=1))
        graph_of.append(torch.repeat_interleave(graph.batch_num_edges(kind).long()))
    triples = torch.cat(parts)

    if edge_type is None:
        num_relations = len(parts) if num_relations is None else num_relations
    elif len(parts) > 1:
        raise ValueError("edge_type is for graphs with one edge type; a heterograph has its own.")
    elif isinstance(edge_type, str) and edge_type not in graph.edata:
        raise ValueError(f"edge_type {edge_type!r} is not a key of graph.edata.")
    else:
        values = graph.edata[edge_type] if isinstance(edge_type, str) else edge_type
        triples[:, 1] = _as_relations("edge_type", values, triples)
    return _assemble(triples, torch.cat(graph_of), graph.batch_size, num_relations, add_inverse)


def _as_relations(name: str, values: Array, edges: Tensor) -> Tensor:
    relations = native.as_ids(name, values).to(edges.device)
    if relations.shape != (len(edges),):
        raise ValueError(f"{name} must have shape [{len(edges)}], not {list(relations.shape)}.")
    if (relations < 0).any():
        raise ValueError(f"{name} holds a negative relation id.")
    return relations


def _assemble(
    triples: Tensor, graph_of: Tensor, num_graphs: int, num_relations: int | None, add_inverse: bool
) -> TripleBatch:
    least = int(triples[:, 1].max()) + 1 if len(triples) else 0
    size = (
        least if num_relations is None else native.as_count("num_relations", num_relations, least)
    )
    if add_inverse:
        inverse = triples.flip(1)
        inverse[:, 1] += size
        triples, graph_of, size = torch.cat([triples, inverse]), graph_of.repeat(2), 2 * size
    if num_graphs > 1:
        graph_of, order = graph_of.sort(stable=True)
        triples = triples[order]
    graphs = torch.arange(num_graphs + 1, device=triples.device)
    return TripleBatch(triples, size, torch.searchsorted(graph_of.contiguous(), graphs))
