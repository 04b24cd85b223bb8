"""Trains PReSA's ablations (Table 6), or one model for each batch size (Figure 3).

Each run is kept under --runs, so the same command goes on after an interruption.
"""

import argparse
import dataclasses
import json
from pathlib import Path
from typing import Any
from unittest import mock

from matplotlib.figure import Figure
from timing import hardware

import kgzl
from kgzl.evaluation import Result
from kgzl.presa import PRESETS
from kgzl.presa.encodings import Encodings
from kgzl.training import choose_device

# The paper's prompts for schemas, loss and negatives, at a size that a CPU can train.
FROZEN = dataclasses.replace(
    PRESETS["paper"],
    encoder="sentence-transformers/all-MiniLM-L6-v2",
    tuned_layers=0,
    neighbour_names=0,
    entity_dim=256,
    hidden_dim=512,
    learning_rate=2e-3,
)
BASES = {"frozen": FROZEN, "paper": PRESETS["paper"]}

# Guided negatives double a query's rivals, so the paper makes up for them with a larger batch.
ABLATIONS: dict[str, dict[str, Any]] = {
    "whole": {},
    "no types": {"use_types": False},
    "no guided negatives": {"guided_weight": 0.0},
    "  and twice the batch": {"guided_weight": 0.0, "batch_size": 2 * FROZEN.batch_size},
}
PUBLISHED_MRR = {
    "humanwiki-ind": (0.410, 0.397, None, 0.402),
    "humanwiki-trans": (0.475, 0.479, None, 0.474),
    "wn18rr-ind": (0.323, 0.317, None, 0.325),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("data", nargs="*", default=list(PUBLISHED_MRR))
    parser.add_argument("--base", choices=BASES, default="frozen")
    parser.add_argument("--sizes", type=int, nargs="+", default=[128, 256, 512, 1024, 2048])
    parser.add_argument("--settings", type=json.loads, default={}, help="as a JSON object")
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    arguments = parser.parse_args()

    print(f"`{arguments.base}` base, {arguments.settings}; {hardware(choose_device(None))}")
    for name in arguments.data:
        # A frozen encoder then reads the data's texts once for all of its runs.
        with mock.patch("kgzl.presa.training.Encodings", return_value=Encodings()):
            STUDIES[arguments.study](name, arguments)


def ablations(name: str, arguments: argparse.Namespace) -> None:
    results = {title: run(name, arguments, **own) for title, own in ABLATIONS.items()}
    print(f"\n{results['whole'].protocol}")
    print(f"{'':24}{'MRR':>8}{'Hits@1':>8}{'Hits@10':>9}{'Paper MRR':>11}")
    published = dict(zip(results, PUBLISHED_MRR.get(name, ()), strict=False))
    for title, found in results.items():
        beside = f"{paper:.3f}" if (paper := published.get(title)) else "-"
        print(f"{title:24}{found.mrr:8.3f}{found.hits[1]:8.3f}{found.hits[10]:9.3f}{beside:>11}")


def batch_sizes(name: str, arguments: argparse.Namespace) -> None:
    figure = Figure(layout="constrained")
    axes = figure.add_subplot(title=name, xlabel="Negatives", ylabel="Test MRR")
    for title, weight in (("in-batch and guided", FROZEN.guided_weight), ("in-batch", 0.0)):
        sizes = arguments.sizes
        results = [run(name, arguments, batch_size=n, guided_weight=weight) for n in sizes]
        points = (f"{size}: {found.mrr:.3f}" for size, found in zip(sizes, results, strict=True))
        print(f"{title} negatives, MRR by batch size: {', '.join(points)}", flush=True)
        negatives = [size * (2 if weight else 1) for size in sizes]
        axes.plot(negatives, [found.mrr for found in results], marker="o", label=title)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.legend()
    figure.savefig(path := arguments.runs / f"{Path(name).name}-batch-size.png")
    print(f"{results[0].protocol}\nThe figure is {path}")


def run(name: str, arguments: argparse.Namespace, **settings: Any) -> Result:
    settings = arguments.settings | settings
    config, data = dataclasses.replace(BASES[arguments.base], **settings), kgzl.load_dataset(name)
    traits = ["types"] * config.use_types + ["guided"] * bool(config.guided_weight)
    parts = Path(name).name, arguments.base, *traits, config.batch_size, config.seed
    out = arguments.runs / "-".join(map(str, parts))
    return kgzl.evaluate(kgzl.train(data, config, out, resume=True), data)


STUDIES = {"ablations": ablations, "batch-size": batch_sizes}

if __name__ == "__main__":
    main()
