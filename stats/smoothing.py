"""A background estimate that no single heavy simulated event dominates.

Events are divided into strata of about equal weight. A stratum's share of the simulated events
in a bin is a smooth function of the bin's depth, −ln(fraction of the events above it), so its
expected count in the last bins follows from its trend in the others. The share's logarithm has a
Gaussian-process prior: a line, plus an integrated random walk that lets the slope drift, plus a
small independent term. The drift rates are weighted by their evidence in the stratum's raw counts,
so a stratum that rejects the slow one is followed more closely and gets a larger error.

Axes: c stratum or pool of strata, j bin (by rising score).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from bsmkit.stats.arrays import Floats

DRIFT_RATES = (0.15, 0.6)  # of the slope, per square root of a unit of depth
DRIFT_PRIOR = (0.999, 0.001)
BULK_DRIFT_RATE = 1.5  # in addition, since selections bend the shares at a small depth
BULK_DEPTH = 3.0
SLOPE_WIDTH = 0.5
MAX_LOG_CORRECTION = 1.5  # from a share's posterior mode to its mean
INDEPENDENT_WIDTH = 0.05
INTERCEPT_WIDTH = 30.0
_INTEGRATION_STEPS = 200
_MAX_STEPS = 100
_MAX_STEP_SIZE = 2.0
_TOLERANCE = 1e-6


@dataclass(frozen=True)
class ShareModel:
    """The fitted shares of the strata in one channel, from which variations start."""

    precisions: Floats
    """Shape `(drift_count, j, j)`: the prior's inverse covariance for each drift rate."""
    prior_means: Floats
    """Shape `(c, j)`."""
    log_shares: Floats
    """Shape `(drift_count, c, j)`: the posterior modes."""

    @classmethod
    def fit(cls, counts: Floats, mean_weights: Floats) -> Self:
        """Fit event `counts` of shape `(c, j)`, given each stratum's mean absolute weight."""
        totals = counts.sum(axis=0)
        above = np.cumsum(totals[::-1])[::-1] - totals / 2
        depth = -np.log(np.maximum(above, 0.5) / totals.sum())
        precisions = np.linalg.inv([_build_covariance(depth, rate) for rate in DRIFT_RATES])
        flat = np.log(counts.sum(axis=1, keepdims=True) / totals.sum()) + 0 * depth
        prior_means = flat - np.outer(_predict_slopes(counts, depth, mean_weights), depth - 1)
        start = np.broadcast_to(prior_means, (len(DRIFT_RATES), *counts.shape))
        log_shares, _ = _find_modes(counts, precisions, prior_means, start)
        return cls(precisions, prior_means, log_shares)

    def predict_counts(self, counts: Floats) -> Floats:
        """Return the expected counts for `counts` of shape `(..., c, j)`, with equal sums."""
        expected, evidence, _ = self._refit(counts)
        return np.sum(evidence[..., None] * expected, axis=-3)

    def compute_model_variance(self, counts: Floats) -> Floats:
        """Return the variance of the expected counts that the prior leaves, shape `(c, j)`.

        Resampling cannot show this part, which stays where a stratum has no event.
        """
        expected, evidence, log_variances = self._refit(counts)
        return np.sum(evidence[..., None] * expected**2 * log_variances, axis=0)

    def _refit(self, counts: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each drift rate's expected counts, weight, and prior variance of ln(share)."""
        counts = counts[..., None, :, :]
        log_shares, hessians = _find_modes(
            counts, self.precisions, self.prior_means, self.log_shares
        )
        expected = counts.sum(axis=-2, keepdims=True) * np.exp(log_shares)
        residuals = log_shares - self.prior_means
        penalties = residuals * (residuals @ self.precisions) / 2
        log_evidence = (
            np.sum(counts * log_shares - expected - penalties, axis=-1)
            + (np.linalg.slogdet(self.precisions)[1][:, None] - np.linalg.slogdet(hessians)[1]) / 2
            + np.log(DRIFT_PRIOR)[:, None]
        )
        covariances = np.linalg.inv(hessians)
        log_variances = np.sum((covariances @ self.precisions[:, None]) * covariances, axis=-1)
        # Shares add up to 1, so that of a stratum which fills a bin alone is certain.
        log_variances *= (1 - np.exp(log_shares)).clip(min=0) ** 2
        # The posterior mean: it counts the flatter tails that the events cannot exclude.
        expected *= np.exp(np.minimum(log_variances / 2, MAX_LOG_CORRECTION))
        sums = np.maximum(expected.sum(axis=-1, keepdims=True), 1e-300)
        expected *= counts.sum(axis=-1, keepdims=True) / sums
        return expected, softmax(log_evidence, axis=-2), log_variances


def estimate_means(counts: Floats, sums: Floats, prior_events: float = 1.0) -> Floats:
    """Return `sums / counts` in each bin; a bin borrows `prior_events` from the one below."""
    means = np.empty(np.broadcast_shapes(counts.shape, sums.shape))
    previous = sums.sum(axis=-1) / np.maximum(counts.sum(axis=-1), 1e-300)
    for index in range(counts.shape[-1]):
        total = sums[..., index] + prior_events * previous
        means[..., index] = previous = total / (counts[..., index] + prior_events)
    return means


def _build_covariance(depth: Floats, drift_rate: float) -> Floats:
    steps, step_size = np.linspace(0, depth.max(), _INTEGRATION_STEPS, retstep=True)
    diffusion = drift_rate**2 + (BULK_DRIFT_RATE * np.exp(-((steps / BULK_DEPTH) ** 2))) ** 2
    levers = np.subtract.outer(depth, steps).clip(min=0)
    return (
        INTERCEPT_WIDTH**2
        + SLOPE_WIDTH**2 * np.outer(depth, depth)
        + (levers * diffusion * step_size) @ levers.T
        + INDEPENDENT_WIDTH**2 * np.eye(len(depth))
    )


def _predict_slopes(counts: Floats, depth: Floats, mean_weights: Floats) -> Floats:
    """Return how fast each stratum's share is expected to fall, from the trend with weight.

    This decides the slope of a stratum with only a few events. If the share goes as
    exp(-slope × depth), the stratum's mean depth is 1 / (1 + slope).
    """
    sizes = counts.sum(axis=1)
    log_rates = -np.log(counts @ depth / sizes / np.average(depth, weights=counts.sum(axis=0)))
    precisions = 1 / (1 / sizes + SLOPE_WIDTH**2)
    log_weights = np.log(np.maximum(mean_weights, 1e-12 * mean_weights.max()))
    centred = log_weights - np.average(log_weights, weights=precisions)
    trend = np.sum(precisions * centred * log_rates) / (
        np.sum(precisions * centred**2) + 1 / SLOPE_WIDTH**2
    )
    return np.expm1(np.average(log_rates, weights=precisions) + trend * centred)


def _find_modes(
    counts: Floats, precisions: Floats, prior_means: Floats, start: Floats
) -> tuple[Floats, Floats]:
    """Maximise each stratum's Poisson likelihood times the prior, by damped Newton steps."""
    totals, log_shares = counts.sum(axis=-2, keepdims=True), start
    for _ in range(_MAX_STEPS):
        expected = totals * np.exp(log_shares)
        gradient = counts - expected - (log_shares - prior_means) @ precisions
        hessians = precisions[:, None] + expected[..., None] * np.eye(counts.shape[-1])
        step = np.linalg.solve(hessians, gradient[..., None])[..., 0]
        rise = np.maximum(step.max(axis=-1, keepdims=True), _MAX_STEP_SIZE)
        log_shares = log_shares + step * (_MAX_STEP_SIZE / rise)
        if np.sum(step * gradient, axis=-1).max() < _TOLERANCE:
            break
    return log_shares, hessians
