"""Trains SAZRL with several seeds, and prints each result, their mean and the baselines."""

import argparse
import dataclasses
import statistics
import time

from timing import hardware

import kgzl
from kgzl.evaluation import DegreeBaseline, Evaluator, LinkBaseline, metrics_table
from kgzl.sazrl import Sazrl


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default="nell-zs")
    parser.add_argument("--preset", default="default")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args()

    data = kgzl.load_dataset(arguments.data)
    evaluate = Evaluator(data.train, data, arguments.split)
    runs, without_prior = {}, []
    for seed in arguments.seeds:
        start = time.perf_counter()
        model = kgzl.train(data, "sazrl", preset=arguments.preset, seed=seed)
        runs[f"seed {seed} ({time.perf_counter() - start:.0f} s)"] = evaluate(model).overall()
        assert isinstance(model, Sazrl)
        model.config = dataclasses.replace(model.config, loop_prior=False)  # used only in scoring
        without_prior.append(evaluate(model).overall())

    rows = {
        **runs,
        "mean": mean(list(runs.values())),
        "mean, without the loop prior": mean(without_prior),
        **{
            kind.name: evaluate(kind(data.train)).overall()
            for kind in (LinkBaseline, DegreeBaseline)
        },
    }
    print(f"`{arguments.preset}` preset; {hardware(model.device)}")
    print(f"{evaluate.protocol}\n{metrics_table(rows)}")


def mean(results: list[dict[str, float]]) -> dict[str, float]:
    return {key: statistics.mean(result[key] for result in results) for key in results[0]}


if __name__ == "__main__":
    main()
