"""Rank bins: where each weight stands among those of its graph."""

import torch
from torch import Tensor

from kgzl.ops import native
from kgzl.ops.native import Array


def rank_bins(weight: Array, num_bins: int, *, ptr: Array | None = None) -> Tensor:
    """Bins weights by rank, the largest first (Eq. 7 of the SAZRL paper, counted from zero).

    In a graph of E weights, `rank = 1 + the number of strictly larger weights` and
    `bin = ceil(rank * num_bins / E) - 1`, so equal weights share a bin.

    Args:
        weight: [E], compared as float32.
        num_bins: how many bins.
        ptr: [G + 1] offsets; graph g is `weight[ptr[g]:ptr[g + 1]]`. Default: one graph.

    Returns:
        [E] int64 in `0 .. num_bins - 1`.
    """
    weights = native.as_weights("weight", weight)
    num_bins = native.as_count("num_bins", num_bins, 1, native.MAX_BINS)
    return torch.ops.kgzl.rank_bins(weights, native.as_ptr(ptr, weights), num_bins)


torch.library.define("kgzl::rank_bins", "(Tensor weight, Tensor ptr, int num_bins) -> Tensor")


@torch.library.impl("kgzl::rank_bins", "default")
def _run(weight: Tensor, ptr: Tensor, num_bins: int) -> Tensor:
    # Checked again, since anyone can call torch.ops and a compiler may change strides.
    weights = native.as_weights("weight", weight)
    offsets = native.as_ptr(ptr, weights)
    num_bins = native.as_count("num_bins", num_bins, 1, native.MAX_BINS)
    call = native.Call(weights.device)
    call.run(native.extension.rank_bins, native.batch(weights, offsets), num_bins)
    return call.result("bin")


@torch.library.register_fake("kgzl::rank_bins")
def _shapes(weight: Tensor, ptr: Tensor, num_bins: int) -> Tensor:
    return weight.new_empty(weight.shape, dtype=torch.int64)
