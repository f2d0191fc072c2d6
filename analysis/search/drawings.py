"""What the figures of a search show."""

from collections.abc import Iterator
from itertools import groupby

import hist
import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from bsmkit.analysis.report.drawing import Drawing
from bsmkit.analysis.results import Results
from bsmkit.analysis.search.dataset import Dataset
from bsmkit.analysis.search.likelihoods import Likelihoods
from bsmkit.analysis.search.limits import Cell
from bsmkit.analysis.search.masses import SIMULATED
from bsmkit.analysis.search.scoring import Scores, feature_scores
from bsmkit.analysis.search.tables import as_matrix, level, own_limits
from bsmkit.classifiers.metrics import Roc
from bsmkit.configs import Config
from bsmkit.plots import training
from bsmkit.plots.limits import MassCurve, Matrix, heat_map, mass_limits
from bsmkit.plots.scores import Rocs, roc_curves
from bsmkit.plots.stacks import Distributions, distributions
from bsmkit.stats.simulation_error import SIGNIFICANCE, find_significant_ratios
from bsmkit.stats.weighted import Weighted, filled, joined

BINS = 25
TALL = (8, 7.5)  # inches, with a panel of ratios
BAND = ["minus2", "minus1", "expected", "plus1", "plus2"]
MAPPED_COLUMNS = ["expected", "simulation_error", "normalised", "normalised_error"]
Curves = dict[tuple[str, str], Roc]
"""The ROC curve of each classifier and signal."""


def drawings(
    dataset: Dataset, scores: dict[str, Scores], curves: Curves, cells: list[Cell], results: Results
) -> list[Drawing]:
    return [
        *_heat_maps(results.limits, level(results)),
        *_against_mass(results.mass_limits, dataset),
        *_kinematics(dataset, list(results.limits["signal"].unique())),
        *_outputs(dataset.config, scores, cells),
        *_rocs(curves),
        *_diagnostics(scores, results.bins),
    ]


def _heat_maps(limits: pd.DataFrame, cl: str) -> Iterator[Drawing]:
    layout = as_matrix(limits, "expected")
    size = (3.5 + 0.8 * max(layout.shape[1], 4), 2 + 0.6 * max(len(layout), 4))
    values = {column: as_matrix(limits, column).to_numpy(float) for column in MAPPED_COLUMNS}
    significant = find_significant_ratios(values["normalised"], values["normalised_error"])
    maps = {"limits": (f"Expected {cl} limit on μ", "expected", "simulation_error")}
    if len(limits) > 1 and own_limits(limits).notna().any():
        label = "Limit / limit of the signal's own network"
        maps["normalised_limits"] = (label, "normalised", "normalised_error")
    for name, (label, value, error) in maps.items():
        axes = list(layout.index), list(layout.columns)
        matrix = Matrix(label, *axes, values[value], values[error], significant.astype(float))
        caption = (
            f"{label}, with its simulation error. A framed cell differs from the signal's own "
            f"network by more than {SIGNIFICANCE:g} errors of their ratio."
        )
        yield Drawing(name, "limits", caption, [(heat_map, matrix)], size)


def _against_mass(table: pd.DataFrame, dataset: Dataset) -> Iterator[Drawing]:
    for (family, name), rows in table.groupby(["family", "curve"]) if len(table) else ():
        sigma = rows["cross_section_fb"].to_numpy()
        curve = MassCurve(
            dataset.config.statistics.cl,
            rows["mass"].to_numpy(),
            rows["interpolated"].tolist(),
            sigma,
            rows[BAND].to_numpy() * sigma[:, None],
            rows["observed"].to_numpy(float) * sigma,
            f"{family}, at the simulated masses" if name == SIMULATED else str(name),
        )
        stem = "mass_limits_" + (f"{name}_{family}" if name == SIMULATED else str(name))
        caption = f"The limit on the cross-section of {family}, against its mass."
        yield Drawing(stem, "masses", caption, [(mass_limits, curve)])


def _kinematics(dataset: Dataset, signals: list[str]) -> Iterator[Drawing]:
    config = dataset.config
    for feature, label in config.kinematics.items():
        events = Likelihoods(dataset, feature_scores(dataset, feature)).events
        backgrounds = {group: events([group]) for group in config.groups("background")}
        others, total = (
            {signal: events([signal]) for signal in signals},
            joined(backgrounds.values()),
        )
        edges = _edges([total, *others.values()])
        data = events(list(config.groups("data"))) if config.unblind else None
        shown = Distributions(
            label,
            edges,
            {name: _fill_present(edges, some).values() for name, some in backgrounds.items()},
            np.sqrt(_fill_present(edges, total).variances()),
            {name: _fill_present(edges, some).values() for name, some in others.items()},
            _fill_present(edges, data).values() if data else None,
        )
        panel = distributions, shown
        yield Drawing(f"kinematics_{feature}", "kinematics", f"{label}.", [panel], TALL)


