"""What the processes of a torch.distributed job do together. Only tensors and JSON travel.

Every process must make the same calls in the same order. A process that is alone gets its own
values back untouched.
"""

import atexit
import functools
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, ParamSpec, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

TIMEOUT = timedelta(hours=1)  # the others wait while the leader writes a checkpoint
REFUSALS = (FileExistsError, FileNotFoundError, OSError, FloatingPointError, ValueError)

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


def join() -> None:
    """Makes the process group that torchrun's variables describe, unless there is one already."""
    is_launched = {"RANK", "WORLD_SIZE", "MASTER_ADDR"} <= os.environ.keys()
    if not is_launched or int(os.environ["WORLD_SIZE"]) == 1 or dist.is_initialized():
        return
    has_nccl = dist.is_nccl_available() and torch.cuda.is_available()
    dist.init_process_group("cpu:gloo,cuda:nccl" if has_nccl else "gloo", timeout=TIMEOUT)
    atexit.register(lambda: dist.is_initialized() and dist.destroy_process_group())


def size() -> int:
    return dist.get_world_size() if dist.is_available() and dist.is_initialized() else 1


def rank() -> int:
    return dist.get_rank() if size() > 1 else 0


def is_leader() -> bool:
    """The leader alone prints, and touches the run's folder."""
    return rank() == 0


def own_gpu() -> torch.device:
    """The one that torchrun means for this process, or else torch's current one."""
    return torch.device(f"cuda:{n}" if (n := os.environ.get("LOCAL_RANK")) else "cuda")


