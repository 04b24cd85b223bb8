"""What every benchmark shares."""

import math
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch


def seconds(work: Callable[[], object], repeats: int = 1, budget: float = math.inf) -> float:
    """The median wall-clock time, GPU work included. Repeats stop once `budget` seconds are up."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = _now()
        work()
        times.append(_now() - start)
    return statistics.median(times)


def python(*words: object) -> None:
    subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True)


def _now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{torch.cuda.get_device_name(device)}, torch {torch.__version__}"
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    name = next(names, platform.machine())
    return f"{name}, {torch.get_num_threads()} threads, torch {torch.__version__}"
