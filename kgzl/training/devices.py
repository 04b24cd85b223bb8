"""Where a model runs, and in what precision."""

import logging
import re
from typing import Literal

import torch

from kgzl import distributed
from kgzl.ops import rank_bins

Device = torch.device | str | None
Precision = Literal["auto", "float32", "bfloat16"]


def sees_gpu() -> bool:
    return torch.cuda.is_available()


def choose_device(wanted: Device, needs_kernels: bool = True) -> torch.device:
    """The device asked for, once it is known to work; by default the GPU, if one is usable.

    `needs_kernels` is false for a model that calls none of kgzl's native ops.
    """
    if wanted is None:
        try:
            return choose_device("cuda" if sees_gpu() else "cpu", needs_kernels)
        except ValueError as obstacle:
            logging.getLogger("kgzl").warning("Using the CPU. %s", obstacle)
            return torch.device("cpu")
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]?))?", str(wanted)):
        raise ValueError(f"device must be cpu, cuda or cuda:N, not {str(wanted)!r}.")
    device = distributed.own_gpu() if str(wanted) == "cuda" else torch.device(wanted)
    if device.type == "cuda":
        _require_working(device, needs_kernels)
    return device


def _require_working(gpu: torch.device, needs_kernels: bool) -> None:
    """Launches a kernel, since nothing else shows an old driver or a card without its code."""
    if (gpu.index or 0) >= (count := torch.cuda.device_count()):
        raise ValueError(f"There is no device {gpu}: torch {torch.__version__} sees {count} GPUs.")
    try:
        weight = torch.ones(1, device=gpu)
    except RuntimeError as error:
        raise ValueError(f"torch cannot run on {gpu} ({_first_line(error)}).") from error
    try:
        if needs_kernels:
            rank_bins(weight, 1)
    except RuntimeError as error:
        raise ValueError(
            f"kgzl's kernels cannot run on {gpu} ({_first_line(error)}); update the driver, or "
            "rebuild kgzl on this machine with CUDAARCHS=native and an nvcc that the driver suits."
        ) from error


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def choose_precision(wanted: Precision, device: torch.device) -> Precision:
    """For "auto", bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if wanted != "auto":
        return wanted
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if is_native else "float32"
