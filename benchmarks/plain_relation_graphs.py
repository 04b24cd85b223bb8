"""Relation graphs with bins (Eq. 2-4 and 7) in SciPy and plain PyTorch: the op's baselines.

Each returns rows, columns, weights and bins, with edges sorted by row and column.
"""

import numpy as np
import scipy.sparse
import torch
from torch import Tensor


def scipy_relation_graph(
    triples: np.ndarray, num_relations: int, num_bins: int
) -> tuple[np.ndarray, ...]:
    """Stacks the head and tail matrices, so that one product makes both terms."""
    entities = np.concatenate([2 * triples[:, 0], 2 * triples[:, 2] + 1])
    known = entities >= 0
    entities, relations = entities[known], np.tile(triples[:, 1], 2)[known]
    if entities.max(initial=0) > 4 * len(entities):  # a few entities of a large graph
        entities = np.unique(entities, return_inverse=True)[1]
    degrees = np.bincount(entities, minlength=1)
    places = entities.astype(np.int32), relations.astype(np.int32)
    m = scipy.sparse.csr_array((1 / degrees[entities], places), (len(degrees), num_relations))
    total = (m.T @ m).tocsr()  # converting from columns sorts the indices
    weights = total.data.astype(np.float32)
    # A weight is past a bin if it is below the last weight of that bin.
    ends = np.arange(1, num_bins) * len(weights) // num_bins
    cutoffs = np.append(np.float32(np.inf), np.sort(weights)[::-1])[ends]
    bins = np.searchsorted(-cutoffs, -weights)
    return np.repeat(np.arange(num_relations), np.diff(total.indptr)), total.indices, weights, bins


def sparse_relation_graphs(
    triples: Tensor, ptr: Tensor, num_relations: int, num_bins: int
) -> tuple[Tensor, ...]:
    """The whole batch as one block-diagonal torch.sparse product."""
    graph = torch.repeat_interleave(ptr.diff())
    entities, nodes, values = _loadings(triples, graph, num_relations)
    shape = int(entities.max()) + 1, (len(ptr) - 1) * num_relations
    m = torch.sparse_coo_tensor(torch.stack([entities, nodes]), values, shape).coalesce()
    total = torch.sparse.mm(m.t(), m).coalesce()
    rows, columns = total.indices()
    bins = _bins(total.values(), rows // num_relations, num_bins)
    return rows % num_relations, columns % num_relations, total.values(), bins


def dense_relation_graph(triples: Tensor, num_relations: int, num_bins: int) -> tuple[Tensor, ...]:
    present, local = triples[:, 1].unique(return_inverse=True)
    triples = torch.stack([triples[:, 0], local, triples[:, 2]], dim=1)
    entities, nodes, values = _loadings(triples, torch.zeros_like(local), num_relations)
    m = values.new_zeros(int(entities.max()) + 1, len(present))
    m.index_put_((entities, nodes), values, accumulate=True)
    total = m.T @ m
    rows, columns = total.nonzero().T
    weights = total[rows, columns]
    return (
        present[rows],
        present[columns],
        weights,
        _bins(weights, torch.zeros_like(rows), num_bins),
    )


def _loadings(triples: Tensor, graph: Tensor, num_relations: int) -> tuple[Tensor, ...]:
    """The rows, columns and values of D⁻¹M, with the head and tail matrices stacked."""
    ends = torch.cat([2 * triples[:, 0], 2 * triples[:, 2] + 1])
    known = ends >= 0
    keys = (graph.repeat(2) << 32 | ends)[known]
    _, entities, degrees = keys.unique(return_inverse=True, return_counts=True)
    return entities, (graph * num_relations + triples[:, 1]).repeat(2)[known], 1 / degrees[entities]


def _bins(weights: Tensor, graph: Tensor, num_bins: int) -> Tensor:
    keys = (graph << 32) - weights.view(torch.int32)  # positive floats order as their bits do
    sizes = graph.bincount()
    ranks = torch.searchsorted(keys.sort().values, keys) - (sizes.cumsum(0) - sizes)[graph] + 1
    return (ranks * num_bins - 1) // sizes[graph]
