"""Making room in a plot: a logarithmic range that holds every bin, and a legend off the data."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from numpy.typing import ArrayLike

MOST_DECADES = 8
_LEGEND_SHARE = 0.4  # of the height, at most


def log_range(ax: Axes, *drawn: ArrayLike) -> None:
    """A logarithmic y axis over the positive values. Empty and negative bins reach its floor."""
    values = np.concatenate([np.ravel(some) for some in drawn])
    positive = values[np.isfinite(values) & (values > 0)]
    low, high = (positive.min(), positive.max()) if len(positive) else (1, 1)
    ax.set_ylim(max(low / 2, high / 10**MOST_DECADES), 1.5 * high)
    ax.set_yscale("log")
    if high < 100 * low:  # too few powers of ten to read
        in_plain_numbers(ax.yaxis)


def in_plain_numbers(axis: Axis) -> None:
    """Label a short logarithmic axis with 1, 2, 5, 10, and so on."""
    axis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))


def legend_above(ax: Axes, **options: Any) -> None:
    """Raise the y axis's top until the legend stands over the data; a large one goes beside them.

    mplhep's `yscale_legend` does this by drawing the figure again and again.
    """
    for columns in (3, 2, 1):
        legend = ax.legend(loc="upper right", ncols=columns, alignment="left", **options)
        box = legend.get_window_extent().transformed(ax.transAxes.inverted())
        if box.x0 > 0.02:
            break
    if box.x0 <= 0.02 or box.y0 < 1 - _LEGEND_SHARE:
        legend_beside(ax, **options)
        return
    scale = ax.yaxis.get_transform()
    low, high = scale.transform(np.array(ax.get_ylim()))
    top = low + (high - low) / (box.y0 - 0.02)
    ax.set_ylim(*scale.inverted().transform(np.array([low, top])))


def legend_beside(ax: Axes, **options: Any) -> None:
    columns = 1 + len(ax.get_legend_handles_labels()[1]) // 20
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), ncols=columns, alignment="left", **options)
