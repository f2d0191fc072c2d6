"""Decides whether asymptotic formulas hold. docs/statistics.md gives the evidence."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from bsmkit.stats.experiment import Experiment
from bsmkit.stats.results import Band

_FEWEST_EVENTS = 80.0
# With nothing to smooth it, a single count also moves the limit in steps of one event.
_FEWEST_EVENTS_IN_ONE_COUNT = 300.0
_ONE_COUNT_SHARE = 0.9
_MOST_STRETCH = 1.2


class Regime(NamedTuple):
    """How Gaussian a test is: as much as one bin of `effective_events`."""

    effective_events: float
    rests_on_one_count: bool

    @property
    def is_asymptotic(self) -> bool:
        fewest = _FEWEST_EVENTS_IN_ONE_COUNT if self.rests_on_one_count else _FEWEST_EVENTS
        return self.effective_events >= fewest


def limit_is_asymptotic(experiment: Experiment, band: Band, alpha: float) -> bool:
    """Whether the formulas hold for the limit whose asymptotic band this is."""
    return has_steady_width(band, alpha) and regime_of(experiment, band.median).is_asymptotic


def regime_of(experiment: Experiment, mu: float) -> Regime:
    """The regime of the test of μ against no signal.

    The log-likelihood ratio is a weighted sum of the data. With variance V and third absolute
    cumulant K, the Berry-Esseen bound on its distance from a Gaussian goes as K / V^(3/2),
    which is 1/√n for one bin of n events. Bins count by their weight in the test, so a thin
    bin without signal does not matter. The least of three values is taken: for the
    background, for signal plus background, and for the data.
    """
    null, alternative = experiment.asimov(0.0), experiment.asimov(mu)
    counted = experiment.widths == 0
    difference = np.abs(alternative - null)
    weights = 2 * difference[counted] / (alternative + null)[counted].clip(min=1e-300)
    smooth = np.sum((difference[~counted] / experiment.widths[~counted]) ** 2)
    counts = np.array([null, alternative, experiment.data])[:, counted]
    variance, third = counts @ weights**2 + smooth, counts @ weights**3
    return Regime(
        effective_events=float(np.min(variance**3 / np.maximum(third, 1e-100) ** 2)),
        rests_on_one_count=bool(np.max(counts[0] * weights**2) > _ONE_COUNT_SHARE * variance[0]),
    )


def has_steady_width(band: Band, alpha: float) -> bool:
    """Whether σ(μ) stays about the same from the median to the +2σ edge of an asymptotic band.

    The formulas assume so, at any count. A large uncertainty on the signal makes σ grow with μ,
    which stretches the band beyond that of a Gaussian.
    """
    gaussian = (2 - ndtri(alpha * ndtr(2))) / -ndtri(alpha / 2)
    return bool(band.plus2 < _MOST_STRETCH * gaussian * band.median)
