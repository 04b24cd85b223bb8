"""The look that all plots share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib.style
from matplotlib.figure import Figure

INK, MUTED, GREY, FAINT, PAPER = "#1c2433", "#5d6779", "#b4bcc9", "#e6e9ef", "#f7f8fb"
# After Okabe and Ito, so that they stay apart for colour-blind readers.
COLOURS = BLUE, ORANGE, *_ = "#2563c9", "#e0701a", "#009e73", "#cc79a7", "#56b4e9", "#d9b310", INK
WIDTH = 10  # inches

STYLE: dict[str, Any] = {
    "text.parse_math": False,  # a label's $ is only a dollar sign
    "font.size": 9.5,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.labelcolor": MUTED,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "grid.color": FAINT,
    "legend.frameon": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
}

P = ParamSpec("P")


def styled(plot: Callable[P, Figure]) -> Callable[P, Figure]:
    """Starts from matplotlib's defaults, since a user's own settings may send labels to TeX."""

    @wraps(plot)
    def draw(*args: P.args, **kwargs: P.kwargs) -> Figure:
        with matplotlib.style.context(["default", STYLE]):
            return plot(*args, **kwargs)

    return draw


def new_figure(height: float, width: float = WIDTH) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")
