"""Rank bins: where each weight stands among those of its graph."""

import torch
from torch import Tensor

from kgzl.ops import native
from kgzl.ops.native import Array

MAX_BINS = 2**31 - 1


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
    values = native.as_tensor("weight", weight)
    if values.ndim != 1:
        raise ValueError(f"weight must have shape [E], not {list(values.shape)}.")
    values = values.detach().to(torch.float32).contiguous()
    offsets = native.as_ptr(ptr, values)
    num_bins = native.as_count("num_bins", num_bins, 1, MAX_BINS)
    call = native.Call(values.device)
    native.extension.rank_bins(call, native.batch(values, offsets), num_bins)
    return call.result("bin")
