"""Two parameters of a scalar model, coloured by the constraint that fails."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from bsmkit.plots.room import legend_beside
from bsmkit.plots.style import COLOURS, plain

FEW = 200  # points, which need larger dots to be seen
ALLOWED = COLOURS[0]
_FAILURES = [COLOURS[2], COLOURS[1], COLOURS[4], "#000000", *COLOURS[5:9]]
_UNDECIDED, _SEVERAL, _EVERY = COLOURS[9], "#dcdcdc", "#a8a8a8"
_GEV_SQUARED = ("m11sq", "m22sq", "m12sq", "m12sqr", "m12sqi", "re_m12sq", "mssq", "msq")


@dataclass(frozen=True)
class Plane:
    """Each array has a row for each point, with its x and its y."""

    axes: tuple[str, str]
    allowed: np.ndarray
    undecided: np.ndarray
    """These fail nothing, but lack a label."""
    only: dict[str, np.ndarray]
    """By the one constraint that they fail."""
    several: np.ndarray
    every: np.ndarray


def constraint_plane(plane: Plane, ax: Axes) -> None:
    """The allowed points lie on top, and a rare failure lies over a common one."""
    coloured = zip(plane.only.items(), cycle(_FAILURES))
    single = [(f"Fails only {name}", points, colour) for (name, points), colour in coloured]
    layers = [
        ("Fails several", plane.several, _SEVERAL),
        ("Fails all", plane.every, _EVERY),
        *sorted(single, key=lambda layer: -len(layer[1])),
        ("Fails none, lacks a label", plane.undecided, _UNDECIDED),
        ("Allowed", plane.allowed, ALLOWED),
    ]
    for label, points, colour in layers:
        if len(points):
            size = 2.5 if len(points) > FEW else 4.5
            ax.plot(
                *points.T, "o", ms=size, mew=0, color=colour, label=plain(label), rasterized=True
            )
    ax.set(xlabel=axis_label(plane.axes[0]), ylabel=axis_label(plane.axes[1]))
    ax.margins(0.02)
    legend_beside(ax, reverse=True, markerscale=2.5)


def axis_label(column: str) -> str:
    """ScannerS's name, with the unit where the name tells it."""
    name = column.removeprefix("scan_")
    if name in _GEV_SQUARED:
        return plain(f"{name} [GeV²]")
    is_mass = name.startswith(("mH", "mA")) or name in ("vs", "vx", "va")
    return plain(f"{name} [GeV]" if is_mass else column)
