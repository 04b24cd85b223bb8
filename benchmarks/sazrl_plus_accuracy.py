"""Trains sazrl-plus with several seeds, and ranks a split with and without examples.

Models are kept, so the same command goes on after an interruption.
"""

import argparse
import statistics
import time
from pathlib import Path

from timing import hardware

import kgzl
from kgzl.evaluation import LinkBaseline


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default="nell-zs")
    parser.add_argument("--names", action="store_true", help="read the relations' names")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--examples", type=int, nargs="+", default=[0, 5])
    parser.add_argument("--split", default="test")
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    arguments = parser.parse_args()

    data, models = kgzl.load_dataset(arguments.data), {}
    for seed in arguments.seeds:
        out = (
            arguments.runs / f"{Path(arguments.data).name}-plus{'-names' * arguments.names}-{seed}"
        )
        options = {"seed": seed, "use_names": arguments.names, "resume": True}
        models[seed] = kgzl.train(data, "sazrl-plus", out, **options)

    print(hardware(models[seed].device))
    for all_entities in (False, True)[: 1 + bool(data.pools)]:
        for examples in arguments.examples:
            options = {"all_entities": all_entities, "examples": examples}
            start = time.perf_counter()
            results, baselines = [], []
            for seed, model in models.items():
                results.append(kgzl.evaluate(model, data, arguments.split, seed=seed, **options))
            duration = (time.perf_counter() - start) / len(models)
            for seed in arguments.seeds[: None if examples else 1]:
                baseline = LinkBaseline(data.train)
                baselines.append(
                    kgzl.evaluate(baseline, data, arguments.split, seed=seed, **options)
                )
            print(f"\n{results[0].protocol}")
            print(f"  sazrl-plus: {summary(results)}; {duration:.0f} s a ranking")
            print(f"  {LinkBaseline.name}: {summary(baselines)}", flush=True)


def summary(results: list[kgzl.evaluation.Result]) -> str:
    mrr = statistics.mean(result.mrr for result in results)
    each = ", ".join(f"{result.mrr:.3f}" for result in results)
    by_relation = statistics.mean(own.mrr for x in results for own in x.per_relation.values())
    hits = (f"Hits@{k} {statistics.mean(x.hits[k] for x in results):.3f}" for k in (1, 10))
    return f"MRR {mrr:.3f} ({each}), by relation {by_relation:.3f}, {', '.join(hits)}"


if __name__ == "__main__":
    main()
