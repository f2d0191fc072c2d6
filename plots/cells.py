"""What the plots that colour a grid of cells have in common."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable

from bsmkit.plots.room import in_plain_numbers
from bsmkit.plots.style import plain


def write_cell(ax: Axes, row: int, column: int, text: str, *, is_dark: bool) -> None:
    look: dict[str, Any] = {"color": "white" if is_dark else "black", "size": 12}
    ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", in_layout=False, **look)


def name_cells(ax: Axes, rows: Sequence[str], columns: Sequence[str]) -> None:
    """Label a mesh as a table is read, from the top."""
    tilted: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
    is_wide = max(map(len, columns)) > 3
    ax.set_xticks(
        np.arange(len(columns)) + 0.5, list(map(plain, columns)), **(tilted if is_wide else {})
    )
    ax.set_yticks(np.arange(len(rows)) + 0.5, list(map(plain, rows)))
    ax.minorticks_off()
    ax.tick_params(length=0)
    ax.set_ylim(len(rows), 0)


def colour_bar(drawn: ScalarMappable, ax: Axes, label: str) -> None:
    """For a logarithmic scale."""
    bar = ax.figure.colorbar(drawn, ax=ax, label=label, pad=0.02)
    bar.ax.collections[-1].set(rasterized=False, edgecolor="face")
    in_plain_numbers(bar.ax.yaxis)
    bar.minorticks_off()
