"""The simulation's error in tables: of the ratios between limits, and by source."""

import numpy as np
import pandas as pd

from bsmkit.analysis.search.limits import Cell
from bsmkit.configs import Config

SOURCE_COLUMNS = ["classifier", "signal", "kind", "sample", "simulation_error", "variance_share"]


def add_normalised_limits(limits: pd.DataFrame, cells: list[Cell]) -> pd.DataFrame:
    """Return `limits` with each limit over that of the signal's own network, and its error."""
    own_rows = {one.signal: row for row, one in enumerate(cells) if one.classifier == one.signal}
    ratios, errors = np.full((2, len(cells)), np.nan)
    for row, one in enumerate(cells):
        own_row = own_rows.get(one.signal)
        if own_row is not None and one.error and (own_error := cells[own_row].error):
            ratios[row] = limits["expected"].iloc[row] / limits["expected"].iloc[own_row]
            errors[row] = ratios[row] * one.error.compute_ratio_error(own_error)
    return limits.assign(normalised=ratios, normalised_error=errors)


def build_source_table(config: Config, limits: pd.DataFrame, cells: list[Cell]) -> pd.DataFrame:
    """Return the parts of each `simulation_error`, which add in quadrature, largest first."""
    rows, samples = [], sorted(config.samples)
    for one, expected in zip(cells, limits["expected"], strict=True):
        if not one.error or np.isnan(expected):
            continue
        variances = {("background", samples[i]): v for i, v in one.error.sample_variances.items()}
        variances["signal", one.signal] = one.error.signal_variance
        if one.error.training_variance:
            variances["training", ""] = one.error.training_variance
        total = sum(variances.values()) or 1.0
        rows += [
            (one.classifier, one.signal, *source, expected * np.sqrt(variance), variance / total)
            for source, variance in sorted(variances.items(), key=lambda item: -item[1])
        ]
    return pd.DataFrame(rows, columns=SOURCE_COLUMNS)
