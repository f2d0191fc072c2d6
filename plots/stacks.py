"""Stacked backgrounds under the signals and the data, with a panel of ratios."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from bsmkit.plots.arrays import Array
from bsmkit.plots.room import legend_above, log_range
from bsmkit.plots.style import COLOURS, line_looks, plain

_GREYS = ("#c9d1d0", "#94a4a2", "#e8e3cf", "#717581", "#b9ac70", "#dbe9f6")
_BAND: dict[str, Any] = {"hatch": "////", "color": "0.3", "linewidth": 0}
_RAW: dict[str, Any] = {"fmt": "s", "color": "0.15", "mfc": "white", "ms": 4, "linewidth": 1}


@dataclass(frozen=True)
class Distributions:
    """Events in each bin. The backgrounds take their colours in this order."""

    label: str
    edges: Array
    backgrounds: Mapping[str, Array]
    background_error: Array
    signals: Mapping[str, Array] = field(default_factory=dict)
    data: Array | None = None
    title: str = ""
    error_label: str = "Simulation error"
    raw_background: Array | None = None
    """The yields and the errors before smoothing, as two rows."""
    edge_labels: list[str] | None = None
    """What stands at each edge, if `edges` only count the bins."""


def distributions(shown: Distributions, ax: Axes) -> None:
    """`ax` gives up its lower quarter to the data's ratio to the stack, or else the signals'."""
    ratio = _split(ax)
    edges, error, total = shown.edges, shown.background_error, _stack(shown, ax)
    inverse = np.divide(1, total, out=np.full_like(total, np.nan), where=total > 0)
    ax.stairs(total + error, edges, baseline=total - error, label=shown.error_label, **_BAND)
    heights = [total, *shown.signals.values()]
    for (name, values), look in zip(shown.signals.items(), line_looks(), strict=False):
        ax.stairs(values, edges, baseline=None, label=plain(name), linewidth=1.8, **look)
        if shown.data is None:
            shares = np.where(values > 0, values * inverse, np.nan)
            ratio.stairs(shares, edges, baseline=None, linewidth=1.4, **look)
    if shown.raw_background is not None:
        raw, raw_error = shown.raw_background
        positions = edges[:-1] + 0.3 * np.diff(edges)
        ax.errorbar(positions, raw, raw_error, label="Raw simulation", **_RAW)
        heights.append(raw)
    if shown.data is None:
        log_range(ratio, 1, *(values * inverse for values in shown.signals.values()))
        ratio.yaxis.set_major_locator(LogLocator(numticks=4))
        ratio.minorticks_off()
        ratio.set_ylabel("Signal / bkg.", loc="center", size=12)
    else:
        from hist.intervals import poisson_interval  # it takes a second to import

        interval, centres = poisson_interval(shown.data), (edges[1:] + edges[:-1]) / 2
        bars, spread = np.abs(interval - shown.data), np.nan_to_num(error * inverse)
        ax.errorbar(centres, shown.data, bars, fmt="ko", linewidth=1.2, label="Data")
        ratio.stairs(1 + spread, edges, baseline=1 - spread, **_BAND)
        ratio.errorbar(centres, shown.data * inverse, bars * inverse, fmt="ko", linewidth=1.2)
        _ratio_range(ratio, shown.data * inverse)
        ratio.set_ylabel("Data / model", loc="center", size=12)
        heights += [shown.data, interval[1]]
    log_range(ax, *heights, (total + error).max())
    ratio.axhline(1, color="k", linewidth=0.8)
    ratio.set(xlabel=plain(shown.label), xlim=(edges[0], edges[-1]))
    if shown.edge_labels:
        ratio.set_xticks(edges, shown.edge_labels, rotation=60, size=11)
        ratio.tick_params(axis="x", which="minor", bottom=False, top=False)
        ax.tick_params(axis="x", which="minor", bottom=False, top=False)
    ax.set_ylabel(_per_bin(shown))
    legend_above(ax, title=plain(shown.title))


def _split(ax: Axes) -> Axes:
    if (place := ax.get_subplotspec()) is None:
        raise ValueError("This plot splits its ax in two, so make that with subplots().")
    halves = place.subgridspec(2, 1, height_ratios=(3.2, 1), hspace=0.07)
    ax.set_subplotspec(halves[0])
    ax.tick_params(labelbottom=False)
    return ax.figure.add_subplot(halves[1], sharex=ax)


def _stack(shown: Distributions, ax: Axes) -> np.ndarray:
    """Returns the total. The smallest lie lowest, where a logarithmic axis shows them."""
    colours = dict(zip(shown.backgrounds, cycle(_GREYS if shown.signals else COLOURS)))
    names = sorted(colours, key=lambda name: shown.backgrounds[name].sum())
    total = np.sum([shown.backgrounds[name] for name in names], axis=0, dtype=float)
    # A negative yield comes off the top, so that the stack always ends at the total.
    tops = np.minimum(np.cumsum([shown.backgrounds[name].clip(0) for name in names], 0), total)
    for name, top in reversed(list(zip(names, tops, strict=True))):
        if shown.backgrounds[name].any():
            ax.stairs(top.clip(0), shown.edges, fill=True, color=colours[name], label=plain(name))
    return total


def _ratio_range(ratio: Axes, values: np.ndarray) -> None:
    """Around 1, and wide enough for every point."""
    reach = max(0.55, 1.2 * np.abs(values[np.isfinite(values)] - 1).max(initial=0))
    ratio.set_ylim(max(1 - reach, -0.1 * reach), 1 + reach)


def _per_bin(shown: Distributions) -> str:
    """Even bins of a quantity with a unit, as in "HT [GeV]", give their width."""
    widths, unit = np.diff(shown.edges), shown.label.rpartition("[")[2].removesuffix("]")
    if (
        shown.label.endswith(f"[{unit}]")
        and np.allclose(widths, widths[0])
        and not shown.edge_labels
    ):
        return plain(f"Events / {widths[0]:.4g} {unit}")
    return "Events / bin"
