"""Where a model runs, and in what precision."""

import re
from typing import Literal

import torch

from kgzl import distributed
from kgzl.ops import native

Device = torch.device | str | None
Precision = Literal["auto", "float32", "bfloat16"]


def gpu_is_usable() -> bool:
    return native.extension.has_cuda and torch.cuda.is_available()


def choose_device(wanted: Device) -> torch.device:
    """The device asked for, once it is known to work; by default the GPU, if one is usable."""
    if wanted is None:
        wanted = "cuda" if gpu_is_usable() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]?))?", str(wanted)):
        raise ValueError(f"device must be cpu, cuda or cuda:N, not {str(wanted)!r}.")
    device = distributed.own_gpu() if str(wanted) == "cuda" else torch.device(wanted)
    native.require_support(device)
    if device.type == "cuda" and (device.index or 0) >= (count := torch.cuda.device_count()):
        raise ValueError(
            f"There is no device {device}: torch {torch.__version__} sees {count} GPUs."
        )
    return device


def choose_precision(wanted: Precision, device: torch.device) -> Precision:
    """For "auto", bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if wanted != "auto":
        return wanted
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if is_native else "float32"