def _fill_present(edges: np.ndarray, events: Weighted) -> hist.Hist:
    is_present = ~np.isnan(events.values)
    return filled(edges[1:-1], Weighted(events.values[is_present], events.weights[is_present]))


def _outputs(config: Config, scores: dict[str, Scores], cells: list[Cell]) -> Iterator[Drawing]:
    """Each classifier's fitted bins, with every signal that is fitted in the same ones."""
    controls = [name for name, channel in config.channels.items() if channel.control]
    for name, row in groupby(cells, lambda one: one.classifier):
        by_signal = {one.signal: one.channels for one in row}
        channels = by_signal.get(name) or next(iter(by_signal.values()))
        is_feature = scores[name].learner.kind == "feature"
        label = config.kinematics.get(name, name) if is_feature else "Classifier log-odds"
        for index, channel in enumerate(key for key in channels if key not in controls):
            binned, suffix = channels[channel], f", {channel}" if len(channels) > 1 else ""
            raw = np.array([binned.estimate.raw.values(), binned.estimate.raw.variances() ** 0.5])
            shown = Distributions(
                label,
                np.arange(len(binned.edges) + 2.0),
                {group: own.nominal.values() for group, own in binned.estimate.templates.items()},
                np.sqrt(binned.background.variances()),
                {
                    signal: own[channel].signal.nominal.values()
                    for signal, own in by_signal.items()
                    if np.array_equal(own[channel].edges, binned.edges)
                },
                None if binned.data is None else binned.data.values(),
                f"Classifier: {name}{suffix}",
                raw_background=raw if binned.estimate.is_smoothed else None,
                edge_labels=["−∞", *map(_format_edge, binned.edges), "∞"],
            )
            stem = f"output_{name}" + (f"__{channel}" if index else "")
            caption = f"The fitted bins of {name}{suffix}."
            yield Drawing(stem, "outputs", caption, [(distributions, shown)], TALL)


def _format_edge(edge: float) -> str:
    return (f"{edge:.0f}" if 100 <= abs(edge) < 1e6 else f"{edge:.3g}").replace("-", "−")


def _edges(processes: list[Weighted]) -> np.ndarray:
    """Bins of a round width over nearly all of each process; for whole numbers, one for each."""
    values = [found for some in processes if len(found := some.values[~np.isnan(some.values)])]
    ends = [np.quantile(some, [0.001, 0.995], method="nearest") for some in values] or [np.zeros(2)]
    low, high = np.min(ends), np.max(ends)
    if high - low <= BINS and all(np.all(some == np.round(some)) for some in values):
        return np.arange(low - 0.5, high + 1)
    return np.array(MaxNLocator(BINS + 5, steps=[1, 2, 2.5, 4, 5, 10]).tick_values(low, high))


def _rocs(curves: Curves) -> Iterator[Drawing]:
    views: dict[tuple[str, str], dict[str, Roc]] = {}
    for (classifier, signal), curve in curves.items():
        views.setdefault(("signal", signal), {})[classifier] = curve
        views.setdefault(("classifier", classifier), {})[signal] = curve
    for (kind, name), shown in sorted(views.items(), key=lambda view: view[0][0], reverse=True):
        title = f"{name} through each classifier" if kind == "signal" else f"Signals through {name}"
        panel = roc_curves, Rocs(shown, f"{kind.capitalize()}: {name}")
        yield Drawing(f"roc_{kind}_{name}", "roc", f"{title}.", [panel], (9.5, 5.5))


def _diagnostics(scores: dict[str, Scores], bins: pd.DataFrame) -> Iterator[Drawing]:
    for name, seen in scores.items():
        if not (found := seen.diagnostics):
            continue
        panels: list = [
            (training.learning_curves, found["histories"]),
            (training.overtraining, found["overtraining"]),
            (training.importance, found["importance"]),
        ]
        if len(own := bins[bins["classifier"] == name]):
            signal = name if name in own["signal"].array else own["signal"].iloc[0]
            columns = ["signal_yield", "background_yield", "simulated_events", "effective_events"]
            values = own.loc[own["signal"] == signal, columns].to_numpy().T
            panels.append((training.fitted_bins, training.FittedBins(signal, *values)))
        caption = (
            f"{name}: the loss in each fold, training against test scores, the features whose "
            "shuffling hurts most, and the simulated background behind each bin."
        )
        yield Drawing(f"diagnostics_{name}", "doubts", caption, panels, (13, 8.5))
