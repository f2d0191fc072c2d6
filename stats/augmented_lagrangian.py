"""Minimises a likelihood under the yield constraints, by the augmented Lagrangian method."""

from dataclasses import replace

import numpy as np

from bsmkit.stats.arrays import Floats
from bsmkit.stats.likelihood import RATE_FLOOR, Likelihood, Problem
from bsmkit.stats.newton import LocalMinima, allocate_minima, minimise_newton
from bsmkit.stats.yield_constraints import YieldPenalty

# The penalty weight ρ of each iteration, in units of 1 / `YieldConstraints.scale`: the
# curvature of the bin's Poisson term.
_PENALTY_WEIGHTS = np.geomspace(1e2, 1e15, 14)
_MAX_INNER_TOLERANCE = 1e-13  # must resolve the penalty near `YieldConstraints.margin`


def minimise_constrained(
    likelihood: Likelihood, problem: Problem, start: Floats, tolerance: float
) -> tuple[LocalMinima, Floats]:
    """A `Solver` for a likelihood with `all_shared`. `nll` is NaN for an infeasible row."""
    constraints = likelihood.yield_constraints
    row_count = len(start)
    result = allocate_minima(start)
    gammas = np.ones_like(problem.gammas.centre)
    rows, point = np.arange(row_count), start
    multipliers = np.zeros((row_count, len(constraints.coefficients), len(constraints.scale)))
    for weight in _PENALTY_WEIGHTS:
        penalty = YieldPenalty(constraints, multipliers, weight / constraints.scale)
        minima, _ = minimise_newton(
            likelihood,
            replace(problem, penalty=penalty),
            point,
            min(tolerance, _MAX_INNER_TOLERANCE),
        )
        unpenalised = likelihood.evaluate(minima.values, problem, derivatives=False)
        sums = constraints.sum_yields(unpenalised.yields)
        multipliers = penalty.estimate_multipliers(sums)
        is_complementary = (multipliers == 0) | (sums <= 2 * constraints.margin)
        is_optimal = ((sums >= -RATE_FLOOR) & is_complementary).all(axis=(1, 2))
        has_converged = np.isfinite(minima.nll)
        finished = np.flatnonzero(has_converged & is_optimal)
        minima = minima._replace(nll=unpenalised.value)
        result.assign_rows(rows[finished], minima.select_rows(finished))
        remaining = np.flatnonzero(has_converged & ~is_optimal)
        if not len(remaining):
            break
        rows, point, multipliers = rows[remaining], minima.values[remaining], multipliers[remaining]
        problem = problem.take(remaining)
    return result, gammas
