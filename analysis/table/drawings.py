"""What the figures of a table study show."""

from collections.abc import Iterator
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from bsmkit.analysis.report.drawing import Drawing, panelled
from bsmkit.analysis.results import Results
from bsmkit.analysis.table.tables import NETWORK
from bsmkit.classifiers.evaluation import Scored
from bsmkit.classifiers.metrics import roc
from bsmkit.plots.comparisons import Grid, Line, Lines, grid, lines
from bsmkit.plots.figure import columns_for
from bsmkit.plots.scores import Rocs, reliability, roc_curves
from bsmkit.plots.training import importance, learning_curves

SCORE_BINS = 20
MOST_SHOWN = 16
_AXES = {"xlabel": "Predicted", "ylabel": "True"}
_METRICS = {"mcc": "Matthews correlation", "macro_f1": "Macro F1"}


def drawings(
    tested: dict[str, Scored], histories: list[dict[str, Any]], results: Results
) -> list[Drawing]:
    gains = dict(results.importance.itertuples(index=False))
    return [
        *(_of_one_label(tested, histories) if tested else _of_several(results)),
        Drawing("importance", "importance", "On the test part.", [(importance, gains)]),
    ]


def _of_one_label(tested: dict[str, Scored], histories: list[dict[str, Any]]) -> Iterator[Drawing]:
    curves = {name: roc(s.scores, s.labels, s.weights).thinned() for name, s in tested.items()}
    rocs = Rocs(curves, "Classifier", logarithmic=False)
    yield Drawing("roc", "metrics", "ROC curves of the test part.", [(roc_curves, rocs)], (8.5, 6))
    caption = "The network's scores in the test part, with their statistical errors."
    yield Drawing("scores", "metrics", caption, [(lines, _shapes(tested[NETWORK]))], (8.5, 6))
    bins = {name: scored.reliability() for name, scored in tested.items()}
    caption = "A calibrated score lies on the diagonal."
    yield Drawing("reliability", "calibration", caption, [(reliability, bins)])
    caption = "The loss of each network."
    yield Drawing("learning_curves", "doubts", caption, [(learning_curves, histories)])


def _shapes(scored: Scored) -> Lines:
    edges = np.linspace(0, scored.scores.max(), SCORE_BINS + 1)  # a rare signal never nears 1
    shown = []
    for name, own in (("Background", scored.labels == 0), ("Signal", scored.labels == 1)):
        shares = scored.weights[own] / scored.weights[own].sum()
        sums, squares = (
            np.histogram(scored.scores[own], edges, weights=shares**k)[0] for k in (1, 2)
        )
        shown.append(Line(name, edges, sums, error=np.sqrt(squares.clip(0))))
    return Lines(shown, {"xlabel": "Score", "ylabel": "Fraction of the class", "ylim": (0, None)})


def _of_several(results: Results) -> Iterator[Drawing]:
    own, matrices = results.labels[results.labels["classifier"] == NETWORK], []
    for label, sums in zip(own["label"][:MOST_SHOWN], own.iloc[:, -4:].to_numpy(), strict=False):
        shares = sums.reshape(2, 2) / sums.reshape(2, 2).sum(axis=1, keepdims=True)
        matrices.append((grid, Grid(shares, ["0", "1"], ["0", "1"], _AXES | {"title": label})))
    rows = ceil(len(matrices) / (columns := columns_for(len(matrices))))
    size = (4 * columns, 0.5 + 3.2 * rows)
    yield Drawing("confusion", "labels", "On the test part.", matrices, size)
    common = sorted(results.powerset.nlargest(MOST_SHOWN, "support")["joint_class"])
    weights = results.powerset_confusion.pivot_table("weight", "true", "predicted", fill_value=0)
    joint = weights.div(weights.sum(axis=1), axis=0).reindex(common, columns=common, fill_value=0)
    panel = grid, Grid(joint.to_numpy(), common, common, _AXES)
    caption = "The share of each true class."
    yield Drawing("powerset", "powerset", caption, [panel], (11, 8))
    names = results.history.columns[3:]
    curves = [(lines, _history(results.history, name, name == names[0])) for name in names]
    yield panelled("histories", "doubts", curves, 3.3, "The training of each network.")


def _history(history: pd.DataFrame, metric: str, legend: bool) -> Lines:
    shown = [
        Line(_words(part), own["epoch"].to_numpy(), own[metric].to_numpy())
        for (_, part), own in history.groupby(["fold", "part"])
    ]
    axes = {"xlabel": "Epoch", "ylabel": _METRICS.get(metric, _words(metric))}
    return Lines(shown, axes, marker="", legend=legend)


def _words(name: str) -> str:
    return name.replace("_", " ").capitalize()
