"""One function for each command that runs a model."""

import sys
import warnings
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from kgzl import api, distributed
from kgzl.cli.arguments import pick
from kgzl.cli.printing import print_classification, print_ranking
from kgzl.data import Dataset, EntityText, load_dataset
from kgzl.evaluation import Baseline, Result, best_baseline
from kgzl.evaluation.reading import load_dataset_for
from kgzl.model import Model
from kgzl.prediction import Answers, DoubtfulQuery
from kgzl.prediction.answers import check_destination
from kgzl.storage.saved_model import is_model_folder


def train(arguments: Namespace) -> None:
    config = api.configure(arguments.model, arguments.preset, _settings(arguments))
    dataset = _load_together(load_dataset, arguments.data, arguments).without_test()
    options = pick(arguments, "device", "resume", "overwrite", "tensorboard")
    model = api.train(dataset, config, arguments.out, **options)
    if "valid" not in dataset.splits:
        return
    if len(dataset.false_triples("valid")):
        print_classification(model, api.classify(model, dataset, "valid"))
    else:
        print_ranking(model, *_rank(model, dataset, "valid"))


def pretrain(arguments: Namespace) -> None:
    options = pick(arguments, "device", "resume", "overwrite", "tensorboard")
    api.pretrain(arguments.graphs, arguments.out, **options, **_settings(arguments))


def update(arguments: Namespace) -> None:
    changes = pick(arguments, "add", "remove", "entities")
    if not any(changes.values()):
        raise ValueError("Give something to change: --add, --remove or --entities.")
    added, removed = api.update(
        arguments.folder, **changes, **pick(arguments, "columns", "encoding")
    )
    print(f"Updated {arguments.folder}. Facts added: {added:,}. Facts removed: {removed:,}.")


def evaluate(arguments: Namespace) -> None:
    if arguments.data is not None:
        model = _open_model(arguments)
        dataset = _load_together(partial(load_dataset_for, model), arguments.data, arguments)
    elif is_model_folder(Path(arguments.folder)):
        raise ValueError(f"{arguments.folder} is a model; give the data to evaluate it on too.")
    else:
        dataset = _load_together(load_dataset, arguments.folder, arguments)
        model = api.pretrained(dataset, device=arguments.device)
    split = arguments.split
    ranking = pick(arguments, "all_entities", "direction", "examples")
    groups = ["per_direction", "per_category", "per_novelty"] * arguments.breakdown
    if len(dataset.false_triples(split)) and not (groups or any(ranking.values())):
        result = api.classify(model, dataset, split)
        print_classification(model, result, arguments.json, arguments.per_relation)
    else:
        ranking["seed"] = arguments.seed
        groups += ["per_relation"] * arguments.per_relation
        print_ranking(model, *_rank(model, dataset, split, **ranking), arguments.json, groups)


def predict(arguments: Namespace) -> None:
    if arguments.out:
        check_destination(Path(arguments.out))
    with warnings.catch_warnings(action="ignore", category=DoubtfulQuery):  # they are notices too
        answers = _ask(arguments)
    for notice in answers.notices:
        print(notice, file=sys.stderr)
    if arguments.out:
        answers.save(arguments.out)
    elif arguments.json or arguments.csv:
        sys.stdout.write(answers.to_json() if arguments.json else answers.to_csv())
    else:
        sys.stdout.write(answers.to_table())
    if answers.unanswered:
        raise ValueError(f"{len(answers.unanswered):,} of the queries could not be answered.")


def export(arguments: Namespace) -> None:
    out = arguments.out or f"{Path(arguments.folder).resolve()}-vectors"
    _open_model(arguments).export(out, arguments.format)
    print(f"Wrote entities.{arguments.format} and relations.{arguments.format} in {out}")


def report(arguments: Namespace) -> None:
    from kgzl.report import write  # imports matplotlib, which no other command needs

    options = pick(arguments, "split", "head", "relation", "out", "columns", "encoding", "device")
    print(f"Wrote {write(arguments.folder, arguments.data, **options)}")


def _ask(arguments: Namespace) -> Answers:
    is_new = arguments.new or arguments.description is not None or arguments.types is not None
    if arguments.queries and (is_new or arguments.relation):
        raise ValueError(
            "With --queries, relations go in that file, and new entities in --entities FILE."
        )
    if not arguments.queries and arguments.relation is None:
        raise ValueError("--head and --tail need a --relation.")
    model = _open_model(arguments)
    if arguments.entities:
        model.add_entities(arguments.entities, encoding=arguments.encoding)
    options = pick(arguments, "top", "candidates", "of_type", "known", "examples", "explain")
    options["encoding"] = arguments.encoding
    if arguments.queries:
        return model.predict_many(arguments.queries, **options)
    end = "head" if arguments.head is not None else "tail"
    options |= pick(arguments, end, "relation")
    if is_new:
        options[end] = EntityText(options[end], arguments.description or "", arguments.types or ())
    return model.predict(**options)


def _settings(arguments: Namespace) -> dict[str, Any]:
    named = pick(arguments, "seed", "epochs")
    return dict(arguments.set) | {key: n for key, n in named.items() if n is not None}


def _open_model(arguments: Namespace) -> Model:
    return api.open_model(arguments.folder, **pick(arguments, "device", "columns", "encoding"))


def _load_together(load: Callable[..., Dataset], data: str, arguments: Namespace) -> Dataset:
    distributed.join()  # first, or the others would wait for a process that lacks the data
    with distributed.shared_refusals():
        return load(data, arguments.columns, arguments.encoding)


def _rank(
    model: Model, dataset: Dataset, split: str, **options: Any
) -> tuple[Result, Baseline[Result]]:
    """The model's result, and the better baseline's on the same queries."""
    model, evaluator = model.prepare(dataset, split, **options)
    return evaluator(model), best_baseline(model.graph, evaluator)
