"""Profile-likelihood test statistics (Cowan, Cranmer, Gross and Vitells, arXiv:1007.1727)."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from bsmkit.stats.arrays import Floats, Mask
from bsmkit.stats.experiment import Experiment
from bsmkit.stats.newton import TOLERANCE


class Statistics(Protocol):
    """Test statistics of several data sets. They are NaN where a fit failed."""

    retried: Mask

    def q(self, mu: Floats | float) -> Floats:
        """q̃_μ of eq. 16 for μ > 0, and q_0 of eq. 12 for μ = 0."""


# Takes the data sets, a guess at their parameters, and the tolerance of their fits.
StatisticsMaker = Callable[[Floats, Floats, float], Statistics]


class Profile:
    """The native test statistics. Each fit starts from the nearest one before it."""

    def __init__(
        self, experiment: Experiment, data: Floats, start: Floats, tolerance: float = TOLERANCE
    ) -> None:
        self._experiment, self._data, self._tolerance = experiment, data, tolerance
        start = start.copy()
        # From μ = 0, an event in a bin without background would take many steps to reach.
        start[..., experiment.poi] = np.maximum(start[..., experiment.poi], experiment.unit / 4)
        self._best = experiment.fit(data, start=start, tolerance=tolerance)
        self._latest = self._best.values.copy()
        self.retried = self._best.retried.copy()

    def q(self, mu: Floats | float) -> Floats:
        poi, best = self._experiment.poi, self._best
        mu = np.broadcast_to(mu, len(self._data))
        mu_hat = best.values[:, poi]
        q = np.where(np.isnan(best.nll), np.nan, 0.0)
        rows = np.flatnonzero(np.where(mu == 0, mu_hat > 0, mu_hat < mu))
        if len(rows):
            latest_is_nearer = np.abs(self._latest[:, poi] - mu) < np.abs(mu_hat - mu)
            start = np.where(latest_is_nearer[:, None], self._latest, best.values)[rows]
            fit = self._experiment.fit(
                self._data[rows], mu[rows], start=start, tolerance=self._tolerance
            )
            self._latest[rows] = fit.values
            self.retried[rows] |= fit.retried
            q[rows] = np.maximum(2 * (fit.nll - best.nll[rows]), 0)
        return q
