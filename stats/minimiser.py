"""Finds the physical minimum of a likelihood: chooses the solver and the starting points."""

from dataclasses import dataclass

import numpy as np

from bsmkit.stats.arrays import Floats, Indices, Mask
from bsmkit.stats.augmented_lagrangian import minimise_constrained
from bsmkit.stats.likelihood import Likelihood
from bsmkit.stats.newton import (
    TOLERANCE,
    LocalMinima,
    Solver,
    minimise_in_chunks,
    minimise_newton,
)
from bsmkit.support.errors import FitError

_RETRIES = 4
_REFLECTION_THRESHOLD = 0.9  # 1 in theory; lower because `normsys` is not linear in e(α)
_MAX_REFLECTION_ROUNDS = 8
_MIN_IMPROVEMENT = 1e-6  # of -ln L


@dataclass(frozen=True)
class Minima:
    """One fit a row. A fit that never converged has `nll` NaN."""

    values: Floats
    nll: Floats
    retried: Mask

    def checked(self, what: str) -> Minima:
        if np.isnan(self.nll).any():
            raise FitError(
                f"{what} did not converge to non-negative yields, from {_RETRIES + 1} starting "
                "points. Check for bounds or fixed parameters that exclude the data."
            )
        return self


def minimise(
    likelihood: Likelihood,
    data: Floats,
    start: Floats,
    lower: Floats,
    upper: Floats,
    tolerance: float = TOLERANCE,
) -> Minima:
    """Fit each row of `data`, with non-negative yields. Equal bounds fix a parameter."""
    shape = (len(data), len(likelihood.parameters.names))
    start, lower, upper = (np.broadcast_to(array, shape) for array in (start, lower, upper))
    batch = _FitBatch(likelihood, data, lower, upper, tolerance)
    minima, retried = batch.fit_rows(np.arange(len(data)), start)
    if likelihood.is_one_sided.any():
        batch.refit_reflected(minima)
    failed = np.isnan(minima.nll)
    minima.values[failed] = start[failed]
    return Minima(minima.values, minima.nll, retried)


@dataclass(frozen=True)
class _FitBatch:
    """Data sets and their bounds. `rows` index them, and may repeat."""

    likelihood: Likelihood
    data: Floats
    lower: Floats
    upper: Floats
    tolerance: float

    def fit_rows(self, rows: Indices, start: Floats) -> tuple[LocalMinima, Mask]:
        """Return feasible local minima, and which fits failed from `start`.

        The slower constrained solver runs only where the unconstrained one fails or ends at a
        negative yield.
        """
        likelihood = self.likelihood
        minima = self._run_solver(minimise_newton, likelihood, rows, start)
        retried = _needs_retry(minima)
        for attempt in range(_RETRIES):
            if not len(failed := np.flatnonzero(_needs_retry(minima))):
                break
            retry_start = _other_start(likelihood, start[failed], attempt)
            refits = self._run_solver(minimise_newton, likelihood, rows[failed], retry_start)
            minima.assign_rows(failed, refits)

        if len(suspects := np.flatnonzero(minima.has_negative_sample)):
            minima.nll[suspects[likelihood.has_negative_yield(minima.values[suspects])]] = np.nan
        if len(failed := np.flatnonzero(np.isnan(minima.nll))):
            # The feasible set need not be connected, so start both outside and inside it.
            starts = np.vstack([minima.values[failed], _other_start(likelihood, start[failed], 0)])
            targets = np.tile(failed, 2)
            refits = self._run_solver(
                minimise_constrained, likelihood.unprofiled, rows[targets], starts
            )
            _assign_improvements(minima, targets, refits)
        return minima, retried

    def refit_reflected(self, minima: LocalMinima) -> None:
        """Update `minima` with lower minima at the opposite sign of one-sided variations.

        With the Poisson terms linearised, -ln L is α²/2 + o α + g e(α) in each parameter. Its
        global minimum has o α < 0, and a stationary point has o = -α - g e'(α). So only
        parameters with -g e'(α) / α ≥ 1 are tried, which includes a saddle point at α = 0.
        """
        likelihood = self.likelihood
        indices = likelihood.layout.shared[likelihood.is_one_sided]
        is_free = self.lower[:, indices] < self.upper[:, indices]
        rows = np.flatnonzero(np.isfinite(minima.nll))
        for _ in range(_MAX_REFLECTION_ROUNDS):
            cells = np.ix_(rows, indices)
            sizes = np.abs(minima.values[cells]).clip(min=1e-6)
            ratios = -minima.even_gradient[cells] * likelihood.compute_even_slopes(sizes) / sizes
            positions, columns = np.nonzero((ratios > _REFLECTION_THRESHOLD) & is_free[rows])
            if not len(positions):
                break
            rows, reflected = rows[positions], indices[columns]
            start = minima.values[rows]
            pulls = minima.values[rows, reflected]
            start[np.arange(len(rows)), reflected] = -np.copysign(np.abs(pulls).clip(min=1), pulls)
            refits, _ = self.fit_rows(rows, start)
            rows = _assign_improvements(minima, rows, refits)

    def _run_solver(
        self, solver: Solver, likelihood: Likelihood, rows: Indices, start: Floats
    ) -> LocalMinima:
        data, lower, upper = self.data[rows], self.lower[rows], self.upper[rows]
        return minimise_in_chunks(solver, likelihood, data, start, lower, upper, self.tolerance)


def _needs_retry(minima: LocalMinima) -> Mask:
    """Return which fits failed for a reason other than a negative yield."""
    return np.isnan(minima.nll) & ~minima.has_negative_sample


def _assign_improvements(minima: LocalMinima, rows: Indices, candidates: LocalMinima) -> Indices:
    """Replace each of `rows` with its best candidate, if that is lower. Return the changed rows."""
    order = np.argsort(candidates.nll, kind="stable")  # NaN sorts last
    unique_rows, first = np.unique(rows[order], return_index=True)
    best = order[first]
    current = np.nan_to_num(minima.nll[unique_rows], nan=np.inf)
    is_lower = candidates.nll[best] < current - _MIN_IMPROVEMENT
    minima.assign_rows(unique_rows[is_lower], candidates.select_rows(best[is_lower]))
    return unique_rows[is_lower]


def _other_start(likelihood: Likelihood, start: Floats, attempt: int) -> Floats:
    """Constrained parameters at their initial values, and further from them at each attempt."""
    parameters = likelihood.parameters
    constrained = parameters.precision > 0
    jitter = 0.2 * attempt * np.random.default_rng(attempt).normal(size=len(constrained))
    width = np.where(constrained, parameters.precision, 1.0) ** -0.5
    free = np.where(start == 0, parameters.initial, start) * np.exp(jitter)
    return np.where(constrained, parameters.initial + jitter * width, free)
