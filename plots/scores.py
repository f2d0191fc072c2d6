"""A classifier's scores on labelled events."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from matplotlib.axes import Axes
from pydantic import PlainSerializer, PlainValidator

from bsmkit.classifiers.metrics import Roc
from bsmkit.plots.arrays import Array
from bsmkit.plots.room import legend_above, legend_beside
from bsmkit.plots.style import COLOURS, line_looks, plain

_StoredRoc = Annotated[
    Roc,
    PlainValidator(lambda parts: Roc(*np.array(parts[1:], float), float(parts[0]))),
    PlainSerializer(lambda roc: [roc.auc, roc.signal.tolist(), roc.background.tolist()]),
]


@dataclass(frozen=True)
class Rocs:
    curves: Mapping[str, _StoredRoc]
    title: str = ""
    logarithmic: bool = True
    """A limit is set where next to no background passes, which only this shows."""


def roc_curves(shown: Rocs, ax: Axes) -> None:
    for (name, curve), look in zip(shown.curves.items(), line_looks(), strict=False):
        ax.plot(curve.background, curve.signal, label=f"{plain(name)} ({curve.auc:.4f})", **look)
    ax.set(xlabel="Background efficiency", ylabel="Signal efficiency", xlim=(0, 1), ylim=(0, 1.02))
    if shown.logarithmic:
        ax.set(xlim=(1e-5, 1))
        ax.set(xscale="log")
        ax.minorticks_off()  # a search has many of these plots, and the ticks take long to draw
    legend_beside(ax, title=f"{plain(shown.title)} (AUC)".strip())


def reliability(curves: Mapping[str, Array], ax: Axes) -> None:
    """For each classifier, rows of the mean score, the fraction of signal and its error."""
    highest = min(1.0, 1.1 * max(curve[:2].max() for curve in curves.values()))
    ax.plot([0, highest], [0, highest], ":", color=COLOURS[3])
    for name, (scores, fractions, errors) in curves.items():
        ax.errorbar(scores, fractions, errors, fmt="o-", label=plain(name))
    ax.set(xlabel="Mean score", ylabel="Fraction of signal", xlim=(0, highest), ylim=(0, highest))
    legend_above(ax)
