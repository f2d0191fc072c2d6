"""The third stage: a workspace and a limit for each classifier and signal."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bsmkit.analysis.results import workspace_file
from bsmkit.analysis.search.dataset import Dataset
from bsmkit.analysis.search.likelihoods import Likelihoods
from bsmkit.analysis.search.scoring import Scores
from bsmkit.analysis.workspaces import limit_of, limit_row, solved
from bsmkit.configs import Config
from bsmkit.stats.builder import Json, at_luminosity, build_workspace
from bsmkit.stats.reach import MAX_LUMINOSITY_FACTOR, luminosity_factor
from bsmkit.stats.simulation_error import SimulationError
from bsmkit.stats.templates import Templates
from bsmkit.support.executor import Executor
from bsmkit.support.folder import RunFolder

EDGES = ["expected", "minus2", "minus1", "plus1", "plus2", "observed"]
LIMIT_COLUMNS = [*EDGES, "method", "expected_error", "simulation_error", "problem"]
REACH_PRECISION = 0.03
OUT_OF_REACH = (
    f"the luminosity needed is ∞, since even {MAX_LUMINOSITY_FACTOR:,.0f} times the config's "
    "excludes nothing. Relative uncertainties stay as they are, those of the simulation too"
)


@dataclass(frozen=True)
class Cell:
    """One classifier on one signal. Without signal events it has no workspace."""

    classifier: str
    signal: str
    channels: dict[str, Templates]
    workspace: Json | None
    error: SimulationError | None


def cell(
    config: Config, likelihoods: Likelihoods, classifier: str, signal: str, mix: dict[str, float]
) -> Cell:
    channels = likelihoods.channels(mix)
    workspace = build_cell_workspace(config, signal, channels)
    error = likelihoods.estimate_error(mix, channels) if workspace else None
    return Cell(classifier, signal, channels, workspace, error)


def build_cell_workspace(
    config: Config, signal: str, channels: dict[str, Templates]
) -> Json | None:
    """Return the workspace, or None if no channel has a positive signal yield."""
    if not any(binned.signal.nominal.values().sum() > 0 for binned in channels.values()):
        return None
    return build_workspace(signal, channels, config.systematics)


def matrix(dataset: Dataset, rows: Iterable[Scores], signals: list[str]) -> list[Cell]:
    cells = []
    for scores in rows:
        likelihoods, name = Likelihoods(dataset, scores), scores.learner.name
        cells += [cell(dataset.config, likelihoods, name, s, {s: 1.0}) for s in signals]
    return cells


def set_limits(
    config: Config, cells: list[Cell], folder: RunFolder, executor: Executor, what: str
) -> pd.DataFrame:
    """Write each cell's workspace, and return its limit as a row."""
    for one in cells:
        if one.workspace:
            text = json.dumps(one.workspace, indent=1)
            folder.write(workspace_file(one.classifier, one.signal), text)
    options = _options(config) | {"observed": config.unblind}
    rows = solved(limit_row, [one.workspace for one in cells], options, folder, executor, what)
    table = _table(cells, rows, LIMIT_COLUMNS).astype(dict.fromkeys(EDGES, float))
    relative_errors = [one.error.total if one.error else np.nan for one in cells]
    return table.assign(simulation_error=table["expected"] * relative_errors)


def add_signal_parameters(config: Config, limits: pd.DataFrame) -> pd.DataFrame:
    """Return `limits` with a column for each signal parameter; a taken name gets a prefix."""
    points = pd.DataFrame([config.signals[signal].parameters for signal in limits["signal"]])
    renamed = {name: f"parameter_{name}" for name in points.columns if name in limits.columns}
    return limits.join(points.rename(columns=renamed))


def luminosity_needed(
    config: Config, cells: list[Cell], folder: RunFolder, executor: Executor
) -> pd.DataFrame:
    """The luminosity, in 1/fb, at which each cell's signal is expected to be excluded."""
    precision = max(config.statistics.precision, REACH_PRECISION)
    options = _options(config) | {"precision": precision, "observed": False}
    rows = solved(
        _reach_row,
        [one.workspace for one in cells],
        options,
        folder,
        executor,
        "Finding luminosities",
    )
    table = _table(cells, rows, ["luminosity", "problem"])
    return table.assign(luminosity=table["luminosity"].astype(float) * config.luminosity)


def _options(config: Config) -> dict[str, Any]:
    return config.statistics.model_dump(include={"cl", "method", "precision"})


def _table(cells: list[Cell], rows: list[Json], columns: list[str]) -> pd.DataFrame:
    named = [
        {"classifier": one.classifier, "signal": one.signal} | row
        for one, row in zip(cells, rows, strict=True)
    ]
    return pd.DataFrame(named, columns=["classifier", "signal", *columns])


def _reach_row(workspace: Json, options: Json) -> Json:
    def limit_at(factor: float) -> float:
        return limit_of(at_luminosity(workspace, factor), **options).expected.median

    factor = luminosity_factor(limit_at, options["precision"])
    return {"luminosity": factor, "problem": OUT_OF_REACH if np.isinf(factor) else None}


def bin_table(cells: list[Cell]) -> pd.DataFrame:
    """Every bin behind every limit, with the simulated events that its background rests on."""
    frames = []
    for one in cells:
        for channel, binned in one.channels.items():
            background, edges = binned.background, binned.background.axes[0].edges
            columns = {
                "classifier": one.classifier,
                "signal": one.signal,
                "channel": channel,
                "low": edges[:-1],
                "high": edges[1:],
                "signal_yield": binned.signal.nominal.values(),
                "background_yield": background.values(),
                "background_error": np.sqrt(background.variances()),
                "simulated_events": binned.simulated_events,
                "effective_events": binned.effective_events,
                "raw_background_yield": binned.estimate.raw.values(),
                "raw_background_error": np.sqrt(binned.estimate.raw.variances()),
            }
            frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)
