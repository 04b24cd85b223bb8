"""Times a saved model's answers in Python, by the kind of query."""

import argparse
import warnings
from functools import partial

import torch
from timing import hardware, seconds

import kgzl


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="a saved model")
    parser.add_argument("--queries", type=int, default=2000)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", kgzl.DoubtfulQuery)

    model = kgzl.load(arguments.folder, "cpu")
    graph = model.graph
    rows = graph.triples[torch.randperm(len(graph), generator=torch.Generator().manual_seed(0))]
    facts = kgzl.KnowledgeGraph(graph.entities, graph.relations, rows[: arguments.queries])
    seen = [(head, relation, None) for head, relation, _ in facts.to_labels()]
    new = [(head, "a new relation", None) for head, _, _ in seen]
    print(f"{model.kind}: {graph.describe()}; {hardware(model.device)}")

    for name, queries in (("new relation", new), ("seen relation", seen)):
        asks = (partial(model.predict, head=h, relation=r) for h, r, _ in queries[:200])
        show(f"a query, {name}", torch.tensor([seconds(ask) for ask in asks]).median())
        show("  each of many at once", seconds(partial(model.predict_many, queries)) / len(queries))
    head, relation, _ = seen[0]
    asks = (partial(model.predict, head=h, relation=relation) for h, _, _ in seen[:200])
    show("a query, the same relation again", torch.tensor([seconds(ask) for ask in asks]).median())
    if model.takes_examples:
        pairs = [fact[::2] for fact in facts.to_labels()]
        ask = partial(model.predict, head=head, relation="a new relation")
        asks = (partial(ask, examples=pairs[start : start + 5]) for start in range(0, 100, 5))
        show("a query with 5 new examples", torch.tensor(list(map(seconds, asks))).median())
        show("a query with explanations", seconds(partial(ask, explain=True), 20))
    if model.kind == "presa":
        text = kgzl.EntityText("Ingrid Example", "Norwegian marine biologist", ("human",))
        show(
            "a query, new entity", seconds(lambda: model.predict(head=text, relation=relation), 20)
        )
    show("the nearest labels to a slip", seconds(lambda: model.labels.lacks(head[:-1]), 5))


def show(name: str, duration: float | torch.Tensor) -> None:
    print(f"{name:32}{1000 * duration:10.2f} ms", flush=True)


if __name__ == "__main__":
    main()
