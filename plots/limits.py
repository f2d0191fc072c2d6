"""Limits as a matrix, and against mass."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.patches import Rectangle

from bsmkit.plots.arrays import Array
from bsmkit.plots.cells import colour_bar, name_cells, write_cell
from bsmkit.plots.room import legend_above, log_range
from bsmkit.plots.style import COLOURS, ONE_SIGMA, TWO_SIGMA, plain


@dataclass(frozen=True)
class Matrix:
    label: str
    classifiers: list[str]
    signals: list[str]
    values: Array
    errors: Array | None = None
    significant: Array | None = None
    """Nonzero for the cells that get a frame, since they differ from the signal's own network."""


@dataclass(frozen=True)
class MassCurve:
    """Cross-sections in fb: the config's, and the limits on it."""

    cl: float
    masses: Array
    interpolated: list[bool]
    cross_sections: Array
    band: Array
    """A column for each of -2σ, -1σ, the median, +1σ and +2σ."""
    observed: Array
    title: str = ""


def heat_map(matrix: Matrix, ax: Axes) -> None:
    values = np.ma.masked_invalid(matrix.values)
    known = values.compressed() if values.count() else np.ones(1)
    norm = LogNorm(known.min(), max(known.max(), 1.01 * known.min()))
    mesh = ax.pcolormesh(values, norm=norm, cmap="viridis", edgecolors="white", linewidth=0.5)
    for (row, column), value in np.ma.ndenumerate(values):
        text = f"{value:.0f}" if 10 <= value < 1e5 else f"{value:#.2g}".rstrip(".")
        if matrix.errors is not None and (error := matrix.errors[row, column]) > 0:
            text += f"\n±{error / value:.0%}"
        write_cell(ax, row, column, text, is_dark=norm(value) < 0.6)
    for row, column in () if matrix.significant is None else np.argwhere(matrix.significant):
        corner = column + 0.04, row + 0.06
        ax.add_patch(Rectangle(corner, 0.92, 0.88, fill=False, color=COLOURS[2], linewidth=2))
    name_cells(ax, matrix.classifiers, matrix.signals)
    ax.set(xlabel="Test signal", ylabel="Classifier")
    colour_bar(mesh, ax, plain(matrix.label))


def mass_limits(curve: MassCurve, ax: Axes) -> None:
    masses, band = curve.masses, curve.band.T
    ax.fill_between(masses, band[0], band[4], color=TWO_SIGMA, label="Expected ±2σ")
    ax.fill_between(masses, band[1], band[3], color=ONE_SIGMA, label="Expected ±1σ")
    simulated = [not between for between in curve.interpolated]
    label = f"Expected {100 * curve.cl:g}% CL limit"
    ax.plot(masses, band[2], "k--o", markevery=simulated, markerfacecolor="white", label=label)
    if np.isfinite(curve.observed).any():
        ax.plot(masses, curve.observed, "k-o", markevery=simulated, label="Observed")
    ax.plot(masses, curve.cross_sections, color=COLOURS[2], lw=2, label="Prediction")
    log_range(ax, band, curve.observed, curve.cross_sections)
    ax.set(xlabel="Mass [GeV]", xlim=(masses[0], masses[-1]))
    ax.set_ylabel("Cross-section × BR × filter efficiency [fb]")
    legend_above(ax, title=plain(curve.title), reverse=True)
