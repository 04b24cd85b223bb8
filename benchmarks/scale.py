"""SAZRL's default preset on large generated graphs. Their accuracy says nothing about real data.

train: trains, saves, loads and evaluates at Wiki-ZS's size.
steps: the time of a step with ten times the triples, and with more entities for the same triples.
million: ranks among a million entities.
"""

import argparse
import dataclasses
import multiprocessing
import resource
import tempfile

import torch
from timing import hardware, seconds
from workloads import generated_graph, new_relations

import kgzl
from kgzl.data import Dataset, KnowledgeGraph
from kgzl.evaluation import Evaluator
from kgzl.ops import induced_subgraphs
from kgzl.sazrl import Sazrl, SazrlConfig, Trainer, query_graphs

TRIPLES, ENTITIES, RELATIONS = 702_000, 606_000, 537  # Wiki-ZS's


def train(options: argparse.Namespace) -> None:
    graph = generated_graph(TRIPLES, ENTITIES, RELATIONS)
    valid = new_relations(graph, "valid", options.queries // 4, 5)
    test = new_relations(graph, "test", options.queries, 10)
    data = Dataset("generated", {"train": graph, "valid": valid, "test": test})
    print(f"Generated, {graph.describe()}")
    with tempfile.TemporaryDirectory() as folder:
        settings = {"epochs": options.epochs, "device": options.device}
        time = seconds(lambda: kgzl.train(data, options.model, folder, **settings))
        print(f"  epochs={options.epochs} with validation and saving: {time:.0f} s, {peak()}")
        rank(kgzl.load(folder, options.device), data)


def steps(options: argparse.Namespace) -> None:
    graph = generated_graph(TRIPLES, ENTITIES, RELATIONS)
    for factor in (1, 2, 4):
        time_steps(spread_out(graph, factor), options)
    time_steps(generated_graph(10 * TRIPLES, ENTITIES, RELATIONS), options)


def million(options: argparse.Namespace) -> None:
    graph = generated_graph(1_200_000, 1_000_000, RELATIONS)
    model = Sazrl(graph, SazrlConfig()).to(options.device)
    table = model.network.entities.nbytes / 1e9
    print(f"Generated, {graph.describe()}; untrained, with {table:.1f} GB of vectors, {peak()}")
    for size in (options.queries // 4, options.queries):
        test = new_relations(graph, "test", size, 10)
        rank(model, Dataset("generated", {"train": graph, "test": test}))


def spread_out(graph: KnowledgeGraph, factor: int) -> KnowledgeGraph:
    """The same triples, scattered over `factor` times as many entities."""
    entities = [f"e{number}" for number in range(factor * len(graph.entities))]
    triples = graph.triples * torch.tensor([factor, 1, factor])
    return dataclasses.replace(graph, entities=entities, rows=triples)


def time_steps(graph: KnowledgeGraph, options: argparse.Namespace) -> None:
    trainer, epoch, sizes = Trainer(Sazrl(graph, SazrlConfig()).to(options.device)), [], []

    def counting(*args, **kwargs):
        triples, ptr = induced_subgraphs(*args, **kwargs)
        sizes.append(len(triples))
        return triples, ptr

    query_graphs.induced_subgraphs = counting
    set_up = seconds(lambda: epoch.extend(trainer.new_epoch()))
    warm_up, *batches = epoch[: options.steps + 1]
    trainer.step(warm_up)
    step = seconds(lambda: [trainer.step(batch) for batch in batches]) / len(batches)
    print(
        f"Generated, {graph.describe()}\n"
        f"  {step * 1e3:.0f} ms a step, on a subgraph of {sum(sizes) // len(sizes):,} triples; "
        f"an epoch has {len(epoch):,} steps and {set_up:.1f} s of set-up"
    )


def rank(model: kgzl.Model, data: Dataset) -> None:
    results = []
    time = seconds(lambda: results.append(Evaluator(model.graph, data)(model)))
    (result,) = results
    print(
        f"  {result.queries:,} queries among all entities: MRR {result.mrr:.3f}, {time:.0f} s, "
        f"{peak()}"
    )


def peak() -> str:
    host = f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.1f} GB"
    if not torch.cuda.is_initialized():
        return host
    return f"{host} and {torch.cuda.max_memory_allocated() / 1e9:.1f} GB on the GPU"


MEASURES = {"train": train, "steps": steps, "million": million}


def measure(name: str, options: argparse.Namespace) -> None:
    torch.manual_seed(0)
    MEASURES[name](options)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", nargs="?", choices=MEASURES, help="default: all")
    parser.add_argument("--model", default="sazrl", help="or sazrl-plus, for `train`")
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--steps", type=int, default=40, help="how many to time")
    parser.add_argument("--queries", type=int, default=1000)
    parser.add_argument("--device", type=torch.device, default="cpu")
    options = parser.parse_args()

    print(hardware(options.device), flush=True)
    for name in [options.measure] if options.measure else MEASURES:
        # In a process of its own, so that each peak of memory is its own too.
        process = multiprocessing.get_context("spawn").Process(target=measure, args=(name, options))
        process.start()
        process.join()
        if process.exitcode:
            raise SystemExit(f"{name} failed.")


if __name__ == "__main__":
    main()
