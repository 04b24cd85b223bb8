"""Scatter plots of t-SNE maps."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox

from kgzl.report.labels import shorten, width_of
from kgzl.report.maps import Map
from kgzl.report.plots.style import BLUE, COLOURS, GREY, INK, MUTED, ORANGE, PAPER, WIDTH, styled

LEGEND_ROW, MARGIN = 0.24, 0.3  # inches, like all coordinates here
LETTER_WIDTH, LINE_HEIGHT, GAP = 0.068, 0.16, 0.08
LEGEND_COLUMNS, MOST_NAMES = 3, 40
NOTABLE = 4  # the first points, which are named even if they touch another


@styled
def plot_map(found: Map) -> Figure:
    """Names are written where they have room, the most notable first."""
    groups = [group for group in dict.fromkeys(found.groups) if group is not None]
    palette = (ORANGE, BLUE) if found.shows_names and len(groups) > 1 else COLOURS
    colours: dict[str | None, str] = dict(zip(groups, cycle(palette)))
    if None in found.groups:
        colours[None] = GREY
    below = LEGEND_ROW * (0.5 + np.ceil(len(colours) / LEGEND_COLUMNS)) * (len(colours) > 1)
    height = 2.8 if found.distinct < 30 else 4.8
    figure = Figure(figsize=(WIDTH, height + below))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(-below, height))
    axes.set_axis_off()
    axes.axhspan(0, height, color=PAPER, zorder=0)

    spans, middle = np.ptp(found.points, axis=0), (found.points.min(0) + found.points.max(0)) / 2
    size = np.array([WIDTH, height])
    points = size / 2 + (found.points - middle) / np.where(spans, spans, 1) * (size - 2 * MARGIN)
    # Points without a name fade, so that names stay legible over them.
    is_strong = _write_names(axes, points, found) if found.shows_names else np.ones(len(points))
    area, alphas = 42 if found.distinct < 250 else 20, np.where(is_strong, 0.9, 0.22)
    for group, colour in colours.items():
        own, layer = np.array([each == group for each in found.groups]), 1 + (group is not None)
        x, y = points[own].T
        axes.scatter(x, y, area, to_rgba_array(colour, alphas[own]), linewidths=0, zorder=layer)
    if below:
        handles = [Line2D([], [], marker="o", linestyle="", color=own) for own in colours.values()]
        labels = [shorten(group or "other", 40) for group in colours]
        figure.legend(handles, labels, loc="lower center", ncols=LEGEND_COLUMNS, borderaxespad=0)
    return figure


def _write_names(axes: Axes, points: np.ndarray, found: Map) -> np.ndarray:
    """[P] whether each point got its name."""
    taken: list[Bbox] = []
    is_named = np.zeros(len(points), dtype=bool)
    for place, (x, y) in enumerate(points):
        name, dot = (
            shorten(found.names[place], 36),
            Bbox.from_bounds(x - 0.04, y - 0.04, 0.08, 0.08),
        )
        width = LETTER_WIDTH * width_of(name)
        if is_named.sum() == MOST_NAMES or (dot.count_overlaps(taken) and place >= NOTABLE):
            continue
        for shift, align, rise in (
            (GAP, "left", 0),
            (-GAP - width, "right", 0),
            (-width / 2, "center", LINE_HEIGHT),
            (-width / 2, "center", -LINE_HEIGHT),
        ):
            box = Bbox.from_bounds(x + shift, y + rise - LINE_HEIGHT / 2, width, LINE_HEIGHT)
            if box.x0 >= 0 and box.x1 <= WIDTH and not box.count_overlaps(taken):
                at = {"left": box.x0, "right": box.x1, "center": x}[align]
                colour = INK if found.groups[place] else MUTED
                axes.text(at, y + rise, name, ha=align, va="center", color=colour, fontsize=8.5)
                taken += [box, dot]
                is_named[place] = True
                break
    return is_named
