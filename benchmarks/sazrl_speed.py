"""Times SAZRL's training step and test queries against the plain baseline, in one run."""

import argparse
import random

import torch
from plain_sazrl import PlainSazrl
from timing import hardware, seconds
from workloads import open_data

from kgzl.data import Dataset
from kgzl.evaluation import Evaluator
from kgzl.sazrl import PRESETS, Sazrl, Trainer


def time_steps(model: Sazrl, plain: PlainSazrl, count: int) -> tuple[float, float]:
    """Mean seconds a step, on the same batches. kgzl's includes its share of an epoch's set-up."""
    trainer = Trainer(model)
    epoch = trainer.new_epoch()
    set_up = seconds(trainer.new_epoch) / len(epoch)
    warm_up, *batches = epoch[: count + 1]
    plain.step(*warm_up[0])
    slow = seconds(lambda: [plain.step(*episode) for [episode] in batches])
    trainer.step(warm_up)
    fast = seconds(lambda: [trainer.step(batch) for batch in batches], repeats=5)
    return slow / len(batches), fast / len(batches) + set_up


def time_queries(model: Sazrl, plain: PlainSazrl, data: Dataset, count: int) -> tuple[float, float]:
    """Mean seconds a query: the baseline on a random part of the test split, kgzl on all of it."""
    test, find = data.split("test"), model.graph.find_entities
    queries = []
    for relation in test.relations:
        pool = find(data.pools.get(relation, model.graph.entities))
        vectors, pairs = plain.v.weight.detach()[pool], find(test.entities)[test.pairs(relation)]
        for head, tail in pairs.tolist():
            filtered = torch.isin(pool, pairs[pairs[:, 0] == head, 1]).nonzero().flatten()
            queries.append((head, tail, vectors, filtered.to(plain.device)))
    chosen = random.Random(0).sample(queries, min(count, len(queries)))
    slow = seconds(lambda: [plain.rank(*query) for query in chosen], repeats=3)
    evaluate = Evaluator(model.graph, data)
    return slow / len(chosen), seconds(lambda: evaluate(model), repeats=3) / len(queries)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default="nell-zs")
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--queries", type=int, default=1000)
    parser.add_argument("--device", type=torch.device, default="cpu")
    arguments = parser.parse_args()

    data, config = open_data(arguments.data), PRESETS["paper"]
    device = arguments.device
    model, plain = Sazrl(data.train, config).to(device), PlainSazrl(data.train, config, device)
    print(f"{data.name}, `paper` preset; {hardware(device)}")
    for name, (slow, fast) in {
        "training step": time_steps(model, plain, arguments.steps),
        "test query": time_queries(model, plain, data, arguments.queries),
    }.items():
        print(
            f"{name:14} plain {slow * 1e3:8.2f} ms   kgzl {fast * 1e3:7.3f} ms   {slow / fast:.1f}x"
        )


if __name__ == "__main__":
    main()
