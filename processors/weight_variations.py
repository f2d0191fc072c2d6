"""Checking that the expressions of a weight variation give factors, not relative changes."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from bsmkit.configs import EventsConfig
from bsmkit.configs.statistics import check_weight_factors
from bsmkit.support.errors import InputError

type FactorSums = dict[str, list[float]]
"""For each variation: the event count, and the sums of the up and the down factors."""


def sum_weight_factors(config: EventsConfig, table: pa.Table) -> FactorSums:
    """Sum the factors of each weight variation in a nominal event table."""
    sums = {}
    for name in config.systematics.weights:
        if f"weight_{name}_up" in table.column_names:
            columns = ("weight", f"weight_{name}_up", f"weight_{name}_down")
            weights = np.array([table[column].to_numpy() for column in columns])
            nonzero = weights[:, weights[0] != 0]
            sums[name] = (nonzero / nonzero[0]).sum(axis=1).tolist()
    return sums


def check_mean_weight_factors(config: EventsConfig, chunks: Iterable[FactorSums]) -> None:
    """Apply the check of constant factors to the mean factors over all selected events."""
    totals = {name: np.zeros(3) for name in config.systematics.weights}
    for sums in chunks:
        for name, values in sums.items():
            totals[name] += values
    for name, (count, up, down) in totals.items():
        is_mirrored = config.systematics.weights[name].down is None
        try:
            if count:
                check_weight_factors(up / count, None if is_mirrored else down / count)
        except ValueError as error:
            raise InputError(
                f"systematics.weights.{name}, averaged over the selected events, {error}"
            ) from None
