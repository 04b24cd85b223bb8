"""GATv2's attention logits in one pass over the edges, for float32 on the CPU."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from kgzl.ops import native


def can_fuse(*values: Tensor) -> bool:
    return all(value.is_cpu and value.dtype == torch.float32 for value in values)


def attention_logits(
    source: Tensor,
    target: Tensor,
    at_source: Tensor,
    at_target: Tensor,
    attention: Tensor,
    negative_slope: float,
) -> Tensor:
    """[E, H] `(attention * leaky_relu(at_source[source] + at_target[target])).sum(-1)`.

    Args:
        source, target: [E] the ends of each edge.
        at_source, at_target: [S, H, D] and [N, H, D].
        attention: [H, D].
        negative_slope: of the LeakyReLU.
    """
    ends = native.as_ids("source", source), native.as_ids("target", target)
    values = at_source, at_target, attention
    if not (can_fuse(*values) and source.is_cpu and target.is_cpu):
        raise ValueError("attention_logits takes float32 values and edges on the CPU.")
    if not (source.ndim == 1 and source.shape == target.shape and attention.ndim == 2) or not (
        at_source.shape[1:] == at_target.shape[1:] == attention.shape
    ):
        raise ValueError("attention_logits takes shapes [E], [E], [S, H, D], [N, H, D], [H, D].")
    return _AttentionLogits.apply(negative_slope, *ends, *(x.contiguous() for x in values))


class _AttentionLogits(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, negative_slope: float, *inputs: Tensor) -> Tensor:
        ctx.negative_slope = negative_slope
        ctx.save_for_backward(*inputs)
        source, *_, attention = inputs
        call = native.Call(source.device)
        call.run(native.extension.attention_logits, _describe(inputs, negative_slope))
        return call.result("logits", torch.float32).view(len(source), len(attention))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, gradient = ctx.saved_tensors, gradient.contiguous()
        call = native.Call(gradient.device)
        call.run(
            native.extension.attention_logits_backward,
            _describe(inputs, ctx.negative_slope),
            gradient.data_ptr(),
        )
        named = zip(("at_source", "at_target", "attention"), inputs[2:], strict=True)
        return None, None, None, *(call.result(n, x.dtype).view_as(x) for n, x in named)


def _describe(inputs: tuple[Tensor, ...], slope: float) -> tuple[list[int], list[int], float]:
    source, _, at_source, at_target, attention = inputs
    sizes = [len(source), len(at_source), len(at_target), *attention.shape]
    return [tensor.data_ptr() for tensor in inputs], sizes, slope
