"""The one look of every figure: its style, its colours and how it shows a name."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import cycle, product
from typing import Any

import matplotlib.style
import mplhep
from cycler import cycler

from bsmkit.configs.look import Style

# Petroff's ten colours, which colour-blind readers can tell apart (arXiv:2107.02270).
COLOURS = (
    "#3f90da",
    "#ffa90e",
    "#bd1f01",
    "#94a4a2",
    "#832db6",
    "#a96b59",
    "#e76300",
    "#b9ac70",
    "#717581",
    "#92dadd",
)
ONE_SIGMA, TWO_SIGMA = "#85d1fb", "#ffdf7f"
DASHES = ("-", "--", ":", "-.")
# Without the greys, which would vanish over a stack of backgrounds.
LINE_COLOURS = (*(COLOURS[i] for i in (0, 1, 2, 4, 5)), "black", COLOURS[6], COLOURS[9])

_STYLES = {"neutral": mplhep.style.ROOT, "ATLAS": mplhep.style.ATLAS, "CMS": mplhep.style.CMS}
# The styles are made for different sizes of figure. These fit all three to ours.
_CHANGES = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.autolimit_mode": "data",
    "axes.formatter.limits": (-5, 7),
    "axes.formatter.useoffset": False,
    "axes.formatter.use_mathtext": False,
    "axes.labelpad": 5,
    "axes.labelsize": 15,
    "axes.linewidth": 1.2,
    "axes.titlesize": 13,
    "axes.titley": 1.0,  # or matplotlib measures every tick to place it
    "axes.unicode_minus": True,
    "axes.xmargin": 0.04,
    "figure.figsize": (8, 6),
    "figure.dpi": 110,
    "font.family": ["TeX Gyre Heros", "DejaVu Sans"],  # the second has the letters that it lacks
    "font.size": 14,
    "legend.borderpad": 0.4,
    "legend.columnspacing": 1.2,
    "legend.fontsize": 12,
    "legend.handlelength": 1.7,
    "legend.title_fontsize": 12,
    "lines.linewidth": 1.7,
    "lines.markersize": 5,
    "mathtext.default": "regular",
} | {
    f"{axis}tick.{key}": size
    for axis in "xy"
    for key, size in {"labelsize": 13, "major.size": 7, "minor.size": 3.5}.items()
}
_SYMBOLS = {"pT": r"$p_\mathrm{T}$", "HT": r"$H_\mathrm{T}$", "fb⁻¹": "fb$^{-1}$"}
_names: ContextVar[Mapping[str, str]] = ContextVar("names", default=_SYMBOLS)


@contextmanager
def styled(style: Style = "neutral", names: Mapping[str, str] | None = None) -> Iterator[None]:
    """Make and draw figures inside this block; matplotlib's global style is restored after it.

    `names` gives what to show in place of a name or a word, with mathematics between two $.
    """
    token = _names.set({**_SYMBOLS, **(names or {})})
    try:
        with matplotlib.style.context([_STYLES[style], _CHANGES], after_reset=True):
            yield
    finally:
        _names.reset(token)


def plain(text: str) -> str:
    """Text that matplotlib shows as typed, apart from the words that `styled` has names for."""
    names = _names.get()
    words = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    shown = re.sub(rf"(?<![\w\\])({words})(?!\w)|\$", lambda m: names.get(m[1], r"\$"), text)
    return f" {shown}" if shown.startswith("_") else shown  # a legend drops such a label


def line_looks() -> Iterator[dict[str, Any]]:
    """A colour for each line, and other dashes once the colours run out."""
    return cycle({"linestyle": d, "color": c} for d, c in product(DASHES, LINE_COLOURS))
