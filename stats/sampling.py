"""Throws toys from several hypotheses, and weights them to stand for any other.

A hypothesis is the vector of its mean data. Counts (of bins, and of Poisson constraints) are
Poisson; a datum with a width is Gaussian.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln, logsumexp, ndtri

from bsmkit.stats.arrays import Floats

_LARGEST_TABULATED_MEAN = 500.0


class Sampler:
    def __init__(self, widths: Floats) -> None:
        self._counted = widths == 0
        self._widths = np.where(self._counted, 1.0, widths)

    def throw(self, means: Floats, size: int, rng: np.random.Generator) -> Floats:
        """A Latin hypercube of toys, so that each count comes up as often as it should."""
        strata = rng.permuted(np.tile(np.arange(size), (len(means), 1)), axis=1)
        levels = np.maximum((strata + rng.random(strata.shape)) / size, 1e-300)
        toys = means[:, None] + self._widths[:, None] * ndtri(levels)
        for index in np.flatnonzero(self._counted):
            toys[index] = _poisson_quantiles(means[index], levels[index], rng)
        return toys.T

    def log_density(self, toys: Floats, means: Floats) -> Floats:
        """ln P(toy | means), up to a term that is the same for every hypothesis."""
        normalisation = np.where(self._counted, means, 0.5 * (means / self._widths) ** 2).sum()
        return toys @ self._natural(means) - normalisation

    def log_mixture(self, toys: Floats, sources: Sequence[Floats], shares: Floats) -> Floats:
        densities = [self.log_density(toys, means) for means in sources]
        return logsumexp(densities, b=shares[:, None], axis=0)

    def towards(self, data: Floats, null: Floats, alternative: Floats) -> Floats:
        """The hypothesis on the line through two others whose likelihood ratio is the data's.

        Its toys fall around the data, however far in a tail those are (exponential tilting).
        """
        origin = self._natural(null)
        direction = self._natural(alternative) - origin

        def tilted(tilt: float) -> Floats:
            natural = origin + tilt * direction
            counts = np.exp(np.clip(natural, -30, 40))
            return np.where(self._counted, counts, natural * self._widths**2)

        low, high = -20.0, 20.0  # of asinh(tilt)
        for _ in range(40):
            middle = (low + high) / 2
            if (tilted(np.sinh(middle)) - data) @ direction > 0.5 * np.abs(direction).min():
                high = middle
            else:
                low = middle
        return tilted(np.sinh(high))

    def _natural(self, means: Floats) -> Floats:
        return np.where(self._counted, np.log(np.maximum(means, 1e-300)), means / self._widths**2)


def _poisson_quantiles(mean: float, levels: Floats, rng: np.random.Generator) -> np.ndarray:
    if mean > _LARGEST_TABULATED_MEAN:  # single counts no longer matter
        return rng.poisson(mean, len(levels))
    counts = np.arange(int(mean + 8 * mean**0.5 + 15))
    probabilities = np.exp(counts * np.log(max(mean, 1e-300)) - mean - gammaln(counts + 1))
    return np.searchsorted(np.cumsum(probabilities), levels)
