"""A closed-form approximation of the expected limit, for how it responds to the yields."""

import numpy as np
from scipy.special import ndtri, xlogy

from bsmkit.stats.arrays import Floats

_ITERATIONS = 12
_MIN_YIELD = 1e-12
_MIN_SIGNAL = 1e-30


def approximate_limit(
    signal: Floats, background: Floats, relative_variance: Floats, cl: float = 0.95
) -> Floats:
    """Return the median asymptotic CLs limit on μ, with bins along the last axis.

    Each bin's background has an independent Poisson constraint, so its profiled value solves a
    quadratic (Cousins, Linnemann and Tucker, arXiv:physics/0702156).

    Args:
        signal: Yields at μ = 1.
        background: Yields, which broadcast against `signal`.
        relative_variance: The background's variance over its square.
        cl: The confidence level.
    """
    signal, background = np.maximum(signal, _MIN_SIGNAL), np.maximum(background, _MIN_YIELD)
    tau = 1 / (np.maximum(relative_variance, 1e-12) * background)
    target = ndtri((1 + cl) / 2) ** 2
    variance = background * (1 + 1 / tau)
    total = signal.sum(axis=-1, keepdims=True)
    shares = signal / total
    mu = np.sum(shares**2 / (variance + shares + _MIN_YIELD), -1, keepdims=True) ** -0.5
    for _ in range(_ITERATIONS):
        events = mu * shares
        linear = background - events
        root = np.sqrt(linear**2 + 4 * tau * background * events / (1 + tau))
        fitted = np.maximum((linear + root) / 2, _MIN_YIELD**2)
        rate = events + fitted
        q = 2 * np.sum(
            rate
            - background
            - xlogy(background, rate / background)
            + tau * (fitted - background - xlogy(background, fitted / background)),
            axis=-1,
            keepdims=True,
        )
        slope = 2 * np.sum(events * (1 - background / rate), axis=-1, keepdims=True) / q
        mu = mu * (target / q) ** (1 / np.clip(slope, 0.5, 2))
    return (mu / total)[..., 0]
