"""Relation graphs: how much any two relations share their heads and their tails."""

from typing import Literal, get_args

import torch
from torch import Tensor

from kgzl.ops import native
from kgzl.ops.native import Array
from kgzl.ops.relation_graph import RelationGraph

Measure = Literal["cooccurrence", "jaccard", "ppmi"]
MEASURES = get_args(Measure)  # in the order of the C++ enum


def relation_similarity(
    triples: Array,
    num_relations: int | None = None,
    *,
    ptr: Array | None = None,
    measure: Measure = "cooccurrence",
    num_bins: int | None = None,
    normalize: bool = False,
) -> RelationGraph:
    """Builds the relation graph of each knowledge graph in a batch.

    With `M_h[e, r]` the number of rows that have head e and relation r, `D_h` the diagonal of its
    row sums, and likewise for tails, co-occurrence is `M_hᵀ D_h⁻² M_h + M_tᵀ D_t⁻² M_t` (Eq. 3-4
    of the SAZRL paper). Jaccard and PPMI follow Eq. 12-24. No order, numbering, batching or thread
    count changes a bit of the result.

    Args:
        triples: [T, 3] integer (head, relation, tail). A head or tail of -1 is the open end of a
            query pair, and the row counts on its other side only. Repeated rows count again.
        num_relations: R. Default: the largest relation id + 1.
        ptr: [G + 1] offsets; graph g is `triples[ptr[g]:ptr[g + 1]]`. Default: one graph.
        measure: "cooccurrence", "jaccard" or "ppmi".
        num_bins: also give each edge its bin; see `rank_bins`.
        normalize: scale each graph's weights to sum to one. Bins stay the same.
    """
    rows = native.as_triples("triples", triples)
    if measure not in MEASURES:
        raise ValueError(f"measure must be one of {', '.join(MEASURES)}, not {measure!r}.")
    if num_relations is not None:
        num_relations = native.as_count("num_relations", num_relations, 0)
    if num_bins is not None:
        num_bins = native.as_count("num_bins", num_bins, 1, native.MAX_BINS)
    edge_ptr, edge_index, weight, bins, relations_found = torch.ops.kgzl.relation_similarity(
        rows, native.as_ptr(ptr, rows), num_relations, measure, num_bins or 0, bool(normalize)
    )
    size = relations_found if num_relations is None else num_relations
    return RelationGraph(edge_ptr, edge_index, weight, bins if num_bins else None, size)


torch.library.define(
    "kgzl::relation_similarity",
    "(Tensor triples, Tensor ptr, int? num_relations, str measure, int num_bins, bool normalize)"
    " -> (Tensor ptr, Tensor edge_index, Tensor weight, Tensor bin, Tensor num_relations)",
)


@torch.library.impl("kgzl::relation_similarity", "default")
def _run(
    triples: Tensor,
    ptr: Tensor,
    num_relations: int | None,
    measure: str,
    num_bins: int,
    normalize: bool,
) -> tuple[Tensor, ...]:
    # Checked again, since anyone can call torch.ops and a compiler may change strides.
    rows = native.as_triples("triples", triples)
    offsets = native.as_ptr(ptr, rows)
    call = native.Call(rows.device)
    relations_found = call.run(
        native.extension.relation_similarity,
        native.batch(rows, offsets),
        native.LARGEST_INT64 if num_relations is None else num_relations,
        MEASURES.index(measure),
        native.as_count("num_bins", num_bins, 0, native.MAX_BINS),
        normalize,
    )
    return (
        call.result("ptr"),
        call.result("edge_index").view(2, -1),
        call.result("weight", torch.float32),
        call.result("bin") if num_bins else rows.new_empty(0),
        torch.full((), relations_found, device="cpu"),
    )


@torch.library.register_fake("kgzl::relation_similarity")
def _shapes(
    triples: Tensor,
    ptr: Tensor,
    num_relations: int | None,
    measure: str,
    num_bins: int,
    normalize: bool,
) -> tuple[Tensor, ...]:
    num_edges = torch.library.get_ctx().new_dynamic_size()
    ids = triples.new_empty(0, dtype=torch.int64)
    return (
        ids.new_empty(ptr.shape),
        ids.new_empty(2, num_edges),
        ids.new_empty(num_edges, dtype=torch.float32),
        ids.new_empty(num_edges if num_bins else 0),
        ids.new_empty((), device="cpu"),
    )
