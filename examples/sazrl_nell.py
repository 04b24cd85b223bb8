"""Trains both SAZRL models on NELL-ZS, then ranks facts of 32 relations that neither has seen."""

import argparse
import warnings
from pathlib import Path

from common import open_data, unused_folder

import kgzl
from kgzl.data import Dataset
from kgzl.evaluation import Evaluator, best_baseline, metrics_table

# Table 1 of the SAZRL paper.
PUBLISHED = {"mrr": 0.270, "hits@1": 0.196, "hits@5": 0.343, "hits@10": 0.400}
EXAMPLES = 5


def show_predictions(model: kgzl.Model, data: Dataset) -> None:
    facts = data.split("test").to_labels()
    known = model.graph.entity_ids
    facts = [fact for fact in facts if fact[0] in known and fact[2] in known]
    head, relation, _ = facts[len(facts) // 3]
    others = [(h, t) for h, r, t in facts if r == relation and h != head]
    for examples in ([], others[:EXAMPLES]):
        print(f"\n({head}, {relation}, ?) among all entities")
        print(model.predict(head=head, relation=relation, top=2, examples=examples, explain=True))
    print("In the test split:", *[t for h, r, t in facts if (h, r) == (head, relation)][:5])


def main() -> None:
    warnings.simplefilter("ignore", kgzl.DoubtfulQuery)  # printed answers show their notices
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="a new folder for sazrl-plus (default: in runs/)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--epochs", type=int, help="for both models (default: each one's own)")
    arguments = parser.parse_args()

    name, data = open_data("nell-zs")
    out = arguments.out or unused_folder(name)
    settings = {"seed": arguments.seed} | ({"epochs": arguments.epochs} if arguments.epochs else {})
    plus = kgzl.train(data, "sazrl-plus", out, **settings)
    sazrl = kgzl.train(data, "sazrl", unused_folder(f"{name}-sazrl"), **settings)

    evaluate = Evaluator(data.train, data, "test")
    baseline = best_baseline(data.train, evaluate)
    rows = {baseline.name: baseline.result.overall()}
    if name == "nell-zs":
        rows["SAZRL, as published"] = PUBLISHED
    rows["SAZRL, this run"] = evaluate(sazrl).overall()
    rows["sazrl-plus, pre-trained"] = evaluate(kgzl.pretrained(data)).overall()
    rows["sazrl-plus"] = evaluate(plus).overall()
    rows[f"sazrl-plus, {EXAMPLES} examples"] = kgzl.evaluate(
        plus, data, examples=EXAMPLES
    ).overall()
    print(f"\n{evaluate.protocol}\n{metrics_table(rows)}")
    print("The examples are test triples of each relation, and are left out of the last row.")
    show_predictions(plus, data)
    print(f"\nThe model is in {out}; try `kgzl predict {out} --head H --relation R --explain`.")


if __name__ == "__main__":
    main()
