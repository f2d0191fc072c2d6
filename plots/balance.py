"""How evenly a table's points fill its features' ranges, its labels and their joint classes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from bsmkit.plots.planes import ALLOWED, axis_label
from bsmkit.plots.room import legend_above
from bsmkit.plots.style import COLOURS, plain

BINS = 30
MOST_CLASSES = 64
_FAILED = COLOURS[2]


@dataclass(frozen=True)
class Feature:
    name: str
    values: np.ndarray
    weights: np.ndarray
    allowed: np.ndarray
    legend: bool = True


def feature_histogram(feature: Feature, ax: Axes) -> None:
    """Each part as shares of its own points, since the allowed ones may be very few."""
    present = np.isfinite(feature.values)
    edges = np.histogram_bin_edges(feature.values[present], BINS)
    for label, part, colour in (
        ("Allowed", feature.allowed, ALLOWED),
        ("Excluded", ~feature.allowed, _FAILED),
    ):
        if (rows := present & part).any():
            counts, _ = np.histogram(feature.values[rows], edges, weights=feature.weights[rows])
            ax.stairs(counts / counts.sum(), edges, label=label, color=colour, linewidth=1.8)
    ax.set(xlabel=axis_label(feature.name), ylabel="Share")
    ax.locator_params(nbins=4)
    if feature.legend:
        legend_above(ax)


def label_counts(counts: Mapping[str, tuple[int, int]], ax: Axes) -> None:
    """From each label's points that pass and that fail."""
    places, (passing, failing) = np.arange(len(counts)), zip(*counts.values(), strict=True)
    ax.bar_label(
        ax.bar(places - 0.2, passing, 0.4, color=ALLOWED, label="Passes"), fmt="{:,.0f}", size=11
    )
    ax.bar_label(
        ax.bar(places + 0.2, failing, 0.4, color=_FAILED, label="Fails"), fmt="{:,.0f}", size=11
    )
    ax.set_xticks(places, list(map(plain, counts)))
    ax.set(ylabel="Points", ylim=(0, 1.08 * max(*passing, *failing)))
    ax.minorticks_off()
    legend_above(ax)


def class_counts(counts: Mapping[str, int], ax: Axes) -> None:
    """The largest classes first, and no more than can be read."""
    shown = sorted(counts, key=lambda name: -counts[name])[:MOST_CLASSES]
    bars = ax.barh(range(len(shown)), [counts[name] for name in shown], color=COLOURS[3])
    ax.bar_label(bars, fmt="{:,.0f}", padding=9, size=11)
    ax.set_yticks(range(len(shown)), list(map(plain, shown)), size=11)
    ax.set(xlabel="Points", xlim=(0, 1.2 * max(counts.values())), ylim=(len(shown) - 0.4, -0.6))
    ax.locator_params("x", nbins=5)
    ax.minorticks_off()
