"""Times every feature, in a running Python process and as a whole command.

An input is a data set's name, of which the training triples are used, or a number of triples to
generate. It is written to a file and split by triple, and the model trains for one epoch.
"""

import argparse
import itertools
import json
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import torch
from timing import hardware, python, seconds
from workloads import write_triples

import kgzl
import kgzl.report

HELD_OUT = 1000  # triples each for valid and test, or a tenth of a smaller input
REPEATS, BUDGET = 5, 4  # the median of five, or of as many as start within four seconds

Work = Callable[[], object]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", default=["5000", "fb13", "2000000"])
    parser.add_argument("--model", default="sazrl-plus")
    parser.add_argument("--settings", type=json.loads, default={}, help="as a JSON object")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", kgzl.DoubtfulQuery)

    print(f"{arguments.model}; {hardware(torch.device('cpu'))}")
    for code in ("import torch", "import kgzl", "import kgzl.ops", "from kgzl import train"):
        print(f"{code:24}{timed(partial(python, '-c', code)):10.3f} s", flush=True)
    for name in arguments.inputs:
        with tempfile.TemporaryDirectory() as folder:
            settings = {"epochs": 1} | arguments.settings
            print(f"\n{write_triples(name, path := Path(folder, 'facts.tsv'))}")
            print(f"{'Seconds':24}{'Python':>10}{'Command':>10}")
            for title, *works in features(path, arguments.model, settings):
                cells = (f"{timed(work):10.3f}" if work else "" for work in works)
                print(f"{title:24}{''.join(cells)}", flush=True)


def features(path: Path, kind: str, settings: dict) -> Iterator[tuple[str, Work, Work | None]]:
    """Each feature's two forms. Later ones use what the earlier ones wrote."""
    numbers = itertools.count()

    def new(stem: str) -> Path:
        own = path.with_name(stem)
        return own.with_name(f"{stem}{next(numbers)}") if own.exists() else own

    yield "read", lambda: kgzl.KnowledgeGraph.read(path), None
    yield "inspect", lambda: kgzl.inspect(path), lambda: command("inspect", path)
    held_out = min(HELD_OUT, len(kgzl.KnowledgeGraph.read(path)) // 10)
    sizes = {"valid": held_out, "test": held_out}
    yield (
        "split",
        lambda: kgzl.split(path, "triple", new("data"), **sizes),
        lambda: command("split", path, by="triple", out=new("data"), **sizes),
    )
    data, run = path.with_name("data"), path.with_name("run")
    changes = [f"--set={name}={value}" for name, value in settings.items()]
    yield (
        "train",
        lambda: kgzl.train(data, kind, new("run"), progress=False, **settings),
        lambda: command("train", data, *changes, model=kind, out=new("run")),
    )
    yield "load", lambda: kgzl.load(run), None
    yield (
        "load and evaluate",
        lambda: kgzl.evaluate(kgzl.load(run), data),
        lambda: command("evaluate", run, data),
    )

    model, asked = kgzl.load(run), kgzl.load_dataset(data).split("test").to_labels()
    queries = path.with_name("queries.tsv")
    queries.write_text("".join(f"{head}\t{relation}\n" for head, relation, _ in asked))
    heads = itertools.cycle(head for head, _, _ in asked)
    yield (
        "predict, new relation",
        lambda: model.predict(head=next(heads), relation="new"),
        lambda: command("predict", run, head=next(heads), relation="new"),
    )
    yield (
        f"predict {len(asked):,}, seen",
        lambda: model.predict_many(queries),
        lambda: command("predict", run, queries=queries),
    )
    if model.gives_confidences:
        test, relation = data / "test.tsv", asked[0][1]
        yield (
            f"check {len(asked):,}",
            lambda: model.check(test, progress=False),
            lambda: command("check", run, test),
        )
        yield (
            "rules of a relation",
            lambda: model.rules(relation),
            lambda: command("rules", run, relation=relation),
        )
    yield (
        "export",
        lambda: model.export(new("vectors")),
        lambda: command("export", run, out=new("vectors")),
    )
    yield "report", lambda: kgzl.report.write(run), lambda: command("report", run)


def timed(work: Work) -> float:
    return seconds(work, REPEATS, BUDGET)


def command(*words: object, **options: object) -> None:
    python("-m", "kgzl", *words, *(f"--{name}={value}" for name, value in options.items()))


if __name__ == "__main__":
    main()
