"""Ranks a split of each data set with sazrl-plus, as it is shipped or adapted to that graph.

Seen relations are asked in both directions among all entities. New relations are asked for tails,
with and without examples. `ingram` and `grail` stand for all graphs of those families.
"""

import argparse
import json
import time
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from timing import hardware

import kgzl
from kgzl.data import Dataset
from kgzl.training import choose_device

FAMILIES = {
    "ingram": [f"ingram-{s}-{n}" for s in ("fb", "nl", "wk") for n in (25, 50, 75, 100)]
    + ["ingram-nl-0"],
    "grail": [f"grail-{s}-v{n}" for s in ("fb", "nell", "wn") for n in range(1, 5)],
}


def protocols(data: Dataset, split: str, seeds: int) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """Yields a title, and the options of each evaluation that goes into its mean."""
    if set(data.split(split).relations) & set(data.train.relations):
        yield "", [{"direction": "both"}]
        return
    for all_entities in (False, True)[not data.pools :]:
        among = "all entities" if all_entities else "pools"
        yield f", {among}", [{"all_entities": all_entities}]
        draws = [{"all_entities": all_entities, "examples": 5, "seed": n} for n in range(seeds)]
        yield f", {among}, 5 examples", draws


def measure(name: str, arguments: argparse.Namespace) -> float:
    data, start = kgzl.load_dataset(name), time.perf_counter()
    if arguments.adapt:
        model = kgzl.train(data, **arguments.settings)
        print(f"{name}: adapted in {time.perf_counter() - start:.0f} s")
    else:
        model = kgzl.pretrained(data, **arguments.settings)
    for title, runs in protocols(data, arguments.split, arguments.draws):
        results = [kgzl.evaluate(model, data, arguments.split, **options) for options in runs]
        mrr = fmean(result.mrr for result in results)
        hits = (f"Hits@{k} {fmean(result.hits[k] for result in results):.3f}" for k in (1, 10))
        print(f"{name}{title}: MRR {mrr:.3f}, {', '.join(hits)}", flush=True)
    return mrr


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", default=[*FAMILIES, "nell-zs"])
    parser.add_argument("--adapt", action="store_true", help="run kgzl.train on each graph first")
    parser.add_argument("--settings", type=json.loads, default={}, help="as a JSON object")
    parser.add_argument("--split", default="test")
    parser.add_argument("--draws", type=int, default=3, help="of the examples")
    arguments = parser.parse_args()

    print(f"{hardware(choose_device(None, needs_kernels=False))}; {arguments.split} splits")
    for name in arguments.data:
        scores = [measure(member, arguments) for member in FAMILIES.get(name, [name])]
        if name in FAMILIES:
            print(f"{name}, mean of {len(scores)} graphs: MRR {fmean(scores):.4f}")


if __name__ == "__main__":
    main()
