"""The Higgs label from a learned function, only where that function was trained."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bsmkit.constraints.exact import LABEL, is_physical
from bsmkit.constraints.model import Columns, Ranges, length, rows_of

HIGGS = f"{LABEL}Higgs"
PROBABILITY, SOURCE = "Higgs_probability", "Higgs_source"
SLACK = 1e-6  # of a range's end, for points that were stored in single precision


@dataclass(frozen=True)
class Surrogate:
    score: Callable[[Columns], np.ndarray]
    """The probability that a point passes."""
    features: tuple[str, ...]
    derived: Callable[[Columns], Columns]
    """The inputs that `score` takes beside the model's own columns."""
    ranges: Ranges
    """Of the model's columns in training."""
    origin: str
    """A sentence on where the label comes from."""
    folder: Path

    def covers(self, columns: Columns) -> np.ndarray:
        inside = is_physical(columns)
        for name, (low, high) in self.ranges.items():
            inside &= columns[name] >= low - SLACK * abs(low)
            inside &= columns[name] <= high + SLACK * abs(high)
        return inside

    def labels(self, columns: Columns) -> Columns:
        probability = np.full(length(columns), np.nan)
        if len(rows := np.flatnonzero(self.covers(columns))):
            covered = rows_of(columns, rows)
            probability[rows] = self.score(covered | self.derived(covered))
        return _higgs_columns(probability)


def without_surrogate(columns: Columns) -> Columns:
    return _higgs_columns(np.full(length(columns), np.nan))


def _higgs_columns(probability: np.ndarray) -> Columns:
    source = np.array(["learned", None])[np.isnan(probability).astype(int)]
    return {HIGGS: np.rint(probability), PROBABILITY: probability, SOURCE: source}
