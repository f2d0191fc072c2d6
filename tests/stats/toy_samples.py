"""Simulated backgrounds of known density, for tests and benchmarks of the background estimate."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import expon, norm

from bsmkit.configs.statistics import Systematics
from bsmkit.stats.background import Background, Template
from bsmkit.stats.builder import build_workspace
from bsmkit.stats.templates import build_templates
from bsmkit.stats.weighted import Process, Provenance, Weighted, build_histogram

SIGNAL_EVENTS, SIGNAL_YIELD = 5000, 10.0


@dataclass(frozen=True)
class Slice:
    event_count: int
    weight: float
    density: object
    flat_density: object = None
    """A second component, which `flat_fraction` of the events follow."""
    flat_fraction: float = 0.0
    weight_spread: float = 0.0
    """The standard deviation of ln(weight)."""

    def draw(self, rng):
        values = self.density.rvs(self.event_count, random_state=rng)
        if self.flat_density:
            is_flat = rng.random(self.event_count) < self.flat_fraction
            values[is_flat] = self.flat_density.rvs(is_flat.sum(), random_state=rng)
        factors = rng.lognormal(-(self.weight_spread**2) / 2, self.weight_spread, len(values))
        return values, self.weight * factors

    def compute_yield_above(self, edges):
        flat = self.flat_fraction and self.flat_fraction * self.flat_density.sf(edges)
        fraction = (1 - self.flat_fraction) * self.density.sf(edges) + flat
        return self.event_count * self.weight * fraction


@dataclass(frozen=True)
class BiasedSlice:
    """A unit Gaussian that is generated `shift` higher, with weights that undo the shift."""

    event_count: int
    weight: float
    shift: float

    def draw(self, rng):
        values = rng.normal(self.shift, 1, self.event_count)
        return values, self.weight * np.exp(self.shift * (self.shift / 2 - values))

    def compute_yield_above(self, edges):
        return self.event_count * self.weight * norm.sf(edges)


@dataclass(frozen=True)
class ToySample:
    signal_density: object
    slices: list

    def draw(self, seed):
        """Return the signal and the background of one simulation."""
        rng = np.random.default_rng(seed)
        values, weights = map(
            np.concatenate, zip(*(part.draw(rng) for part in self.slices), strict=True)
        )
        samples = np.repeat(np.arange(len(self.slices)), [part.event_count for part in self.slices])
        ids = rng.integers(2**64, size=len(values), dtype=np.uint64)
        events = Weighted(values, weights, Provenance(samples, ids, weights))
        scores = self.signal_density.rvs(SIGNAL_EVENTS, random_state=rng)
        signal = Weighted(scores, np.full(SIGNAL_EVENTS, SIGNAL_YIELD / SIGNAL_EVENTS))
        return Process(signal), Background({"b": Process(events)})

    def build_channel(self, seed, **options):
        return build_templates(*self.draw(seed), **options)

    def compute_true_yields(self, edges):
        edges = np.array([-np.inf, *edges, np.inf])
        return -np.diff(sum(part.compute_yield_above(edges) for part in self.slices))

    def substitute_true_yields(self, channel):
        """Return `channel` with the true background, and the same relative errors."""
        yields = self.compute_true_yields(channel.edges)
        nominal = build_histogram(channel.edges, yields, yields**2 / channel.effective_events)
        estimate = replace(channel.estimate, templates={"b": Template(nominal, {})})
        return replace(channel, estimate=estimate)


def build_toy_workspace(channel):
    return build_workspace("s", {"c": channel}, Systematics())


SHAPES = {
    "one Gaussian": ToySample(norm(3.2), [Slice(15000, 0.1, norm())]),
    "Gaussian slices": ToySample(
        norm(4.5, 1.1),
        [
            Slice(3000, 10, norm(-1)),
            Slice(4000, 2, norm(0)),
            Slice(4000, 0.4, norm(0.8)),
            Slice(4000, 0.05, norm(1.5)),
        ],
    ),
    "exponential slices": ToySample(
        norm(7.5, 1.6),
        [Slice(5000, w, expon(0, scale)) for w, scale in ((5, 0.5), (0.5, 0.8), (0.05, 1.2))],
    ),
    "slices in the fitted value": ToySample(
        norm(5),
        [
            Slice(4000, 20, norm(1, 0.3)),
            Slice(4000, 2, norm(2, 0.4)),
            Slice(4000, 0.2, norm(3, 0.5)),
            Slice(3000, 0.02, norm(4, 0.7)),
        ],
    ),
    "20% negative weights": ToySample(
        norm(3.2), [Slice(12000, 0.2, norm()), Slice(3000, -0.2, norm(-0.1))]
    ),
    "slices with negative weights": ToySample(
        norm(4.4),
        [
            Slice(4000, 3, norm()),
            Slice(800, -3, norm()),
            Slice(8000, 0.2, norm(1.2)),
            Slice(1600, -0.2, norm(1.2)),
        ],
    ),
    "log-normal weights": ToySample(norm(3.2), [Slice(15000, 0.1, norm(), weight_spread=1)]),
    "twelve slices with log-normal weights": ToySample(
        norm(5.5),
        [Slice(1200, 10 * 0.55**k, norm(0.25 * k - 1), weight_spread=1) for k in range(12)],
    ),
    "twenty small heavy samples": ToySample(
        norm(4.5), [*[Slice(100, 2, norm(), weight_spread=0.5)] * 20, Slice(12000, 0.03, norm(1))]
    ),
    "weights that fall with the score": ToySample(norm(4.3), [BiasedSlice(15000, 3, 1.5)]),
}
# A heavy slice has a flatter component that dominates the tail, with almost no event there.
HIDDEN_TAILS = {
    "exponential, 3%": ToySample(
        norm(7, 1.5),
        [Slice(5000, 2, expon(0, 0.35), expon(0, 1.3), 0.03), Slice(10000, 0.03, expon())],
    ),
    "exponential, 2%": ToySample(
        norm(7.5, 1.2),
        [Slice(3000, 10, expon(0, 0.4), expon(0, 1.1), 0.02), Slice(12000, 0.03, expon())],
    ),
    "Gaussian, wider": ToySample(
        norm(4.5),
        [Slice(3000, 5, norm(-1, 0.8), norm(0, 1.4), 0.03), Slice(12000, 0.05, norm(1))],
    ),
    "Gaussian, shifted": ToySample(
        norm(4.5),
        [Slice(2000, 10, norm(-1), norm(0.7, 1.2), 0.03), Slice(12000, 0.03, norm(1))],
    ),
}
