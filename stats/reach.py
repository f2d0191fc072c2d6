"""How far a search reaches: in mass, and in luminosity."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

MAX_LUMINOSITY_FACTOR = 1e4
_MAX_STEPS = 30


def excluded_ranges(masses: Sequence[float], limits: Sequence[float]) -> list[tuple[float, float]]:
    """Where the limit on μ is below 1, with log μ linear between the masses.

    Nothing is excluded beyond the masses, nor next to one that has no limit.
    """
    points = list(zip(masses, np.log(np.where(np.isnan(limits), np.inf, limits)), strict=True))
    ends = [points[0][0]] if points[0][1] < 0 else []
    for (low, before), (high, after) in pairwise(points):
        if before < 0 <= after:
            ends.append(float(low + (high - low) * before / (before - after)))
        elif after < 0 <= before:
            ends.append(float(high - (high - low) * after / (after - before)))
    if len(ends) % 2:
        ends.append(points[-1][0])
    return list(zip(ends[::2], ends[1::2], strict=True))


def neighbours(mass: float, masses: Sequence[float]) -> dict[int, float]:
    """The places of the one or two of the rising masses around this one, each with its share."""
    shares = (np.interp(mass, masses, row) for row in np.eye(len(masses)))
    return {place: float(share) for place, share in enumerate(shares) if share > 0}


def luminosity_factor(limit_at: Callable[[float], float], tolerance: float) -> float:
    """The factor on the luminosity that brings a falling limit on μ to 1; infinite if none does."""
    factor, too_little, enough = 1.0, 0.0, np.inf
    for _ in range(_MAX_STEPS):
        limit = limit_at(factor)
        if abs(np.log(limit)) < tolerance / 2:
            return factor
        if limit < 1:
            enough = factor
        elif factor >= MAX_LUMINOSITY_FACTOR:
            return np.inf
        else:
            too_little = factor
        if enough < too_little * (1 + tolerance):
            break
        # A limit falls as 1/L where there is no background, and as 1/√L where there is much.
        factor = min(factor * limit ** (1.5 if limit < 1 else 3), MAX_LUMINOSITY_FACTOR)
        if too_little > 0 and enough < np.inf:
            factor = np.sqrt(too_little * enough)
    return float(enough)
