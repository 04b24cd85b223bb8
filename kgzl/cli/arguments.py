"""The command line's grammar."""

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="kgzl", description="Complete a knowledge graph, also for new relations and entities."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for declare, summary in (
        (_inspect, "count triples and degrees, and find leaks between splits"),
        (_split, "hold out relations, entities or triples"),
        (_train, "train a model and save it"),
        (_pretrain, "learn weights that serve any graph, from many graphs"),
        (_update, "add facts to a saved model or remove them, without training"),
        (_evaluate, "rank the answers of a split, or classify its true and false triples"),
        (_predict, "list the likeliest facts for one query or a file of them"),
        (_complete, "list the likeliest missing facts of the whole graph"),
        (_audit, "list the least likely known facts, each with a replacement"),
        (_check, "give the confidence of each triple in a file"),
        (_rules, "list the best rules of a relation, with their support and confidence"),
        (_report, "write one page of curves, results, attention weights and maps"),
        (_export, "write labelled entity and relation vectors"),
    ):
        name = declare.__name__.removeprefix("_")
        declare(commands.add_parser(name, help=summary, description=f"{summary.capitalize()}."))
    return parser


def pick(arguments: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names}


def _inspect(command: ArgumentParser) -> None:
    _takes_data(command)
    command.add_argument("--json", action="store_true", help="print JSON")


def _split(command: ArgumentParser) -> None:
    _takes_data(command)
    add = command.add_argument
    add("--by", required=True, choices=["relation", "entity", "triple"], help="what to hold out")
    add("--out", metavar="DIR", required=True, help="a new data folder")
    for split in ("--valid", "--test"):
        add(split, metavar="N", type=float, default=0.1, help="a share or a number (default: 0.1)")
    add("--seed", metavar="N", type=int, default=0, help="the same seed gives the same split")


def _train(command: ArgumentParser) -> None:
    _takes_data(command)
    add = command.add_argument
    add(
        "--model",
        default="sazrl-plus",
        help="sazrl-plus (default) or sazrl for new relations, presa for new entities",
    )
    add("--preset", metavar="NAME", help="default or, for sazrl and presa, paper")
    _takes_training_options(command)


def _pretrain(command: ArgumentParser) -> None:
    command.add_argument("graphs", nargs="+", metavar="DATA", help="files, folders or data sets")
    _takes_training_options(command)


def _update(command: ArgumentParser) -> None:
    add = command.add_argument
    add("folder", metavar="DIR", help="a saved model")
    add(
        "--add",
        metavar="FILE",
        help="facts to add, which may have new labels; false rows are kept as such",
    )
    add("--remove", metavar="FILE", help="facts to remove, before any are added")
    add("--entities", metavar="FILE", help="for presa, new entities: id, name, description, types")
    _takes_reading_options(command)


def _evaluate(command: ArgumentParser) -> None:
    _takes_model(command)
    _takes_data(command, nargs="?")
    add = command.add_argument
    add("--split", default="test", help="train, valid or test (default: test)")
    add("--all-entities", action="store_true", help="ignore candidate pools")
    add(
        "--direction",
        choices=["tail", "head", "both"],
        help="the end to ask for (default: tail, or both for presa); only tail uses pools",
    )
    add("--examples", metavar="K", type=int, default=0, help="show K triples of each relation")
    add("--seed", metavar="N", type=int, default=0, help="draws those examples")
    add("--per-relation", action="store_true", help="add a row for each relation")
    add("--breakdown", action="store_true", help="add rows by direction, category and novelty")
    add("--json", action="store_true", help="print JSON")


def _predict(command: ArgumentParser) -> None:
    _takes_model(command)
    _takes_reading_options(command)
    group = command.add_argument_group("what to ask")
    add = group.add_argument
    add("--head", metavar="H", help="ask for this entity's tails")
    add("--tail", metavar="T", help="ask for this entity's heads; with --head, for their relations")
    add("--queries", metavar="FILE", help="a table with two of head, relation and tail in a row")
    group.add_argument("--relation", metavar="R", help="seen in training, or new")
    group.add_argument(
        "--examples", metavar="FILE", help="head and tail pairs of R, true unless labelled false"
    )

    add = command.add_argument_group("which answers").add_argument
    add("--top", metavar="K", type=int, default=10, help="how many for each query (default: 10)")
    add("--candidates", metavar="FILE", help="only these entities, one to a line")
    add("--of-type", metavar="TYPE", help="only entities of this type")
    add(
        "--known",
        choices=["hide", "flag"],
        default="hide",
        help="what to do with training facts and examples (default: hide)",
    )

    _takes_output(command, "add similar relations and paths")

    add = command.add_argument_group(
        "new entities, for presa", "Each of the first three makes H or T the name of a new entity."
    ).add_argument
    add("--description", metavar="TEXT", help="what the entity is")
    add("--types", metavar="A|B", help="its types, separated by bars")
    add("--new", action="store_true", help="it has only a name")
    add("--entities", metavar="FILE", help="a table of more entities: id, name, description, types")


