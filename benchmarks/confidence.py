"""How well sazrl-plus completes and audits a graph, and how true its confidences are.

complete: the share of the likeliest missing facts that are in the held-out splits.
audit: after wrong facts are planted, their share among the least likely facts.
calibration: over all triples with a confidence of 0.3 or more, in bins of 0.1, the mean distance
    between the confidence and the share that the graph holds.
"""

import argparse
import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np
import torch
from timing import hardware

import kgzl
from kgzl.data import Dataset
from kgzl.report import graph_calibration, suggestion_precision

SUGGESTED, PLANTED_SHARE, SUSPECTED = 1000, 0.01, 300
T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def plant(
    graph: kgzl.KnowledgeGraph, keeps_true: bool, seed: int
) -> tuple[kgzl.KnowledgeGraph, set]:
    """Swaps the tails of some facts, each for an evenly drawn other tail of its relation."""
    random, rows = np.random.default_rng(seed), graph.rows
    tails = [graph.pairs(relation)[:, 1].unique().numpy() for relation in graph.relations]
    taken, wrong = set(map(tuple, rows.tolist())), {}
    for row in random.permutation(len(rows)):
        head, relation, _ = rows[row].tolist()
        if (fact := (head, relation, int(random.choice(tails[relation])))) not in taken:
            taken.add(fact)
            wrong[row] = fact
        if len(wrong) >= PLANTED_SHARE * len(rows):
            break
    true = rows if keeps_true else np.delete(rows, list(wrong), axis=0)
    labels, false = (graph.entities, graph.relations), np.array([*wrong.values()])
    spoilt = kgzl.KnowledgeGraph(*labels, np.concatenate([true, false]))
    return spoilt, set(kgzl.KnowledgeGraph(*labels, false).to_labels())


def measure(data: Dataset, arguments: argparse.Namespace) -> None:
    def model_of(facts: kgzl.KnowledgeGraph) -> kgzl.Model:
        """Neither held-out split is seen, since the suggestions are looked up in them."""
        return kgzl.train(facts, progress=False) if arguments.adapt else kgzl.pretrained(facts)

    def say(text: str) -> None:
        print(f"{data.name}: {text}", flush=True)

    if {"complete", "calibration"} & set(arguments.measures):
        model, seconds = timed(lambda: model_of(data.train))
        say(f"the model took {seconds:.0f} s")
    if "complete" in arguments.measures:
        found, seconds = timed(lambda: model.over(model.graph).complete(SUGGESTED, progress=False))
        share = suggestion_precision(found, model.graph, data, arguments.splits).shares[-1]
        say(f"{share:.3f} of the top {len(found):,} are held out; {seconds:.1f} s")
    if "calibration" in arguments.measures:
        curve = graph_calibration(model)
        say(f"calibration error {curve.error:.3f} over {curve.triples:,} triples")
    for keeps_true in (False, True) if "audit" in arguments.measures else ():
        graph, wrong = plant(data.train, keeps_true, arguments.seed)
        auditor, count = model_of(graph), min(SUSPECTED, len(wrong))
        found, seconds = timed(lambda m=auditor, n=count: m.over(m.graph).audit(n, progress=False))
        share = np.mean([row[:3] in wrong for row in found])
        where = "beside" if keeps_true else "in place of"
        say(f"{share:.3f} of the lowest {count} were planted {where} a true fact; {seconds:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add, measures = parser.add_argument, ["complete", "calibration", "audit"]
    add("data", nargs="*", default=["codex-s"])
    add("--adapt", action="store_true", help="run kgzl.train on each graph first")
    add("--measures", nargs="+", choices=measures, default=measures)
    add("--splits", nargs="+", default=["valid", "test"], help="in which to look suggestions up")
    add("--seed", type=int, default=0, help="of the planted facts")
    arguments = parser.parse_args()
    print(hardware(torch.device("cpu")))
    for name in arguments.data:
        measure(kgzl.load_dataset(name), arguments)


if __name__ == "__main__":
    main()
