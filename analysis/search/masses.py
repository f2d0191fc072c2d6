"""Limits against mass for each family of signals, between the simulated masses too."""

import numpy as np
import pandas as pd

from bsmkit.analysis.search.dataset import Dataset
from bsmkit.analysis.search.likelihoods import Likelihoods
from bsmkit.analysis.search.limits import EDGES, LIMIT_COLUMNS, Cell, cell, set_limits
from bsmkit.analysis.search.scoring import Scores
from bsmkit.analysis.search.tables import answering_limits
from bsmkit.configs import Config
from bsmkit.stats.reach import excluded_ranges, neighbours
from bsmkit.support.executor import Executor
from bsmkit.support.folder import RunFolder

SIMULATED = "simulated"
MASS_COLUMNS = [
    "family",
    "curve",
    "classifier",
    "signal",
    "mass",
    "interpolated",
    "cross_section_fb",
    *LIMIT_COLUMNS,
]
EXCLUDED_COLUMNS = ["family", "curve", "limit", "from_mass", "to_mass", "reaches_last_mass"]


def mass_limits(
    dataset: Dataset,
    limits: pd.DataFrame,
    parameterised: list[Scores],
    folder: RunFolder,
    executor: Executor,
) -> pd.DataFrame:
    """Limits on μ: each signal's own classifier's, then each parameterised network's."""
    config, rows = dataset.config, []
    own = {row["signal"]: row for row in answering_limits(limits).to_dict("records")}
    for family, masses in config.families.items():
        for signal, mass in masses.items():
            point = {"family": family, "curve": SIMULATED, "mass": mass, "interpolated": False}
            point["cross_section_fb"] = _cross_section(config, signal)
            rows.append(own[signal] | point)
    points = [point for scores in parameterised for point in _points(dataset, scores)]
    found = set_limits(config, [one for one, _ in points], folder, executor, "Limits against mass")
    rows += [row | point for row, (_, point) in zip(found.to_dict("records"), points, strict=True)]
    return pd.DataFrame(rows, columns=MASS_COLUMNS)


def _points(dataset: Dataset, scores: Scores) -> list[tuple[Cell, dict[str, object]]]:
    """The signal at each mass, from the neighbours that the network was trained on.

    The efficiency and the template's shape are linear in the mass, as is the logarithm of the
    cross-section.
    """
    config, learner = dataset.config, scores.learner
    masses = [config.families[str(learner.family)][signal] for signal in learner.signals]
    sigmas = {signal: _cross_section(config, signal) for signal in learner.signals}
    points: list[tuple[Cell, dict[str, object]]] = []
    for number, mass in enumerate(learner.masses):
        shares = {learner.signals[i]: share for i, share in neighbours(mass, masses).items()}
        sigma = float(np.prod([sigmas[signal] ** share for signal, share in shares.items()]))
        mix = {signal: share * sigma / sigmas[signal] for signal, share in shares.items()}
        name = next(iter(mix)) if len(mix) == 1 else f"{learner.family}_at_{mass:g}"
        one = cell(config, Likelihoods(dataset, scores, number), learner.name, name, mix)
        point = {"family": learner.family, "mass": mass, "interpolated": len(mix) > 1}
        points.append((one, {**point, "curve": learner.name, "cross_section_fb": sigma}))
    return points


def _cross_section(config: Config, signal: str) -> float:
    return sum(config.samples[name].femtobarns for name in config.groups("signal")[signal])


def excluded_masses(table: pd.DataFrame) -> pd.DataFrame:
    """The ranges of mass in which each curve's limit is below the config's cross-section."""
    rows = [
        (family, name, edge, low, high, high == curve["mass"].max())
        for (family, name), curve in table.groupby(["family", "curve"], sort=False)
        for edge in EDGES
        for low, high in excluded_ranges(list(curve["mass"]), list(curve[edge]))
    ]
    return pd.DataFrame(rows, columns=EXCLUDED_COLUMNS)