def _complete(command: ArgumentParser) -> None:
    add = _takes_search(
        command, "how many (default: 100, or all with --min-confidence)"
    ).add_argument
    add("--min-confidence", metavar="C", type=float, help="only facts with at least this, up to 1")
    _takes_output(command, "add the paths that support each fact")


def _audit(command: ArgumentParser) -> None:
    _takes_search(command, "how many (default: 100)", 100)
    _takes_output(command, "add the paths that support each fact")


def _check(command: ArgumentParser) -> None:
    _takes_model(command)
    command.add_argument(
        "triples", metavar="FILE", help="a head, a relation and a tail in each row"
    )
    _takes_reading_options(command)
    _takes_type(command)
    _takes_output(command, "add the paths that support each triple")


def _rules(command: ArgumentParser) -> None:
    _takes_search(command, "how many for each relation (default: 10)", 10)
    _takes_output(command, "add an example of each rule")


def _report(command: ArgumentParser) -> None:
    _takes_model(command)
    _takes_data(command, nargs="?")
    add = command.add_argument
    add("--split", help="the split of DATA to evaluate (default: test, or else valid)")
    add("--head", metavar="H", help="with --relation, the query to look into")
    add("--relation", metavar="R", help="seen in training, or new")
    add("--out", metavar="FILE", help="a new file or an earlier report (default: DIR/report.html)")


def _export(command: ArgumentParser) -> None:
    _takes_model(command)
    _takes_reading_options(command)
    add = command.add_argument
    add("--out", metavar="FOLDER", help="a new folder (default: DIR-vectors)")
    add("--format", choices=["parquet", "csv"], default="parquet", help="default: parquet")


def _takes_data(command: ArgumentParser, nargs: str | None = None) -> None:
    command.add_argument(
        "data",
        nargs=nargs,
        metavar="DATA",
        help="a file of triples, a data folder, or a data set's name, such as nell-zs or sample",
    )
    _takes_reading_options(command)


def _takes_reading_options(command: ArgumentParser) -> None:
    command.add_argument(
        "--columns",
        metavar="H,R,T",
        type=lambda text: [title.strip() for title in text.split(",")],
        help="the titles of the head, relation and tail columns, or their positions from 1",
    )
    command.add_argument(
        "--encoding", metavar="NAME", help="of text files that are not UTF-8, such as cp1252"
    )


def _takes_model(command: ArgumentParser) -> None:
    command.add_argument(
        "folder",
        metavar="MODEL_OR_DATA",
        help="a saved model, or data for the pre-trained one to answer from",
    )
    _takes_device(command)


def _takes_search(command: ArgumentParser, top: str, default: int | None = None) -> ArgumentParser:
    _takes_model(command)
    _takes_reading_options(command)
    add = command.add_argument
    add("--relation", metavar="R", action="append", help="only this relation; may be repeated")
    _takes_type(command)
    add("--top", metavar="K", type=int, default=default, help=top)
    return command


def _takes_type(command: ArgumentParser) -> None:
    command.add_argument("--of-type", metavar="TYPE", help="only facts with an end of this type")


def _takes_output(command: ArgumentParser, explanation: str) -> None:
    group = command.add_argument_group("output")
    group.add_argument("--explain", action="store_true", help=explanation)
    add = group.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="print JSON")
    add("--csv", action="store_true", help="print CSV")
    add("--out", metavar="FILE", help="write a new .csv, .tsv, .json, .jsonl, .parquet or .nt file")


def _takes_training_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--out", metavar="DIR", required=True, help="a new folder for the model")
    add("--seed", metavar="N", type=int, help="the same seed gives the same model")
    add("--epochs", metavar="N", type=int, help="the most epochs")
    add(
        "--set",
        metavar="NAME=VALUE",
        type=_setting,
        action="append",
        default=[],
        help="change any other setting, such as use_names=true; may be repeated",
    )
    add("--resume", action="store_true", help="go on with the interrupted run in DIR")
    add("--overwrite", action="store_true", help="replace the model or run in DIR")
    add("--tensorboard", action="store_true", help="also write the metrics for TensorBoard")
    _takes_device(command)


def _takes_device(command: ArgumentParser) -> None:
    command.add_argument("--device", help="cpu, cuda or cuda:N (default: a usable GPU)")


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    try:
        return name, json.loads(value.lower())
    except ValueError:
        return name, value
