"""Adaptive relation updating: section 4.2 of the SAZRL paper."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from kgzl.graph import DglEdges, Edges

if TYPE_CHECKING:
    import dgl


class RelationAttention(nn.Module):
    """Multi-head GATv2 attention with a learned bias for each rank bin, and a residual (Eq. 5-7).

        α_kj = softmax_j(a · LeakyReLU(U [h_k ‖ h_j]) + o[bin(k, j)])
        h_k' = ReLU(Σ_j α_kj W h_j + K h_k)

    Each head has its own slice of U, W and a, and its own o. The heads' sums are concatenated.

    Attributes:
        from_source: the half of U that reads h_j, above W.
        from_target: the half of U that reads h_k, above K.
        attention: a, [heads, dim / heads].
        bin_bias: o, [num_bins, heads].
    """

    def __init__(
        self, dim: int, num_heads: int, num_bins: int, negative_slope: float = 0.2
    ) -> None:
        super().__init__()
        if dim % num_heads:
            raise ValueError(f"dim ({dim}) must be a multiple of num_heads ({num_heads}).")
        self.negative_slope = negative_slope
        self.from_source = nn.Parameter(torch.empty(2 * dim, dim))
        self.from_target = nn.Parameter(torch.empty(2 * dim, dim))
        self.attention = nn.Parameter(torch.empty(num_heads, dim // num_heads))
        self.bin_bias = nn.Parameter(torch.zeros(num_bins, num_heads))
        for matrix in (*self.from_source.data.chunk(2), *self.from_target.data.chunk(2)):
            nn.init.xavier_uniform_(matrix)
        nn.init.xavier_uniform_(self.attention)

    def forward(
        self,
        graph: "Edges | dgl.DGLGraph",
        features: Tensor,
        bins: Tensor,
        targets: Tensor | None = None,
    ) -> Tensor:
        """Updates every target from the sources of its incoming edges.

        Args:
            graph: E edges from S sources to N targets; a DGL graph, batch or block will do.
            features: [S, dim].
            bins: [E] the rank bin of each edge.
            targets: [N] the row of `features` that holds each target's own state. Default: the
                targets are the sources.

        Returns:
            [N, dim].
        """
        edges = graph if isinstance(graph, Edges) else DglEdges(graph)
        weights, message, residual = self.attend(edges, features, bins, targets)
        return (edges.weighted_sum(message, weights) + residual).relu().flatten(1)

    def attend(
        self, edges: Edges, features: Tensor, bins: Tensor, targets: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """[E, heads] α, and by head the sources' W h and the targets' K h."""
        key, message = self._project(features, self.from_source)
        if targets is not None and len(targets) <= len(features):
            query, residual = self._project(features.index_select(0, targets), self.from_target)
        else:
            query, residual = self._project(features, self.from_target)
            if targets is not None:  # many targets share few rows, each projected once
                query, residual = query.index_select(0, targets), residual.index_select(0, targets)

        logits = edges.logits(key, query, self.attention, self.negative_slope)
        logits = logits + self.bin_bias.index_select(0, bins)
        return edges.softmax(logits), message, residual

    def _project(self, features: Tensor, matrices: Tensor) -> tuple[Tensor, ...]:
        return F.linear(features, matrices).unflatten(1, (2, *self.attention.shape)).unbind(1)
