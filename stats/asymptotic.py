"""CLs and limits from the asymptotic formulas of arXiv:1007.1727."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr

from bsmkit.stats.arrays import Floats
from bsmkit.stats.experiment import REACH, Experiment
from bsmkit.stats.newton import TOLERANCE
from bsmkit.stats.profile import Statistics, StatisticsMaker
from bsmkit.stats.results import BAND_SIGMAS, Band, CLs
from bsmkit.support.errors import FitError

_SIGMAS = np.array(BAND_SIGMAS)
_MAX_STEPS = 100
_LONGEST_STEP = np.log(4)


class Asymptotics:
    """The formulas, with σ(μ) from the background-only Asimov data, as in pyhf."""

    def __init__(self, experiment: Experiment, statistics: StatisticsMaker) -> None:
        self._experiment, self._statistics = experiment, statistics

    def cls(self, mu: float, *, observed: bool) -> CLs:
        q_asimov = _checked(self._asimov(1), mu)
        return CLs(
            mu=mu,
            expected=Band(*np.exp(_log_expected_cls(q_asimov)).tolist()),
            observed=float(np.exp(self._log_observed_cls(mu, q_asimov)[0])) if observed else None,
            method="asymptotic",
        )

    def expected_limits(self, alpha: float) -> Band:
        asimov, unit = self._asimov(len(_SIGMAS)), self._experiment.unit
        limits = _crossings(
            lambda mu: _log_expected_cls(_checked(asimov, mu)),
            alpha,
            start=2 * unit * 1.4**_SIGMAS,
            highest=REACH * unit,
        )
        return Band(*limits.tolist())

    def observed_limit(self, alpha: float, near: float) -> float:
        asimov = self._asimov(1)
        limits = _crossings(
            lambda mu: self._log_observed_cls(mu, _checked(asimov, mu)),
            alpha,
            start=np.array([near]),
            highest=REACH * self._experiment.unit,
        )
        return float(limits[0])

    def observed_q(self, mu: Floats | float) -> Floats:
        return _checked(self._observed, mu)

    def median_q0(self, mu: float) -> float:
        """q_0 of the Asimov data with a signal of strength μ (eq. 79)."""
        return float(_checked(self._asimov(1, mu), 0.0)[0])

    @cached_property
    def _observed(self) -> Statistics:
        experiment = self._experiment
        return self._statistics(experiment.data[None], experiment.conditional_fit(0.0), TOLERANCE)

    def _asimov(self, copies: int, mu: float = 0.0) -> Statistics:
        data = np.tile(self._experiment.asimov(mu), (copies, 1))
        return self._statistics(data, self._experiment.conditional_fit(mu), TOLERANCE)

    def _log_observed_cls(self, mu: Floats | float, q_asimov: Floats) -> Floats:
        """Eq. 65, with μ²/σ² = q_A."""
        q, distance = self.observed_q(mu), np.sqrt(np.maximum(q_asimov, 1e-30))
        deficit = np.where(q <= q_asimov, np.sqrt(q), (q + q_asimov) / (2 * distance))
        return np.where(q_asimov > 0, log_ndtr(-deficit) - log_ndtr(distance - deficit), 0.0)


def _log_expected_cls(q_asimov: Floats) -> Floats:
    return log_ndtr(_SIGMAS - np.sqrt(q_asimov)) - log_ndtr(_SIGMAS)


def _checked(statistics: Statistics, mu: Floats | float) -> Floats:
    q = statistics.q(mu)
    if np.isnan(q).any():
        failed = np.broadcast_to(mu, q.shape)[np.isnan(q)][0]
        raise FitError(
            f"The fit at μ = {failed:.4g} did not converge to non-negative yields. Check for "
            "bounds or fixed parameters that exclude the data."
        )
    return q


def straightened(log_cls: Floats | float) -> Floats:
    """ln(-ln CLs): close to a line in ln μ, of slope 1 for few events and up to 2 for many."""
    return np.log(np.clip(np.negative(log_cls), 1e-12, 1e12))


def _crossings(
    log_cls: Callable[[Floats], Floats], alpha: float, *, start: Floats, highest: float
) -> Floats:
    """The μ where each of several falling curves reaches α; infinite if not below `highest`.

    Secant steps, all curves at once, with bisection where a step would leave the bracket.
    """
    x = np.log(start)
    low, high = np.full_like(x, -np.inf), np.full_like(x, np.inf)
    last_x, last_y = np.full_like(x, np.nan), np.full_like(x, np.nan)
    roots = np.full_like(x, np.nan)
    for _ in range(_MAX_STEPS):
        y = straightened(log_cls(np.exp(x))) - straightened(np.log(alpha))
        low, high = np.where(y <= 0, x, low), np.where(y <= 0, high, x)
        with np.errstate(all="ignore"):
            slope = np.where(np.isnan(last_x), 1.4, (y - last_y) / (x - last_x))
            step = np.clip(-y / np.maximum(slope, 1e-9), -_LONGEST_STEP, _LONGEST_STEP)
            inside = (low <= x + step) & (x + step <= high)
            following = np.where(inside, x + step, (low + high) / 2)
        found = np.isnan(roots) & ((np.abs(y) < 1e-6) | (high - low < 1e-7))
        roots[found] = np.exp(following[found])
        roots[np.isnan(roots) & (low > np.log(highest))] = np.inf
        if not np.isnan(roots).any():
            return roots
        last_x, last_y, x = x, y, np.where(np.isnan(roots), following, x)
    raise FitError(f"The search for CLs = {alpha:g} did not converge near μ = {np.exp(x[0]):.4g}.")
