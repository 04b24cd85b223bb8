"""A query's relation graph, and the relations that are most related to others."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from matplotlib.figure import Figure

from kgzl.report.attention import QueryAttention
from kgzl.report.labels import shorten
from kgzl.report.plots.style import BLUE, GREY, INK, MUTED, ORANGE, WIDTH, new_figure, styled
from kgzl.report.related import Related

MOST_NEIGHBOURS = 12


@styled
def plot_query_graph(attention: QueryAttention) -> Figure:
    """The query relation among those it attends to most and, if there is room, their neighbours."""
    own, mean = attention.own, attention.mean
    shown = [place for place in range(len(attention.relations)) if place != own][:MOST_NEIGHBOURS]
    # In turn on the right and on the left, where long names have room.
    rows = max(2, math.ceil(len(shown) / 2))
    angles = np.linspace(1.1, -1.1, rows) * (1 - 1 / rows**2)
    sides = [(side * 1.8 * np.cos(a), 1.8 * np.sin(a)) for a in angles for side in (1, -1)]
    points = dict(zip(shown, sides, strict=False))

    figure = Figure(figsize=(WIDTH, 4.1))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-WIDTH / 2, WIDTH / 2), ylim=(-1.9, 2.2))
    axes.set_axis_off()
    links = {pair: float(attention.similarity[pair]) for pair in combinations(shown, 2)}
    for pair, similarity in links.items():
        if similarity:
            width = 0.3 + 1.7 * math.sqrt(similarity / max(links.values()))
            ends = np.array([points[place] for place in pair])
            axes.plot(*ends.T, color=GREY, alpha=0.5, linewidth=width, zorder=1)
    for place, (x, y) in points.items():
        if is_joined := place < len(mean):
            share = mean[place] / max(mean)
            axes.plot([0, x], [0, y], color=BLUE, alpha=0.5 + share / 2, linewidth=1 + 8 * share)
            axes.scatter(x, y, 760, "white", edgecolors=BLUE, linewidths=1.5, zorder=3)
            axes.text(x, y, f"{mean[place]:.2f}", ha="center", va="center", fontsize=8.5)
        else:
            axes.scatter(x, y, 130, GREY, edgecolors="white", zorder=3)
        name, align = shorten(attention.names[place], 36), "left" if x > 0 else "right"
        gap, colour = (0.28, INK) if is_joined else (0.16, MUTED)
        axes.text(x + math.copysign(gap, x), y, name, ha=align, va="center", color=colour)
    axes.scatter(0, 0, 1500, ORANGE, edgecolors="white", linewidths=2, zorder=3)
    axes.text(0, 0, f"{mean[own]:.2f}", ha="center", va="center", color="white", weight="bold")
    query = f"({shorten(attention.head_name, 40)}, {shorten(attention.names[own], 40)}, ?)"
    axes.text(0, 2.03, query, ha="center", va="center", color=ORANGE, weight="bold", fontsize=11)
    return figure


@styled
def plot_related(related: Sequence[Related]) -> Figure:
    """A panel for each relation, all on one scale."""
    columns = min(2, len(related))
    rows, bars = math.ceil(len(related) / columns), max(1, *(len(own.weights) for own in related))
    every = [0.0, *(weight for own in related for _, weight in own.weights)]
    figure = new_figure(rows * (0.55 + 0.36 * bars))
    for place, own in enumerate(related, 1):
        axes = figure.add_subplot(rows, columns, place, ylim=(bars - 0.1, -0.5))
        axes.set_title(shorten(own.name, 40) + " (new)" * own.is_new)
        axes.set_xlim(min(every), 1.15 * max(every) or 1)
        axes.set_axis_off()
        weights = [weight for _, weight in own.weights]
        drawn = axes.barh(np.arange(len(weights)) + 0.22, weights, 0.24, color=BLUE)
        axes.bar_label(drawn, fmt="%.3f", padding=4, color=MUTED, fontsize=8.5)
        for row, (name, _) in enumerate(own.weights or [("nothing related", 0)]):
            axes.text(0, row - 0.2, shorten(name, 52), va="center", in_layout=False)
    return figure
