"""What shows whether a network can be trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bsmkit.plots.arrays import Array
from bsmkit.plots.room import legend_above, log_range
from bsmkit.plots.style import COLOURS, plain

FEATURES_SHOWN = 12


@dataclass(frozen=True)
class FittedBins:
    """The bins of one limit, from the least signal-like."""

    signal: str
    signal_yield: Array
    background_yield: Array
    simulated_events: Array
    effective_events: Array


def learning_curves(histories: Sequence[Mapping[str, Any]], ax: Axes) -> None:
    """A pair of curves for each fold."""
    for fold, history in enumerate(histories):
        epochs = np.arange(1, len(history["training"]) + 1)
        for part, label, colour in (("training", "Training", 0), ("held_out", "Held out", 2)):
            ax.plot(
                epochs,
                np.array(history[part], float),
                ".-",
                color=COLOURS[colour],
                label=None if fold else label,
            )
    ax.set(xlabel="Epoch", ylabel="Loss")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend_above(ax)


def overtraining(comparison: Mapping[str, Any], ax: Axes) -> None:
    """The scores of the training events, filled, under those of the test events."""
    edges = np.array(comparison["edges"], float)
    shapes = {
        part: {name: np.array(values, float) for name, values in own.items()}
        for part, own in comparison["shapes"].items()
    }
    for name, colour in (("background", COLOURS[0]), ("signal", COLOURS[2])):
        training, test, label = shapes["training"][name], shapes["test"][name], name.capitalize()
        ax.stairs(training, edges, fill=True, alpha=0.35, color=colour, label=f"{label}, training")
        ax.plot((edges[1:] + edges[:-1]) / 2, test, "o", ms=4, color=colour, label=f"{label}, test")
    log_range(ax, *(values for own in shapes.values() for values in own.values()))
    ax.set(xlabel="Log-odds", ylabel="Fraction of events", xlim=(edges[0], edges[-1]))
    legend_above(ax)


def importance(gains: Mapping[str, float], ax: Axes) -> None:
    names = sorted(gains, key=gains.__getitem__)[-FEATURES_SHOWN:]
    ax.barh(list(map(plain, names)), [gains[name] for name in names], color=COLOURS[0])
    ax.tick_params(axis="y", which="both", length=0, labelsize=11)
    ax.locator_params("x", nbins=5)
    ax.set_xlabel("Rise in loss when shuffled")


def fitted_bins(bins: FittedBins, ax: Axes) -> None:
    edges = np.arange(len(bins.signal_yield) + 1) + 0.5
    ax.stairs(bins.background_yield, edges, fill=True, color="#c9d1d0", label="Background")
    ax.stairs(bins.signal_yield, edges, color=COLOURS[2], lw=2, label=plain(bins.signal))
    ax.plot(edges[1:] - 0.5, bins.simulated_events, "ko", label="Simulated events")
    ax.plot(edges[1:] - 0.5, bins.effective_events, "x", color=COLOURS[0], label="Effective events")
    drawn = bins.background_yield, bins.signal_yield, bins.simulated_events, bins.effective_events
    log_range(ax, *drawn)
    ax.set(xlabel="Bin of the fit", ylabel="Events", xlim=(edges[0], edges[-1]))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    legend_above(ax)
