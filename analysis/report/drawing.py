"""A figure before it is drawn, in a form that can be stored and read without running code."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import ceil
from typing import Annotated, Any, get_type_hints

from pydantic import PlainSerializer, PlainValidator, TypeAdapter

from bsmkit import plots
from bsmkit.plots.figure import FORMATS, Panel, columns_for
from bsmkit.support.files import file_name

# A stored figure can name these plots of `bsmkit.plots`, and nothing else.
STORED_PLOTS = (
    *("distributions", "heat_map", "mass_limits", "roc_curves", "reliability"),
    *("lines", "grid", "picture", "scatter"),
    *("learning_curves", "overtraining", "importance", "fitted_bins"),
)


@cache
def _data_of(plot: str) -> TypeAdapter:
    """A plot's first argument says what its data are."""
    if plot not in STORED_PLOTS:
        raise ValueError(f'"{plot}" is no plot')
    hints = get_type_hints(getattr(plots, plot), include_extras=True)
    return TypeAdapter(next(iter(hints.values())))


def _stored(panel: Panel) -> list[Any]:
    plot, data = panel
    return [plot.__name__, _data_of(plot.__name__).dump_python(data)]


def _restored(stored: list[Any]) -> Panel:
    name, data = stored
    checked = _data_of(name).validate_python(data)
    return getattr(plots, name), checked


@dataclass(frozen=True)
class Drawing:
    name: str
    section: str
    caption: str
    panels: Sequence[Annotated[Panel, PlainValidator(_restored), PlainSerializer(_stored)]]
    size: tuple[float, float] = (8, 6)

    @property
    def files(self) -> dict[str, str]:
        """The path of each format, in the run's folder."""
        return {kind: f"plots/{file_name(self.name)}.{kind}" for kind in FORMATS}


def panelled(
    name: str, section: str, panels: list[tuple[Any, Any]], height: float = 4, caption: str = ""
) -> Drawing:
    """`height` is that of a row, in inches."""
    rows = ceil(len(panels) / columns_for(len(panels)))
    size = (8, 6) if len(panels) == 1 else (14, 0.8 + height * rows)
    return Drawing(name, section, caption, panels, size)
