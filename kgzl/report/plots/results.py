"""Learning curves, and results beside the baseline."""

from itertools import cycle

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kgzl.report.comparison import Comparison
from kgzl.report.history import History
from kgzl.report.labels import shorten
from kgzl.report.plots.style import BLUE, COLOURS, FAINT, GREY, INK, MUTED, new_figure, styled

MOST_RELATIONS = 32
WORDS = {"_": " ", "held out": "held-out", "few shot": "few-shot", "mrr": "MRR"}


@styled
def plot_learning_curves(history: History) -> Figure:
    """The loss in each epoch and, beside it, any validation scores. A trial's lines are dashed."""
    if not history.curves:
        raise ValueError("The folder has no metrics of its training.")
    panels: dict[str, list[tuple[str, str]]] = {}
    for phase, key in history.curves:
        title = "Training loss" if key == "loss" else "Validation"
        panels.setdefault(title, []).append((phase, key))
    figure = new_figure(3)
    for place, (title, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), place, title=title, xlabel="epoch")
        for (phase, key), colour in zip(curves, cycle(COLOURS)):
            values, is_trial = history.curves[phase, key], phase == "trial"
            label = shorten("trial's " * is_trial + _spell(key), 40)
            line = ".--" if is_trial else ".-"
            axes.plot(list(values), list(values.values()), line, color=colour, label=label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(axis="y")
        axes.legend()
    return figure


@styled
def plot_metrics(comparison: Comparison) -> Figure:
    """A pair of bars for each metric."""
    figure = _comparing(comparison, 2.9)
    axes, places = figure.add_subplot(), np.arange(len(comparison.metrics))
    model, baseline = zip(*comparison.metrics.values(), strict=True)
    for shift, values, colour, label in (
        (-0.18, model, BLUE, comparison.kind),
        (0.18, baseline, GREY, comparison.baseline),
    ):
        bars = axes.bar(places + shift, values, 0.34, color=colour, label=label)
        axes.bar_label(bars, fmt="%.3f", padding=2)
    axes.set_xticks(places, list(comparison.metrics), color=INK)
    axes.set(ylim=(0, 1.1), xlim=(places.mean() - 2.6, places.mean() + 2.6))
    axes.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=2)
    return figure


@styled
def plot_per_relation(comparison: Comparison) -> Figure:
    """The relations with the most triples, with the model's best at the top."""
    rows = sorted(comparison.per_relation[:MOST_RELATIONS], key=lambda row: row.scores.model)
    figure = _comparing(comparison, 1.1 + 0.23 * len(rows))
    axes, places = figure.add_subplot(xlabel=comparison.main_metric), range(len(rows))
    model, baseline = zip(*(row.scores for row in rows), strict=True)
    axes.hlines(places, baseline, model, color=FAINT, linewidth=4, zorder=1)
    axes.scatter(model, places, 42, BLUE, label=comparison.kind, zorder=3)
    axes.scatter(
        baseline, places, 70, "white", edgecolors=MUTED, label=comparison.baseline, zorder=2
    )
    # The left-to-right mark keeps the count out of an Arabic or Hebrew name.
    labels = [f"{shorten(row.name, 44)}\u200e  ({row.triples:,})" for row in rows]
    axes.set_yticks(places, labels, color=INK)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.7, len(rows) - 0.3))
    axes.grid(axis="x")
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def _comparing(comparison: Comparison, height: float) -> Figure:
    """The warning is part of the figure, which may be shown without the page."""
    figure = new_figure(height + 0.3 * bool(comparison.caveat))
    if comparison.caveat:
        figure.suptitle(comparison.caveat, color="#9a3412", fontsize="medium")
    return figure


def _spell(key: str) -> str:
    for word, spelling in WORDS.items():
        key = key.replace(word, spelling)
    return key