def share(count: int) -> slice:
    """This process's part of `count` items. The parts follow in rank order, and may be empty."""
    return slice(count * rank() // size(), count * (rank() + 1) // size())


def total(tensor: Tensor) -> Tensor:
    """The sum over all processes."""
    if size() == 1:
        return tensor
    summed = _sendable(tensor).clone()
    _call(dist.all_reduce, summed)
    return summed.to(tensor.device)


def anyone(condition: bool) -> bool:
    return condition if size() == 1 else bool(total(torch.tensor([int(condition)])))


def gather(rows: Tensor) -> Tensor:
    """Every process's rows, in rank order. A row's gradient sums its uses in all processes."""
    if size() == 1:
        return rows
    if torch.is_grad_enabled() and rows.is_floating_point() and not rows.requires_grad:
        rows = rows.detach().requires_grad_()  # one without rows must join the backward pass too
    return _Gather.apply(rows)


def sum_gradients(parameters: Iterable[Tensor]) -> None:
    """Of dense parameters. One that no process used keeps none, so that optimisers skip it."""
    if size() == 1:
        return
    learnt = [own for own in parameters if own.requires_grad]
    parts = [(torch.zeros_like(own) if own.grad is None else own.grad).flatten() for own in learnt]
    parts.append(parts[0].new_tensor([own.grad is not None for own in learnt]))
    *sums, uses = total(torch.cat(parts)).split([len(part) for part in parts])
    for parameter, gradient, is_used in zip(learnt, sums, uses.tolist(), strict=True):
        parameter.grad = gradient.view_as(parameter) if is_used else None


def sum_rows(ids: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """Takes distinct ids and a row for each. Returns all processes' ids, and their rows' sums."""
    if size() == 1:
        return ids, rows
    counts = _counts(ids)
    every_id, places = torch.cat(_parts(ids, counts)).unique(return_inverse=True)
    sums = rows.new_zeros(len(every_id), rows.shape[1])
    # One process at a time: a GPU adds repeated ids in no fixed order, and the copies would drift.
    for own, part in zip(places.split(counts), _parts(rows, counts), strict=True):
        sums.index_add_(0, own, part)
    return every_id, sums


def copy_from_leader(tensors: Iterable[Tensor]) -> None:
    for tensor in tensors if size() > 1 else ():
        if tensor.numel():
            sent = _sendable(tensor)
            _call(dist.broadcast, sent.view(-1).view(torch.uint8), 0)  # bytes suit every backend
            tensor.detach().copy_(sent)


def on_leader(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Only the leader runs it, and all get its refusal or its result: JSON values and tensors."""

    @functools.wraps(function)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        if size() == 1:
            return function(*args, **kwargs)
        with shared_refusals():
            result = function(*args, **kwargs) if is_leader() else None
        return _from_leader(result)

    return run


@contextmanager
def shared_refusals() -> Iterator[None]:
    """Whatever one process refuses in the block, all refuse. The block must not communicate."""
    try:
        yield
    except REFUSALS as error:
        if anyone(size() > 1):
            kind = next(n for n, own in enumerate(REFUSALS) if isinstance(error, own))
            _gather_json([kind, str(error)])
        raise
    if anyone(False):
        source, (kind, message) = next(own for own in enumerate(_gather_json(None)) if own[1])
        raise REFUSALS[kind](f"Rank {source}: {message}")


def require_same(what: str, value: object) -> None:
    """Refuses in every process, unless all have the same JSON value."""
    values = _gather_json(value) if size() > 1 else []
    for source, own in enumerate(values):
        if own != values[0]:
            raise ValueError(f"Ranks 0 and {source} differ in {what}.")


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor) -> Tensor:
        context.counts = _counts(rows)
        return torch.cat(_parts(rows, context.counts))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return total(gradient).split(context.counts)[rank()]


def _counts(rows: Tensor) -> list[int]:
    return torch.cat(_parts(torch.tensor([len(rows)]), [1] * size())).tolist()


def _parts(rows: Tensor, counts: list[int]) -> list[Tensor]:
    """Each process's rows. They travel padded, since gloo takes only equal sizes."""
    padding = rows.new_zeros(max(counts) - len(rows), *rows.shape[1:])
    padded = _sendable(torch.cat([rows, padding]))
    parts = [torch.empty_like(padded) for _ in counts]
    _call(dist.all_gather, parts, padded)
    return [part[:count].to(rows.device) for part, count in zip(parts, counts, strict=True)]


def _gather_json(value: object) -> list[Any]:
    data = _to_bytes(json.dumps(value))
    return [json.loads(part.numpy().tobytes()) for part in _parts(data, _counts(data))]


def _from_leader(value: Any) -> Any:
    """An outline goes first, from which the others make room for the tensors."""
    tensors: list[Tensor] = []

    def describe(tensor: Tensor) -> dict[str, Any]:
        tensors.append(tensor)
        return {"$dtype": str(tensor.dtype).removeprefix("torch."), "shape": tensor.shape}

    def make_room(node: dict[str, Any]) -> Any:
        if "$dtype" not in node:
            return node
        tensors.append(torch.empty(node["shape"], dtype=getattr(torch, node["$dtype"])))
        return tensors[-1]

    outline = _to_bytes(json.dumps(value, default=describe))
    copy_from_leader([outline.resize_(_counts(outline)[0])])
    if not is_leader():
        value = json.loads(outline.numpy().tobytes(), object_hook=make_room)
    copy_from_leader(tensors)
    return value


def _to_bytes(text: str) -> Tensor:
    return torch.frombuffer(bytearray(text, "utf-8"), dtype=torch.uint8).clone()


def _sendable(tensor: Tensor) -> Tensor:
    """A group that the user made may have NCCL alone, which takes nothing from the CPU."""
    is_stranded = tensor.is_cpu and "cpu:" not in dist.get_backend_config()
    return tensor.detach().to(own_gpu() if is_stranded else tensor.device).contiguous()


def _call(collective: Callable[..., object], *arguments: object) -> None:
    try:
        collective(*arguments)
    except RuntimeError as error:  # gloo raises nothing narrower
        cause = str(error).partition("\n")[0]
        raise ConnectionError(f"Rank {rank()} lost touch with the others ({cause}).") from error
