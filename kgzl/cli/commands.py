"""One function for each command."""

import json
import sys
from argparse import Namespace

from kgzl import api
from kgzl.data import load_dataset
from kgzl.evaluation import Evaluator, LinkBaseline, metrics_table
from kgzl.model import Model


def train(arguments: Namespace) -> None:
    named = {"seed": arguments.seed, "epochs": arguments.epochs}
    settings = dict(arguments.set) | {key: n for key, n in named.items() if n is not None}
    config = api.configure(arguments.model, arguments.preset, settings)
    dataset = load_dataset(arguments.data).without_test()
    model = api.train(dataset, config, arguments.out, device=arguments.device)
    if "valid" in dataset.splits:
        _print_metrics(model, Evaluator(model.graph, dataset, "valid"))


def evaluate(arguments: Namespace) -> None:
    model = api.load(arguments.folder, arguments.device)
    evaluator = Evaluator(
        model.graph,
        arguments.data,
        arguments.split,
        all_entities=arguments.all_entities,
        direction=arguments.direction,
    )
    _print_metrics(model, evaluator, arguments.json, arguments.per_relation)


def predict(arguments: Namespace) -> None:
    model = api.load(arguments.folder, arguments.device)
    relation = arguments.relation
    rows = model.predict(
        head=arguments.head, relation=relation, tail=arguments.tail, top=arguments.top
    )
    if relation not in model.graph.relation_ids:
        print(f"{relation!r} was not in training, so these answers are zero-shot.", file=sys.stderr)
    if arguments.json:
        print(json.dumps([row._asdict() for row in rows], indent=2))
        return
    for row in rows:
        print(f"{row.score:8.3f}  {row.head}  {row.relation}  {row.tail}")


def _print_metrics(
    model: Model, evaluator: Evaluator, as_json: bool = False, per_relation: bool = False
) -> None:
    result, baseline = evaluator(model), evaluator(LinkBaseline(model.graph))
    if as_json:
        beside = {"name": LinkBaseline.name, **baseline.overall()}
        print(json.dumps({"model": model.kind, **result.to_dict(), "baseline": beside}, indent=2))
        return
    print(result.protocol)
    print(metrics_table({model.kind: result.overall(), LinkBaseline.name: baseline.overall()}))
    if per_relation:
        print()
        print(metrics_table({name: part.overall() for name, part in result.per_relation.items()}))
