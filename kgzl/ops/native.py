"""The one door to the extension, and the argument checks that every op shares."""

import importlib
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

# After torch, so that the two share one OpenMP runtime.
extension = importlib.import_module("kgzl.ops._C")

Array = Tensor | np.ndarray | Sequence

LARGEST_INT64 = 2**63 - 1
MAX_BINS = 2**31 - 1


def _require_support(device: torch.device) -> None:
    if device.type == "cuda" and not extension.has_cuda:
        raise ValueError(
            "This build of kgzl has no CUDA kernels; put nvcc on the PATH and rebuild with "
            "`KGZL_CUDA=1 pip install --no-cache-dir --force-reinstall --no-deps .` in its source."
        )
    if device.type not in ("cpu", "cuda"):
        raise ValueError(f"kgzl runs on cpu and cuda, not on {device}.")


class Call:
    """Lends a native function torch's threads, stream and allocator, and keeps its results."""

    def __init__(self, device: torch.device) -> None:
        _require_support(device)
        self._device = device
        self._buffers: dict[str, Tensor] = {}
        self._scratch: list[Tensor] = []
        self.num_threads = torch.get_num_threads()
        self.cuda_index, self.stream = -1, 0
        if device.type == "cuda":
            stream = torch.cuda.current_stream(device)
            self.cuda_index, self.stream = stream.device.index, stream.cuda_stream

    def run(self, function: Callable[..., Any], *arguments: object) -> Any:
        try:
            if self.cuda_index < 0:
                return function(self, *arguments)
            with torch.cuda.device(self.cuda_index):
                return function(self, *arguments)
        finally:
            # Safe while kernels still run: torch reuses this memory on the same stream only.
            self._scratch.clear()

    def allocate(self, name: str, num_bytes: int) -> int:
        """Called from C++. Scratch memory has no name."""
        buffer = torch.empty(num_bytes, dtype=torch.uint8, device=self._device)
        if name:
            self._buffers[name] = buffer
        else:
            self._scratch.append(buffer)
        return buffer.data_ptr()

    def result(self, name: str, dtype: torch.dtype = torch.int64) -> Tensor:
        return self._buffers[name].view(dtype)


def batch(rows: Tensor, ptr: Tensor) -> tuple[int, int, int, int]:
    """The native view of contiguous rows and their offsets, which the caller keeps alive."""
    return rows.data_ptr(), len(rows), ptr.data_ptr(), len(ptr) - 1


def as_tensor(name: str, values: Array) -> Tensor:
    if isinstance(values, Tensor):
        if values.layout != torch.strided:
            raise ValueError(f"{name} must be a dense tensor.")
        return values
    try:
        array = np.asarray(values)
        # torch takes no reversed strides, foreign byte order or read-only memory.
        return torch.from_numpy(np.require(array, array.dtype.newbyteorder("="), ["C", "W"]))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a tensor or an array of numbers.") from error


def as_ids(name: str, values: Array) -> Tensor:
    ids = as_tensor(name, values)
    if ids.numel() and (ids.is_floating_point() or ids.is_complex() or ids.dtype == torch.bool):
        raise ValueError(f"{name} must hold integers, not {ids.dtype}.")
    signed = ids.to(torch.int64).contiguous()
    if ids.dtype == torch.uint64 and (signed < 0).any():
        raise ValueError(f"{name} holds a value that does not fit in int64.")
    return signed


def as_triples(name: str, values: Array) -> Tensor:
    triples = as_ids(name, values)
    if triples.shape == (0,):
        return triples.view(0, 3)
    if triples.ndim != 2 or triples.shape[1] != 3:
        raise ValueError(f"{name} must have shape [T, 3], not {list(triples.shape)}.")
    return triples


def as_weights(name: str, values: Array) -> Tensor:
    weights = as_tensor(name, values)
    if weights.ndim != 1 or weights.is_complex():
        raise ValueError(f"{name} must be real numbers of shape [E], not {list(weights.shape)}.")
    return weights.detach().to(torch.float32).contiguous()


def as_ptr(ptr: Array | None, rows: Tensor) -> Tensor:
    """Offsets on the device of `rows`; by default, those of one graph."""
    if ptr is None:
        return torch.tensor([0, rows.shape[0]], device=rows.device)
    offsets = as_ids("ptr", ptr)
    if offsets.ndim != 1 or offsets.shape[0] == 0:
        raise ValueError(f"ptr must have shape [G + 1], not {list(offsets.shape)}.")
    return offsets.to(rows.device)


def as_count(name: str, value: int, least: int, most: int = LARGEST_INT64) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise ValueError(f"{name} must be an integer, not {value!r}.")
    count = operator.index(value)
    if not least <= count <= most:
        bound = f"at least {least}" if count < least else f"at most {most:,}"
        raise ValueError(f"{name} must be {bound}, not {count}.")
    return count
