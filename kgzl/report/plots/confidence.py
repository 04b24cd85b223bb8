"""Calibration, and the precision of suggestions."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from kgzl.report.confidence import LEAST_CONFIDENCE, CalibrationCurve, Precision
from kgzl.report.plots.style import BLUE, GREY, MUTED, WIDTH, new_figure, styled

HEIGHT = 4


@styled
def plot_calibration(curve: CalibrationCurve) -> Figure:
    """A point for each bin, over a bar for its number of triples."""
    if not curve.bins:
        raise ValueError("The curve has no triples.")
    lows, confidences, shares, triples = map(np.array, zip(*curve.bins, strict=True))
    figure = new_figure(HEIGHT, WIDTH / 2)
    axes, counts = figure.subplots(2, sharex=True, height_ratios=[5, 1])
    start = 0 if curve.split else LEAST_CONFIDENCE
    axes.plot([start, 1], [start, 1], "--", color=GREY, label="perfect calibration")
    label = "measured"
    if curve.error is not None:
        label = f"error from {LEAST_CONFIDENCE} up: {curve.error:.3f}"
    axes.plot(confidences, shares, "o-", color=BLUE, label=label, clip_on=False)
    truth = f"labelled true in {curve.split}" if curve.split else "that the graph holds"
    axes.set(ylabel=f"share {truth}", xlim=(start, 1), ylim=(0, 1))
    axes.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=2)

    bars = counts.bar(lows + 0.05, triples, 0.09, color=GREY)
    counts.bar_label(bars, fmt="{:,.0f}", padding=1, color=MUTED, fontsize="small")
    counts.set(xlabel="confidence", ylabel="triples", yticks=[], ylim=(0, 1.5 * triples.max()))
    counts.spines["left"].set_visible(False)
    figure.align_ylabels()
    return figure


@styled
def plot_precision(precision: Precision) -> Figure:
    """The share of the first suggestions that is held out, against their number."""
    if not (count := len(shares := precision.shares)):
        raise ValueError("There are no suggestions.")
    figure = new_figure(HEIGHT, WIDTH / 2)
    axes, numbers = figure.add_subplot(xlabel="suggestions, best first"), np.arange(1, count + 1)
    if (findable := len(precision.findable)) < count:
        most = np.minimum(1, findable / numbers)
        axes.plot(numbers, most, "--", color=GREY, label="the most possible", clip_on=False)
    label = f"of the first {count:,}: {shares[-1]:.3f}"
    axes.plot(numbers, shares, "o-", color=BLUE, label=label, markevery=[-1], clip_on=False)
    axes.set(ylabel=f"share in {' or '.join(precision.splits)}", xlim=(0, count), ylim=(0, 1))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=2)
    return figure
