"""Several processes or methods side by side: shapes, curves and grids of numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import Annotated, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.ticker import MaxNLocator
from pydantic import Field

from bsmkit.plots.arrays import Array
from bsmkit.plots.cells import colour_bar, name_cells, write_cell
from bsmkit.plots.room import in_plain_numbers, legend_above, legend_beside, log_range
from bsmkit.plots.style import COLOURS, DASHES, LINE_COLOURS, plain

_FEW_CELLS = 100  # in a larger grid, zeros are left blank
Settings = Mapping[Annotated[str, Field(pattern="^(title|[xy](label|scale|lim))$")], Any]
"""A title, labels, scales and limits, as `Axes.set` takes them."""


@dataclass(frozen=True)
class Line:
    """Lines of one name share a colour, and lines of one variant share their dashes."""

    name: str
    x: Array
    """For a histogram, the edges."""
    y: Array
    variant: str = ""
    error: Array | None = None
    x_error: Array | None = None
    band: Array | None = None
    """Its lower edge and its upper edge."""


@dataclass(frozen=True)
class Lines:
    lines: Sequence[Line]
    axes: Settings = field(default_factory=dict)
    marker: str = "o"
    legend: bool = True
    beside: bool = False
    """The legend stands beside the plot, so that the y axis keeps its range."""


@dataclass(frozen=True)
class Grid:
    values: Array
    rows: list[str]
    columns: list[str]
    axes: Settings = field(default_factory=dict)


@dataclass(frozen=True)
class Picture:
    values: Array
    """With x along the first axis."""
    ranges: Sequence[tuple[float, float]]
    axes: Settings = field(default_factory=dict)


def _set(ax: Axes, settings: Settings) -> None:
    ax.set(**{key: plain(v) if isinstance(v, str) else v for key, v in settings.items()})


def lines(shown: Lines, ax: Axes) -> None:
    """Curves or histograms. A histogram's error is a band."""
    names, variants = (
        dict.fromkeys(getattr(line, k) for line in shown.lines) for k in ("name", "variant")
    )
    colours, dashes = dict(zip(names, cycle(LINE_COLOURS))), dict(zip(variants, cycle(DASHES)))
    for line in shown.lines:
        _line(line, colours[line.name], dashes[line.variant], shown.marker, ax)
    if shown.axes.get("yscale") == "log":
        log_range(ax, [], *(line.y if line.band is None else line.band for line in shown.lines))
    elif "ylim" in shown.axes:  # a top that is left open keeps a margin of the whole height
        ax.update_datalim([(0, 0)], updatex=False)
        ax.autoscale(axis="y")
    _set(ax, {key: value for key, value in shown.axes.items() if key != "yscale"})
    if ax.get_xscale() == "log":
        in_plain_numbers(ax.xaxis)
    elif all(np.array_equal(line.x, np.round(line.x)) for line in shown.lines):
        ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    if shown.legend and shown.lines:
        for name, colour in colours.items():
            ax.plot([], [], color=colour, label=plain(name))
        for variant in filter(None, variants):
            ax.plot([], [], dashes[variant], color="0.4", label=plain(variant))
        (legend_beside if shown.beside else legend_above)(ax)


def _line(line: Line, colour: str, dashes: str, marker: str, ax: Axes) -> None:
    look: dict[str, Any] = {"color": colour, "linestyle": dashes}
    shade: dict[str, Any] = {"color": colour, "alpha": 0.2, "linewidth": 0}
    if len(line.x) > len(line.y):
        ax.stairs(line.y, line.x, baseline=None, linewidth=1.7, **look)
        ax.margins(x=0)
        if line.error is not None:
            ax.stairs(line.y + line.error, line.x, baseline=line.y - line.error, fill=True, **shade)
    else:
        ax.errorbar(line.x, line.y, line.error, marker=marker, **look)
        if line.band is not None:
            ax.fill_between(line.x, *line.band, **shade)


def grid(shown: Grid, ax: Axes) -> None:
    """Numbers from 0 to 1, or from −1 to 1."""
    values, signed = shown.values, bool((shown.values < 0).any())
    ax.pcolormesh(values, vmin=-1 * signed, vmax=1, cmap="RdBu" if signed else "Blues")
    for (row, column), value in np.ndenumerate(values):
        if abs(value) >= 0.005 or values.size <= _FEW_CELLS:
            write_cell(ax, row, column, f"{value:.2f}".replace("-", "−"), is_dark=abs(value) > 0.6)
    name_cells(ax, shown.rows, shown.columns)
    _set(ax, shown.axes)


def picture(shown: Picture, ax: Axes) -> None:
    (left, right), (bottom, top) = shown.ranges
    filled = np.ma.masked_equal(shown.values.T, 0)
    x, y = np.linspace(left, right, filled.shape[1] + 1), np.linspace(bottom, top, len(filled) + 1)
    drawn = ax.pcolor(x, y, filled, norm=LogNorm() if filled.count() else None)
    colour_bar(drawn, ax, "Fraction of the events")
    _set(ax, shown.axes)


def scatter(shown: Lines, ax: Axes) -> None:
    """Points that would lie on the diagonal if x and y agreed."""
    ax.axline((0.5, 0.5), slope=1, linestyle=":", color=COLOURS[3])
    for line in shown.lines:
        ax.errorbar(
            line.x, line.y, line.error, line.x_error, fmt="o", linewidth=1, label=plain(line.name)
        )
    _set(ax, shown.axes)
    legend_above(ax)
