"""The figures of a monojet study that show its results."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bsmkit.analysis.monojet.contests import SINGLE_EVENT_METHODS, Contest, Outcome, Pair
from bsmkit.analysis.report.drawing import Drawing, panelled
from bsmkit.analysis.results import Results
from bsmkit.configs import MonojetConfig
from bsmkit.plots.comparisons import Grid, Line, Lines, grid, lines, scatter

SET_SIZE = "Events in a set"
METHOD = "{method}, r = {events_per_sample}"


def contest_drawings(
    config: MonojetConfig,
    found: Mapping[Contest, Outcome],
    groups: Mapping[str, list[Pair]],
    pair: Pair,
) -> Iterator[Drawing]:
    """ROC curves for each group of pairs, and the classifiers' output for one pair."""
    sizes = {m: 1 if m in SINGLE_EVENT_METHODS else config.usual_set for m in config.used_methods}
    for name, pairs in groups.items():
        panels = []
        for method, r in sizes.items():
            outcomes = {pair: found[Contest(*pair, method, r)] for pair in pairs}
            curves = [
                Line(f"{a}, {b} ({own.auc:.2f})", *np.array(own.curve)[::-1])
                for (a, b), own in outcomes.items()
            ]
            axes = {"xlabel": "Efficiency of the second", "ylabel": "Efficiency of the first"}
            limits = {"title": f"{method}, r = {r}", "xlim": (0, 1), "ylim": (0, 1)}
            panels.append((lines, Lines(curves, axes | limits, marker="", beside=True)))
        if pairs:
            yield panelled(f"roc_{name}", "outputs", panels, caption="Each pair, with its AUC.")
    shapes = []
    for method in [m for m in sizes if m in ("image_dnn", "pooled")] or list(sizes)[:1]:
        contest = Contest(*pair, method, sizes[method])
        a, b = pair = pair if contest in found else (pair[1], pair[0])
        outputs = found[Contest(a, b, method, sizes[method])].outputs
        edges, variant = np.linspace(0, 1, len(outputs[0]) + 1), f"{method}, r = {sizes[method]}"
        shapes += [
            Line(name, edges, np.array(y), variant) for name, y in zip(pair, outputs, strict=True)
        ]
    axes = {"xlabel": f"Output: the probability of {pair[0]}", "ylabel": "Fraction of sets"}
    yield panelled("output", "outputs", [(lines, Lines(shapes, axes))])


def _lines(table: pd.DataFrame, name: str, variant: str, x: str, y: str, **axes: Any) -> Lines:
    """`name` and `variant` are templates of a row's columns."""
    found: dict[tuple[str, str], list[list[float]]] = {}
    for row in table.sort_values(x, kind="stable").to_dict("records"):
        key = name.format_map(row), variant.format_map(row)
        errors = [row.get(column, np.nan) for column in (f"{y}_error", "minus1", "plus1")]
        found.setdefault(key, []).append([row[x], row[y], *errors])
    arrays = {key: np.array(points, float).T for key, points in found.items()}
    shown = [Line(k, own[0], own[1], v, own[2], band=own[3:]) for (k, v), own in arrays.items()]
    return Lines(shown, axes, beside=True)


def table_drawings(config: MonojetConfig, results: Results) -> Iterator[Drawing]:
    drawers = (
        *((results.accuracy, _accuracy), (results.mistaken, _mistaken), (results.bounds, _bounds)),
        *((results.mixtures, _mixtures), (results.levels, _levels)),
        *((results.confusion, _confusion), (results.components, _components)),
    )
    return (draw(config, table) for table, draw in drawers if len(table))


def _accuracy(config: MonojetConfig, scan: pd.DataFrame) -> Drawing:
    title = f"{scan['a'].iloc[0]} against {scan['b'].iloc[0]}"
    curves = partial(_lines, y="accuracy", ylabel="Accuracy", xscale="log", title=title)
    shown = [curves(scan, "{events:,} events", "{method}", "events_per_sample", xlabel=SET_SIZE)]
    if len(own := scan[scan["method"] == "image_dnn"]):
        shown += [curves(own, "r = {events_per_sample}", "", "events", xlabel="Events a sample")]
    return panelled("accuracy", "sizes", [(lines, panel) for panel in shown], 5)


