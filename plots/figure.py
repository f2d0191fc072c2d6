"""From plots to a whole figure with its header, and from that to PNG and PDF."""

from collections.abc import Callable, Sequence
from io import BytesIO
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from bsmkit.configs.look import Look, Style
from bsmkit.plots.style import plain, styled
from bsmkit.support.files import refuse_unmarked, written_whole

Panel = tuple[Callable[[Any, Axes], None], Any]
"""A plot, and its data."""

FORMATS = ("png", "pdf")
# Without a date, the same figure has the same bytes.
_MARKS = {".png": b"Software\0bsmkit", ".pdf": b"/Creator (bsmkit)"}
_METADATA: dict[str, dict[str, str | None]] = {
    "png": {"Software": "bsmkit"},
    "pdf": {"Creator": "bsmkit", "CreationDate": None},
}
_PADS: dict[str, Any] = {"pad": 0.6, "h_pad": 1, "w_pad": 1}
_LEAST_SHARE = 0.48  # of the figure's width and height, for the plots themselves


def columns_for(panels: int) -> int:
    return 3 if panels == 3 or panels > 8 else min(panels, 2)


def composed(
    panels: Sequence[Panel],
    size: tuple[float, float] | None,
    look: Look,
    luminosity: float | None = None,
) -> Figure:
    """The panels in rows, under one header. Call it inside `styled`."""
    figure, columns = Figure(figsize=size), columns_for(len(panels))
    FigureCanvasAgg(figure)  # its renderer measures each text once, for the layout and the PNG
    places = figure.add_gridspec(ceil(len(panels) / columns), columns)
    axes = [figure.add_subplot(places[number]) for number in range(len(panels))]
    for (plot, data), ax in zip(panels, axes, strict=True):
        plot(data, ax)
        if len(panels) > 1:  # small panels need no minor ticks, which take most of the time
            ax.minorticks_off()
    add_header(axes[:columns], look, luminosity)
    _lay_out(figure, axes[:columns])
    return figure


def _lay_out(figure: Figure, row: Sequence[Axes]) -> None:
    """Where long names would squeeze the plots, the figure grows instead."""
    figure.tight_layout(**_PADS)
    boxes = [ax.get_position() for ax in figure.axes]
    width = sum(ax.get_position().width for ax in row)
    shares = np.array([width, Bbox.union(boxes).height])
    if (squeezed := shares < _LEAST_SHARE).any():
        figure.set_size_inches(figure.get_size_inches() * (1 + squeezed * (0.6 - shares)))
        figure.tight_layout(**_PADS)
    figure.set_layout_engine(None)  # left in place, it would draw everything again for each format


def add_header(row: Sequence[Axes], look: Look, luminosity: float | None = None) -> None:
    """Over a row of axes: the experiment and the label, and the luminosity in 1/fb and the energy.

    mplhep's labels draw the figure to find their places, which a later layout then moves.
    """
    rise = 24 if any(ax.get_title() for ax in row) else 6

    def write(ax: Axes, text: str, x: float, after: Text | None = None, **font: Any) -> Text:
        place = (after or "axes fraction", "axes fraction")
        shift = (6 if after else 0, rise)
        return ax.annotate(text, (x, 1), shift, place, "offset points", **font)

    is_atlas, name = look.style == "ATLAS", None
    if look.style != "neutral":
        slant = "italic" if is_atlas else "normal"
        name = write(row[0], look.style, 0, size=18, weight="bold", style=slant)
    if look.label:
        slant = "italic" if look.style == "CMS" else "normal"
        write(row[0], plain(look.label), 1 if name else 0, name, size=14, style=slant)
    amount = luminosity and plain(f"{luminosity:g} fb⁻¹")
    energy = look.energy and (
        f"{look.energy / 1e3:g} TeV" if look.energy >= 1e3 else f"{look.energy:g} GeV"
    )
    if amount and energy and not is_atlas:
        write(row[-1], f"{amount} ({energy})", 1, size=13, ha="right")
    elif known := [part for part in (energy and f"√s = {energy}", amount) if part]:
        write(row[-1], ", ".join(known), 1, size=13, ha="right")


def rendered(figure: Figure) -> dict[str, bytes]:
    """The file of each format."""
    files = {}
    for extension in FORMATS:
        figure.savefig(file := BytesIO(), format=extension, metadata=_METADATA[extension])
        files[extension] = file.getvalue()
    return files


def draw_to(
    stem: Path, style: Style, panels: Sequence[Panel], size: tuple[float, float] | None = None
) -> list[Path]:
    """Draw a figure that belongs to no run, and return its files."""
    with styled(style):
        return save(composed(panels, size, Look(style=style)), stem)


def save(figure: Figure, stem: Path) -> list[Path]:
    """Write the figure as `stem`.png and `stem`.pdf."""
    paths = {extension: stem.with_name(f"{stem.name}.{extension}") for extension in FORMATS}
    for path in paths.values():
        refuse_unmarked(path, _MARKS[path.suffix])
    for extension, content in rendered(figure).items():
        with written_whole(paths[extension]) as path:
            path.write_bytes(content)
    return list(paths.values())
