"""The message-passing primitives that layers are written on, in DGL and in plain torch."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn import functional as F

from kgzl.graph.backend import backend_for
from kgzl.ops.attention_logits import attention_logits, can_fuse
from kgzl.optional_dgl import require_dgl

if TYPE_CHECKING:
    import dgl


class Edges(ABC):
    """E edges, each from one of S sources to one of N targets. Values have H heads of width D."""

    source: Tensor
    target: Tensor

    @staticmethod
    def between(source: Tensor, target: Tensor, num_sources: int, num_targets: int) -> "Edges":
        if backend_for(source.device) == "torch":
            return TorchEdges(source, target, num_targets)
        block = require_dgl().create_block((source, target), num_sources, num_targets)
        return DglEdges(block, (source, target))

    def logits(
        self, at_source: Tensor, at_target: Tensor, attention: Tensor, slope: float
    ) -> Tensor:
        """[S, H, D], [N, H, D], [H, D] -> [E, H]: `attention · LeakyReLU(source + target)`."""
        if can_fuse(at_source, at_target, attention):
            return attention_logits(
                self.source, self.target, at_source, at_target, attention, slope
            )
        return (F.leaky_relu(self.add(at_source, at_target), slope) * attention).sum(-1)

    @abstractmethod
    def add(self, at_source: Tensor, at_target: Tensor) -> Tensor:
        """[S, H, D], [N, H, D] -> [E, H, D]: the sum of each edge's two ends."""

    @abstractmethod
    def softmax(self, logits: Tensor) -> Tensor:
        """[E, H] -> [E, H], summing to one over the edges into each target."""

    @abstractmethod
    def weighted_sum(self, at_source: Tensor, weights: Tensor) -> Tensor:
        """[S, H, D], [E, H] -> [N, H, D]: what the edges bring to each target."""


class DglEdges(Edges):
    def __init__(self, graph: "dgl.DGLGraph", ends: tuple[Tensor, Tensor] | None = None) -> None:
        self._graph, self._ops = graph, require_dgl().ops
        self.source, self.target = ends or graph.edges()

    def add(self, at_source: Tensor, at_target: Tensor) -> Tensor:
        return self._ops.u_add_v(self._graph, at_source, at_target)

    def softmax(self, logits: Tensor) -> Tensor:
        return self._ops.edge_softmax(self._graph, logits)

    def weighted_sum(self, at_source: Tensor, weights: Tensor) -> Tensor:
        return self._ops.u_mul_e_sum(self._graph, at_source, weights.unsqueeze(-1))


class TorchEdges(Edges):
    def __init__(self, source: Tensor, target: Tensor, num_targets: int) -> None:
        self.source, self.target, self._num_targets = source, target, num_targets

    def add(self, at_source: Tensor, at_target: Tensor) -> Tensor:
        return at_source.index_select(0, self.source) + at_target.index_select(0, self.target)

    def softmax(self, logits: Tensor) -> Tensor:
        largest = logits.new_full((self._num_targets, logits.shape[1]), -torch.inf)
        largest.scatter_reduce_(0, self.target[:, None].expand_as(logits), logits.detach(), "amax")
        weights = (logits - largest.index_select(0, self.target)).exp()
        totals = torch.zeros_like(largest, dtype=weights.dtype).index_add_(0, self.target, weights)
        return weights / totals.index_select(0, self.target)

    def weighted_sum(self, at_source: Tensor, weights: Tensor) -> Tensor:
        """One bag for each head and target, so that no vector is stored for an edge."""
        (_, num_heads, width), size = at_source.shape, self._num_targets
        target, order = self.target.sort(stable=True)
        heads = torch.arange(num_heads, device=order.device)[:, None]
        every_target = torch.arange(size, device=order.device)
        starts = heads * len(order) + torch.searchsorted(target, every_target)
        rows = heads + self.source.index_select(0, order) * num_heads
        kind = torch.result_type(at_source, weights)
        precise = torch.promote_types(kind, torch.float32)  # CUDA's bags lack bfloat16 gradients
        table, shares = at_source.flatten(0, 1), weights.index_select(0, order).T.flatten()
        bags = rows.flatten(), table.to(precise), starts.flatten()
        sums = F.embedding_bag(*bags, mode="sum", per_sample_weights=shares.to(precise))
        return sums.view(num_heads, size, width).transpose(0, 1).to(kind)
