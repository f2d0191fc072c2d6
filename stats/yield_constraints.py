"""The inequality constraints on yields: in each bin, background ≥ 0 and background + signal ≥ 0.

Single samples are not constrained. Negative weights make them negative, and a sample with a
negligible yield would otherwise truncate a systematic uncertainty of the whole model.

Axes: t data set, j constraint (background, total), s sample, b bin.
"""

from dataclasses import dataclass, replace

import numpy as np

from bsmkit.stats.arrays import Floats, Indices
from bsmkit.stats.layout import Layout

_MIN_SCALE = 1e-3  # events
_RELATIVE_MARGIN = 1e-9
_MAX_MARGIN = 1e-8  # events; small enough that the Asimov count of such a bin is zero


class YieldConstraints:
    """The sums of samples that must be non-negative."""

    def __init__(self, layout: Layout, poi_index: int | None) -> None:
        self.is_signal = np.zeros(layout.nominal.shape, dtype=bool)  # [s, b]
        for template in layout.templates:
            self.is_signal[layout.cells(template)] = poi_index in template.scales
        self.coefficients = np.array([~self.is_signal, np.ones_like(self.is_signal)], dtype=float)
        background = self.sum_yields(layout.nominal[None])[0, 0]
        self.scale = np.maximum(background, _MIN_SCALE)  # [b]
        # An active constraint converges to `margin` ± `margin` events, so never below zero.
        self.margin = np.minimum(_RELATIVE_MARGIN * self.scale, _MAX_MARGIN)

    def sum_yields(self, yields: Floats) -> Floats:
        """Return the constrained sums [t, j, b] of the sample `yields` [t, s, b]."""
        return np.einsum("tsb,jsb->tjb", yields, self.coefficients)


@dataclass(frozen=True)
class YieldPenalty:
    """The augmented-Lagrangian term Σ (max(0, λ - ρc)² - λ²) / 2ρ of the constraints c ≥ 0."""

    constraints: YieldConstraints
    multipliers: Floats  # λ, [t, j, b]
    weights: Floats  # ρ, [b]

    def select_rows(self, rows: Indices) -> YieldPenalty:
        return replace(self, multipliers=self.multipliers[rows])

    def estimate_multipliers(self, sums: Floats) -> Floats:
        """Return max(0, λ - ρc) at the constrained `sums`: the next iteration's multipliers."""
        return np.maximum(self.multipliers - self.weights * (sums - self.constraints.margin), 0)

    def evaluate(self, yields: Floats) -> tuple[Floats, Floats, list[tuple[Floats, Floats]]]:
        """Return the penalty [t], its derivative [t, s, b] in `yields`, and its curvature.

        The curvature has one pair for each constraint: the coefficients [s, b] of its sum, and
        the second derivative [t, b] in that sum.
        """
        coefficients = self.constraints.coefficients
        estimates = self.estimate_multipliers(self.constraints.sum_yields(yields))
        value = ((estimates**2 - self.multipliers**2) / (2 * self.weights)).sum(axis=(1, 2))
        slopes = -np.einsum("tjb,jsb->tsb", estimates, coefficients)
        curvatures = (self.weights * (estimates > 0)).swapaxes(0, 1)
        return value, slopes, list(zip(coefficients, curvatures, strict=True))
