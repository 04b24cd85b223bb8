"""Trains PReSA once on each data set, and prints its test result beside the paper's.

Each run is kept under --runs, so the same command goes on after an interruption.
"""

import argparse
import json
import resource
import time
from pathlib import Path

import torch
from timing import hardware

import kgzl
from kgzl.data import Dataset
from kgzl.evaluation import metrics_table
from kgzl.presa import PRESETS

# Tables 2 to 5 of the PReSA paper.
PUBLISHED = {
    "humanwiki-ind": {"mrr": 0.410, "hits@1": 0.294, "hits@3": 0.460, "hits@10": 0.650},
    "humanwiki-trans": {"mrr": 0.475, "hits@1": 0.390, "hits@3": 0.517, "hits@10": 0.650},
    "wn18rr-ind": {"mrr": 0.323},
    "fb15k-237-ind": {"mrr": 0.198},
    "wn18rr": {"hits@1": 0.498, "hits@10": 0.760},
    "fb15k-237": {"hits@1": 0.221, "hits@10": 0.512},
    "wn11": {"accuracy": 0.933},
    "fb13": {"accuracy": 0.917},
}


def report(model: kgzl.Model, data: Dataset, published: dict[str, float]) -> None:
    if "accuracy" in published:
        found = kgzl.classify(model, data)
        print(
            f"{found.protocol}\naccuracy {found.accuracy:.3f}; as published {published['accuracy']}"
        )
        return
    result = kgzl.evaluate(model, data)
    parts = result.per_direction | result.per_category | result.per_novelty
    rows = {"kgzl": result.overall(), "as published": published}
    rows |= {f"  {name} ({part.queries:,})": part.overall() for name, part in parts.items()}
    print(f"{result.protocol}\n{metrics_table(rows)}")


def cost(device: torch.device, seconds: float, core_seconds: float) -> str:
    """A training's time, and the process's peak memory on that device."""
    if device.type == "cuda":
        return f"{seconds:.0f} s, {torch.cuda.max_memory_allocated(device) / 1e9:.1f} GB"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return f"{core_seconds / 60:.0f} core-minutes, {peak / 1e9:.1f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", default=list(PUBLISHED))
    parser.add_argument("--preset", choices=PRESETS, default="default")
    parser.add_argument("--settings", type=json.loads, default={}, help="as a JSON object")
    parser.add_argument("--device", help="default: the GPU if one is usable")
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    arguments = parser.parse_args()

    options = {"preset": arguments.preset, "device": arguments.device, **arguments.settings}
    for name in arguments.data:
        data, out = kgzl.load_dataset(name), arguments.runs / f"{name}-presa-{arguments.preset}"
        start, core_start = time.perf_counter(), time.process_time()
        model = kgzl.train(data, "presa", out, resume=True, **options)
        spent = cost(model.device, time.perf_counter() - start, time.process_time() - core_start)
        print(f"\n{spent} so far; {hardware(model.device)}")
        report(model, data, PUBLISHED[name])


if __name__ == "__main__":
    main()
