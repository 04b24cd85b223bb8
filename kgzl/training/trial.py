"""Validation for data without a `valid` split: a trial run, on all but some held-out triples."""

import dataclasses
from collections.abc import Callable, Sequence
from contextlib import suppress
from statistics import fmean
from typing import Any, Literal

import numpy as np

from kgzl.data import Dataset, KnowledgeGraph
from kgzl.data.numbering import renumber
from kgzl.data.splits import By, split_graph
from kgzl.training.run import Run

SHARE = 0.1
FEWEST_TRIPLES = 50  # with fewer, the best epoch is mostly luck

Unit = Literal["relation", "entity"]


def run_trial(dataset: Dataset, by: Unit, fit: Callable[[Dataset], object], run: Run) -> int | None:
    """Has `fit` train a model that is then thrown away, unless that is done already.

    Args:
        by: what the model should meet as new. Failing that, single triples are held out.
        fit: validates by MRR. The splits that it gets keep the whole graph's numbering.

    Returns:
        The trial's best epoch, or None if the data has a `valid` split or is too small.
    """
    if "valid" in dataset.splits:
        return None
    if run.in_trial or not run.log.rows:
        if (data := _trial_data(dataset, by, run)) is None:
            return None
        run.in_trial = True
        fit(data)
        run.in_trial = False
        run.save(None)
    rows = (row for row in run.log.rows if row["phase"] == "trial")
    if (best := max(rows, key=_held_out_score, default=None)) is None:
        return None
    figure = f"held-out MRR {best['held_out_mrr']:.4f}"
    run.progress.say(f"The trial reached {figure} in epoch {best['epoch']}; now on every triple")
    return best["epoch"]


def _held_out_score(row: dict[str, Any]) -> float:
    return fmean(figure for name, figure in row.items() if name.startswith("held_out"))


def hold_out(
    dataset: Dataset, by: By, at_most: int | None = None, tries: int = 1
) -> Dataset | None:
    """Splits a tenth of the relations, entities or triples off `train`, as a `valid` split.

    Both splits keep the whole graph's numbering. Returns None if so many `tries` spare too little.
    """
    # Labels steer a split, and renaming things must not change a model that reads no names.
    whole = dataset.train
    nameless = KnowledgeGraph(_numbers(whole.entities), _numbers(whole.relations), whole.rows)
    size = at_most if at_most and at_most < SHARE * len(whole) else SHARE
    for seed in range(tries):
        with suppress(ValueError):
            parts = split_graph(nameless, by, valid=size, test=0.0, seed=seed)
            if len(parts["valid"]) >= FEWEST_TRIPLES:
                splits = {name: _within(whole, parts[name]) for name in ("train", "valid")}
                return Dataset(dataset.name, splits)
    return None


def _trial_data(dataset: Dataset, by: Unit, run: Run) -> Dataset | None:
    for unit in (by, "triple"):
        if (data := hold_out(dataset, unit)) is not None:
            size = len(data.split("valid"))
            run.progress.say(f"No valid split, so a trial holds out {size:,} triples, by {unit}")
            return data
    run.progress.say("No valid split, and too few triples to hold any out; running every epoch")
    return None


def _numbers(labels: Sequence[str]) -> list[str]:
    return list(map(str, range(len(labels))))


def _within(whole: KnowledgeGraph, part: KnowledgeGraph) -> KnowledgeGraph:
    """The triples of a part whose labels are the whole graph's ids."""
    ids = (np.array(labels, np.int64) for labels in (part.entities, part.relations))
    return dataclasses.replace(whole, rows=renumber(part.rows, *ids))
