"""CLs from plain toys, one SciPy fit at a time. It shares no code with the solver or with pyhf."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import xlogy

from . import models


@dataclass(frozen=True)
class Search:
    """Bins of rate μ s γ_s + b γ_b κ^α. Every γ and α has a Gaussian term; errors are relative."""

    s: list
    b: list
    counts: list
    s_error: float
    b_error: float
    kappa: float

    def workspace(self):
        """To be loaded with `normsys="code1"`, which is κ^α."""
        s_mc = models.modifier("staterror", "signal_mc", self.s_error * np.array(self.s))
        b_mc = models.modifier("staterror", "mc", self.b_error * np.array(self.b))
        size = models.normsys("size", 1 / self.kappa, self.kappa)
        samples = [models.signal(self.s, s_mc), models.sample("background", self.b, b_mc, size)]
        return models.workspace(region=(samples, self.counts))

    def cls(self, mu, toys, seed=0):
        """The observed CLs and its error, from `toys` with signal and a third as many without."""
        rng, bins = np.random.default_rng(seed), len(self.s)
        observed = np.array(self.counts), np.array([0.0, *np.ones(2 * bins)])
        threshold = self._q(mu, *observed) - 1e-6
        tails = []
        for strength, size in ((mu, toys), (0.0, toys // 3)):
            truth = self._fit(*observed, (strength, strength)).x
            counts = rng.poisson(self._rates(truth)[0], (size, bins))
            centres = rng.normal(truth[1:], self._widths(), (size, len(truth) - 1))
            q = np.array([self._q(mu, *toy) for toy in zip(counts, centres, strict=True)])
            tails.append((np.mean(q >= threshold), size))
        value = tails[0][0] / tails[1][0]
        return value, value * np.sqrt(sum((1 - p) / (p * size) for p, size in tails))

    def _widths(self):
        return np.repeat([1.0, self.s_error, self.b_error], [1, len(self.s), len(self.s)])

    def _rates(self, point):
        """The rates at (μ, α, every γ_s, every γ_b), and the samples' yields before their γ."""
        s, b = point[0] * np.array(self.s), self.kappa ** point[1] * np.array(self.b)
        s_gammas, b_gammas = point[2:].reshape(2, -1)
        return s * s_gammas + b * b_gammas, s, b

    def _fit(self, counts, centres, mu_bounds):
        widths, bins = self._widths(), len(self.s)

        def nll_and_gradient(point):
            rates, s, b = self._rates(point)
            slopes, pulls = 1 - counts / rates, (point[1:] - centres) / widths
            s_gammas, b_gammas = point[2:].reshape(2, -1)
            overall = [slopes * s_gammas @ self.s, slopes * b_gammas @ b * np.log(self.kappa)]
            gradient = np.concatenate([overall, slopes * s, slopes * b])
            gradient[1:] += pulls / widths
            return np.sum(rates - xlogy(counts, rates)) + 0.5 * pulls @ pulls, gradient

        start = [mu_bounds[1], 0.0, *np.ones(2 * bins)]
        bounds = [mu_bounds, (-5, 5), *[(1e-10, 10)] * (2 * bins)]
        options = {"ftol": 1e-12, "gtol": 1e-5}
        return minimize(nll_and_gradient, start, jac=True, bounds=bounds, options=options)

    def _q(self, mu, counts, centres):
        """q̃_μ: the free fit may take any strength from 0 to μ."""
        fixed, free = (self._fit(counts, centres, (low, mu)).fun for low in (mu, 0.0))
        return 2 * (fixed - free)
