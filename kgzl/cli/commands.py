"""One function for each command that runs a model."""

import sys
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from kgzl import api, distributed
from kgzl.cli.arguments import pick
from kgzl.cli.printing import print_classification, print_ranking
from kgzl.data import Dataset, EntityText, load_dataset
from kgzl.evaluation import Baseline, Result, best_baseline
from kgzl.evaluation.reading import load_dataset_for
from kgzl.model import Model
from kgzl.prediction import Answers, DoubtfulQuery
from kgzl.prediction.formats import check_destination, save_rows, write_rows
from kgzl.prediction.review import Review
from kgzl.prediction.rows import Rows
from kgzl.storage.saved_model import is_model_folder

Part = TypeVar("Part", bound=Rows)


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
    added, removed, refuted = api.change_folder(
        arguments.folder, **changes, **pick(arguments, "columns", "encoding")
    )
    counts = f"Facts added: {added:,}. Facts removed: {removed:,}."
    counts += f" Counter-examples now kept: {refuted:,}." * bool(refuted)
    print(f"Updated {arguments.folder}. {counts}")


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
    _check_output(arguments)
    with warnings.catch_warnings(action="ignore", category=DoubtfulQuery):  # they are notices too
        answers = _ask(arguments)
    _deliver(iter([answers]), arguments)
    if answers.unanswered:
        raise ValueError(f"{len(answers.unanswered):,} of the queries could not be answered.")


def complete(arguments: Namespace) -> None:
    top, least = arguments.top, arguments.min_confidence
    top = 100 if top is None and least is None else top
    _deliver(_review(arguments).complete(top, arguments.relation, least or 0), arguments)


def audit(arguments: Namespace) -> None:
    _deliver(_review(arguments).audit(arguments.top, arguments.relation), arguments)


def check(arguments: Namespace) -> None:
    parts = _review(arguments).check(arguments.triples, arguments.columns, arguments.encoding)
    if unanswered := _deliver(parts, arguments).unanswered:
        raise ValueError(f"{len(unanswered):,} of the triples could not be checked.")


def rules(arguments: Namespace) -> None:
    _deliver(_review(arguments).rules(arguments.relation, arguments.top), arguments)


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
    parts = sum(part is not None for part in pick(arguments, "head", "relation", "tail").values())
    is_one_question = parts == 0 if arguments.queries else parts >= 2
    if not is_one_question:
        raise ValueError("Give two of --head, --relation and --tail, or else --queries.")
    model = _open_model(arguments)
    if arguments.entities:
        model.add_entities(arguments.entities, encoding=arguments.encoding)
    options = pick(arguments, "top", "candidates", "of_type", "known", "examples", "explain")
    options["encoding"] = arguments.encoding
    if arguments.queries:
        return model.predict_many(arguments.queries, **options)
    end = "head" if arguments.head is not None else "tail"
    options |= pick(arguments, "head", "relation", "tail")
    if is_new:
        options[end] = EntityText(options[end], arguments.description or "", arguments.types or ())
    return model.predict(**options)


def _review(arguments: Namespace) -> Review:
    distributed.join()
    distributed.on_leader(_check_output)(arguments)
    model = _open_model(arguments)
    with distributed.shared_refusals():
        return model.review(arguments.of_type, arguments.explain, progress=True)


def _check_output(arguments: Namespace) -> None:
    if arguments.out:
        check_destination(Path(arguments.out))


def _deliver(parts: Iterator[Part], arguments: Namespace) -> Part:
    """Prints or saves a result part by part, and returns the first part, which has the notices."""
    first = next(parts)
    if distributed.is_leader():
        for notice in first.notices:
            print(notice, file=sys.stderr)
        if arguments.out:
            save_rows(chain([first], parts), Path(arguments.out))
        else:
            format = "json" if arguments.json else "csv" if arguments.csv else "table"
            write_rows(chain([first], parts), format, sys.stdout)
    return first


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
