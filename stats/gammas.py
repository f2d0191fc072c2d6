"""Profiles the per-bin nuisance parameters, bin by bin (after Conway, arXiv:1103.0354).

A bin's rate is λ = rest + Σ γ_k y_k. At the minimum, each γ_k follows from one number, the
slope u = 1 - n/λ of the bin's Poisson term:

    Gaussian term: γ = centre - u y / precision     Poisson term: γ = centre / (1 + u y / precision)

So one equation is left, (1 - u) λ(u) = n. It is a quadratic for any number of Gaussian terms,
and for one Poisson term. Other mixtures, and gammas at their bounds, repeat that step.

Arrays have a row for each data set, then an axis of gammas where they need one, then bins.
"""

from typing import NamedTuple

import numpy as np

from bsmkit.stats.arrays import Floats, Mask
from bsmkit.stats.parameters import Constraints

_MAX_STEPS = 200
_LOWEST_SLOPE, _HIGHEST_SLOPE = -1e30, 1 - np.finfo(float).epsneg


class Response(NamedTuple):
    """The best gammas at a given slope, and how the rate moves with that slope."""

    gammas: Floats
    variances: Floats  # of each gamma under its own term; zero at a bound
    rate: Floats
    give: Floats  # -dλ/du
    bend: Floats | float  # d²λ/du² / (2 give)


def profile_gammas(
    counts: Floats, rest: Floats, yields: Floats, terms: Constraints
) -> tuple[Floats, Response]:
    """The slope of each bin at the minimum, and the gammas there."""
    slope = np.zeros_like(counts)
    slope = _next_slope(counts, slope, _respond(slope, rest, yields, terms))
    slope[counts == 0] = 1.0
    response = _respond(slope, rest, yields, terms)
    if (unsolved := ~_solved(counts, slope, response.rate)).any():

        def pick(array: np.ndarray) -> np.ndarray:
            return np.broadcast_to(array, yields.shape).swapaxes(1, 2)[unsolved]

        few = Constraints(*map(pick, vars(terms).values()))
        slope[unsolved] = _search(
            counts[unsolved], slope[unsolved], rest[unsolved], pick(yields), few
        )
        response = _respond(slope, rest, yields, terms)
    return slope, response


def _respond(slope: Floats, rest: Floats, yields: Floats, terms: Constraints) -> Response:
    reach = yields / terms.precision
    push = reach * slope[:, None]
    unbounded, variances = terms.centre - push, 1 / terms.precision
    if has_poisson := terms.poisson.any():
        damping = np.maximum(1 + push, 1e-30)
        unbounded = np.where(terms.poisson, terms.centre / damping, unbounded)
        variances = np.where(terms.poisson, variances * unbounded / damping, variances)
    gammas = np.minimum(np.maximum(unbounded, terms.lower), terms.upper)
    variances = variances * (gammas == unbounded)
    gives = variances * yields * yields
    give = gives.sum(axis=1)
    bend = 0.0
    if has_poisson:
        bend = (gives * terms.poisson * reach / damping).sum(axis=1) / np.maximum(give, 1e-300)
    return Response(gammas, variances, rest + (gammas * yields).sum(axis=1), give, bend)


def _next_slope(counts: Floats, slope: Floats, at: Response) -> Floats:
    """Solves (1 - u - d) λ(u + d) = n, with λ(u + d) = λ - give d / (1 + bend d)."""
    a = at.give - at.bend * at.rate
    b = at.rate + a * (1 - slope) + at.bend * counts
    c = at.rate * (1 - slope) - counts
    return slope + 2 * c / (b + np.sqrt(np.maximum(b * b - 4 * a * c, 0)))


def _solved(counts: Floats, slope: Floats, rate: Floats) -> Mask:
    tolerance = 1e-8 * np.sqrt(counts) + 1e-14 * np.abs(rate)
    return (np.abs(rate * (1 - slope) - counts) <= tolerance) | (counts == 0)


def _search(
    counts: Floats, slope: Floats, rest: Floats, yields: Floats, terms: Constraints
) -> Floats:
    """Repeats the quadratic step inside a bracket, which is bisected where the step leaves it."""
    low, high = np.full_like(slope, _LOWEST_SLOPE), np.full_like(slope, _HIGHEST_SLOPE)
    # No gammas can make these rates positive, and the likelihood will say so.
    done = rest + np.maximum(yields * terms.lower, yields * terms.upper).sum(axis=1) <= 0
    slope = np.where((low < slope) & (slope < high), slope, 0.0)
    for _ in range(_MAX_STEPS):
        response = _respond(slope, rest, yields, terms)
        too_low = response.rate * (1 - slope) > counts
        low, high = np.where(too_low, slope, low), np.where(too_low, high, slope)
        step = _next_slope(counts, slope, response)
        done |= _solved(counts, slope, response.rate) | (step == slope)
        done |= high - low <= 1e-15 * np.abs(slope)
        if done.all():
            break
        middle = -np.expm1((np.log1p(-low) + np.log1p(-high)) / 2)
        slope = np.where(done, slope, np.where((low < step) & (step < high), step, middle))
    return np.where(done, slope, np.nan)