def _mistaken(config: MonojetConfig, table: pd.DataFrame) -> Drawing:
    single = table["method"].isin(SINGLE_EVENT_METHODS)
    table = table[single | (table["events_per_sample"] == config.usual_set)]
    if table["method"].nunique() > 3:
        table = table[~table["method"].isin(["logistic", "image_cnn"])]
    axes = {"xlabel": "WIMP's mass [GeV]", "ylabel": "Chance of mistaking the impostor for it"}
    shown = _lines(table, "{impostor}", METHOD, "mass", "mistaken", **axes)
    return panelled("mistaken", "impostors", [(lines, shown)])


def _bounds(config: MonojetConfig, table: pd.DataFrame) -> Drawing:
    axes = {"xlabel": "Luminosity [fb⁻¹]", "ylabel": "95% CL bound on the impostor [fb]"}
    axes |= {"xscale": "log", "yscale": "log"}
    shown = [
        _lines(
            own,
            *("{impostor} beside {wimp}", "", "luminosity", "expected"),
            title=f"{'With' if background else 'Without'} the background",
            **axes,
        )
        for background, own in table.groupby("background")
    ]
    caption = "The expected bounds, with their ±1σ bands."
    return panelled("bounds", "impostors", _one_legend(shown), 5, caption)


def _one_legend(shown: list[Lines]) -> list[tuple[Any, Lines]]:
    """For panels that have the same lines."""
    return [(lines, replace(own, legend=own is shown[-1])) for own in shown]


def _mixtures(config: MonojetConfig, table: pd.DataFrame) -> Drawing:
    axes, panels = {"xlabel": "Signal's share of the events", "ylabel": "Accuracy"}, []
    for method, own in table.groupby("method", sort=False):
        axes["title"] = f"{method}, r = {config.usual_set}"
        panels.append(_lines(own, "{a}, {b}", "", "signal_fraction", "accuracy", **axes))
    return panelled("mixtures", "mixtures", _one_legend(panels))


def _confusion(config: MonojetConfig, table: pd.DataFrame) -> Drawing:
    own = table[table["events_per_sample"] == config.usual_set]
    names = list(own["true"].unique())
    axes = {"xlabel": "Likeliest", "ylabel": "True", "title": f"Sets of {config.usual_set} events"}
    shares = own["fraction"].to_numpy().reshape(len(names), -1)
    return panelled("confusion", "together", [(grid, Grid(shares, names, names, axes))])


def _levels(config: MonojetConfig, table: pd.DataFrame) -> Drawing:
    points = []
    for (method, r), own in table.groupby(["method", "events_per_sample"]):
        (x, dx), (y, dy) = (
            own.loc[own["level"] == level, ["auc", "auc_error"]].to_numpy().T
            for level in ("parton", "detector")
        )
        points.append(Line(f"{method}, r = {r}", x, y, error=dy, x_error=dx))
    shown = Lines(points, {"xlabel": "AUC at parton level", "ylabel": "AUC at detector level"})
    return panelled("levels", "levels", [(scatter, shown)])


def _components(config: MonojetConfig, table: pd.DataFrame) -> Drawing:
    panels: list[tuple[Any, Any]] = []
    for name, own in table.groupby("features", sort=False):
        variances = own.drop_duplicates(["process", "component"])
        axes = {
            "xlabel": "Component",
            "ylabel": "Share of the variance",
            "title": f"Features: {name}",
        }
        panels.append(
            (lines, _lines(variances, "{process}", "", "component", "explained_variance", **axes))
        )
        first = own[own["process"] == own["process"].iloc[0]]
        labels = [  # standardised, so without their units
            config.kinematics.get(name, name).partition(" [")[0]
            for name in first["feature"].unique()
        ]
        loadings = first["loading"].to_numpy().reshape(-1, len(labels))
        rows, title = (
            [f"PC-{k + 1}" for k in range(len(labels))],
            f"Loadings of {first['process'].iloc[0]}",
        )
        panels.append((grid, Grid(loadings, rows, labels, {"title": title})))
    return panelled("components", "components", panels, 5)
