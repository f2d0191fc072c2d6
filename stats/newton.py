"""Minimises a likelihood for many data sets at once, by Newton's method within bounds."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bsmkit.stats.arrays import Floats, Indices, Mask
from bsmkit.stats.layout import NONE
from bsmkit.stats.likelihood import Likelihood, Problem

TOLERANCE = 1e-11  # on twice the distance of -ln L from its minimum
_MAX_STEPS = 300
_SHORTEST_STEP = 1e-10
_ROUNDING = 1e-9  # of -ln L
_MIN_PHYSICAL_NLL = -1e-3  # zero, with a margin for rounding
_CACHED_NUMBERS = 60_000  # rows are fitted in chunks whose arrays stay in the processor's cache


class LocalMinima(NamedTuple):
    """One local minimum a row. `nll` is NaN where the fit did not converge."""

    values: Floats
    nll: Floats
    even_gradient: Floats  # as in `Evaluation`, with the shape of `values`
    has_negative_sample: Mask

    def assign_rows(self, rows: Indices, source: LocalMinima) -> None:
        for target, array in zip(self, source, strict=True):
            target[rows] = array

    def select_rows(self, rows: Indices) -> LocalMinima:
        return LocalMinima._make(array[rows] for array in self)


# Takes the start of the shared parameters. Returns their minima, and the gammas there.
Solver = Callable[[Likelihood, Problem, Floats, float], tuple[LocalMinima, Floats]]


def minimise_in_chunks(
    solver: Solver,
    likelihood: Likelihood,
    data: Floats,
    start: Floats,
    lower: Floats,
    upper: Floats,
    tolerance: float,
) -> LocalMinima:
    """Run `solver` on each row of `data`. Parameter arrays are in pyhf's order."""
    layout = likelihood.layout
    result = allocate_minima(np.clip(start, lower, upper))
    row_size = layout.nominal.size + len(layout.shared) * (len(layout.source) + len(layout.shared))
    size = max(1, min(max(64, _CACHED_NUMBERS // row_size), 100 * _CACHED_NUMBERS // row_size))
    real = layout.gammas != NONE
    for first in range(0, len(data), size):
        rows = slice(first, first + size)
        problem = likelihood.problem(data[rows], lower[rows], upper[rows])
        with np.errstate(all="ignore"):  # a trial step may leave the physical region
            chunk, gammas = solver(
                likelihood, problem, result.values[rows, layout.shared], tolerance
            )
        result.values[rows, layout.shared] = chunk.values
        result.values[rows, layout.gammas[real]] = gammas[:, real]
        result.nll[rows] = chunk.nll
        result.even_gradient[rows, layout.shared] = chunk.even_gradient
        result.has_negative_sample[rows] = chunk.has_negative_sample
    return result


def allocate_minima(start: Floats) -> LocalMinima:
    """Return a result in which no row has converged yet."""
    row_count = len(start)
    return LocalMinima(
        start.copy(), np.full(row_count, np.nan), np.zeros_like(start), np.zeros(row_count, bool)
    )


def _has_negative_sample(yields: Floats, gammas: Floats) -> Mask:
    return (yields < 0).any(axis=(1, 2)) | (gammas < 0).any(axis=(1, 2))


def minimise_newton(
    likelihood: Likelihood, problem: Problem, start: Floats, tolerance: float
) -> tuple[LocalMinima, Floats]:
    """A `Solver` that respects the parameter bounds, but not the yield constraints."""
    result = allocate_minima(start)
    if (problem.shared.lower == problem.shared.upper).all():
        at = likelihood.evaluate(start, problem, derivatives=False)
        result.nll[:] = np.where(np.isfinite(at.value), at.value, np.nan)
        result.has_negative_sample[:] = _has_negative_sample(at.yields, at.gammas)
        return result, at.gammas

    kinked = likelihood.kinked
    gammas = np.ones_like(problem.gammas.centre)
    # The rest describes the rows that are still being fitted.
    rows, point, trial, step = np.arange(len(start)), start, start, np.zeros_like(start)
    value, length = np.full(len(start), np.inf), np.ones(len(start))
    was_flat = np.zeros(len(start), dtype=bool)
    for _ in range(_MAX_STEPS):
        at = likelihood.evaluate(trial, problem, derivatives=True)
        better = (at.value < value + _ROUNDING) & np.isfinite(at.hessian).all(axis=(1, 2))
        point, value = np.where(better[:, None], trial, point), np.where(better, at.value, value)
        length = np.where(better, np.minimum(4 * length, 1), length / 3)
        lower, upper = _bounds_on_this_side(point, problem, kinked)
        step[better] = _newton_step(
            at.gradient[better],
            at.hessian[better],
            (point - lower)[better],
            (upper - point)[better],
        )
        decrement = -np.einsum("tg,tg->t", at.gradient, step)
        flat = better & (decrement < tolerance)
        # A minimum on a kink must be seen from both of its sides.
        done = flat & (was_flat | ~(kinked & (point == 0)).any(axis=1))
        if done.any():
            gammas[rows[done]] = at.gammas[done]
            is_negative = _has_negative_sample(at.yields[done], at.gammas[done])
            minima = LocalMinima(point[done], value[done], at.even_gradient[done], is_negative)
            result.assign_rows(rows[done], minima)

        # -ln L is below that of the saturated model only at a negative yield, where it may be
        # unbounded. Such a row stops unconverged, and is left to the constrained solver.
        if problem.penalty is None and (is_unphysical := ~done & (value < _MIN_PHYSICAL_NLL)).any():
            result.values[rows[is_unphysical]] = point[is_unphysical]
            result.has_negative_sample[rows[is_unphysical]] = True
            done |= is_unphysical

        trial = np.clip(point + length[:, None] * step, lower, upper)
        trial = np.where(kinked & (trial == 0), np.copysign(0.0, -np.copysign(1, point)), trial)
        was_flat = flat
        going = np.flatnonzero(~done & np.isfinite(value) & (length > _SHORTEST_STEP))
        if not len(going):
            break
        if len(going) < len(rows):
            problem = problem.take(going)
            rows, point, trial, step = rows[going], point[going], trial[going], step[going]
            value, length, was_flat = value[going], length[going], was_flat[going]
    return result, gammas


def _bounds_on_this_side(point: Floats, problem: Problem, kinked: Mask) -> tuple[Floats, Floats]:
    """A kink at zero stops a step like a bound. A change of the zero's sign then crosses it."""
    lower, upper = problem.shared.lower, problem.shared.upper
    if not kinked.any():
        return lower, upper
    below = np.signbit(point)
    return (
        np.where(kinked & ~below, np.maximum(lower, 0), lower),
        np.where(kinked & below, np.minimum(upper, 0), upper),
    )


def _newton_step(gradient: Floats, hessian: Floats, below: Floats, above: Floats) -> Floats:
    """The step towards the minimum, given the room below and above each parameter.

    A parameter that is pressed towards a bound gets enough curvature not to overshoot it by
    much. At the bound that curvature is infinite, and the others move on without it.
    """
    index = np.arange(gradient.shape[1])
    own = hessian[:, index, index]
    room = np.where(gradient > 0, below, above)
    least = np.abs(gradient) / (2 * room) + 1e-12 / (below + above) ** 2
    diagonal = np.where(np.abs(own) > least, own, least)
    scale = np.where(room > 0, np.abs(diagonal) ** -0.5, 0.0)
    scaled = hessian * scale[:, :, None] * scale[:, None, :]
    scaled[:, index, index] = np.where(diagonal < 0, -1.0, 1 + 1e-10)
    return -scale * np.linalg.solve(_definite(scaled), (scale * gradient)[..., None])[..., 0]


def _definite(matrices: Floats) -> Floats:
    """The matrices, with negative curvature turned positive so that every step leads down."""
    try:
        np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        if matrices.size > 2000 and len(matrices) > 1:  # mending is dear: find those that need it
            return np.concatenate([_definite(half) for half in np.array_split(matrices, 2)])
        curvatures, axes = np.linalg.eigh(matrices)
        return (axes * np.maximum(np.abs(curvatures), 1e-10)[:, None]) @ axes.swapaxes(1, 2)
    return matrices
