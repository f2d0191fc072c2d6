"""A sample's cross-section, from the counts of its jobs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from bsmkit.simulation.lhe import LheSummary
from bsmkit.simulation.shower import Counts


class Estimate(NamedTuple):
    picobarns: float
    error: float


def _mean(estimates: Sequence[Estimate], events: Sequence[int]) -> Estimate:
    shares = [(each, count / sum(events)) for each, count in zip(estimates, events, strict=True)]
    return Estimate(
        sum(each.picobarns * share for each, share in shares),
        math.hypot(*(each.error * share for each, share in shares)),
    )


def of_pythia(jobs: Sequence[Counts]) -> Estimate:
    """Pythia's own figure has the decays and vetoes in it. A job counts by the events it tried."""
    estimates = [Estimate(job.pythia_pb, job.pythia_error_pb) for job in jobs]
    return _mean(estimates, [job.tried.events for job in jobs])


def of_partons(files: Sequence[LheSummary]) -> Estimate:
    estimates = [Estimate(file.cross_section_pb, file.cross_section_error_pb) for file in files]
    return _mean(estimates, [file.events for file in files])


def after_shower(before: Estimate, jobs: Sequence[Counts], *, with_decays: bool = True) -> Estimate:
    """σ · Σw(passed) / Σw(tried), times the forced branching fractions if `with_decays`."""
    tried = sum(job.tried.weights for job in jobs)
    passed = sum(job.passed.weights for job in jobs)
    generated = sum(job.generated.weights for job in jobs)
    picobarns = before.picobarns * (generated if with_decays else passed) / tried
    # The binomial error of an efficiency, for weighted events.
    efficiency = passed / tried
    variance = sum(
        (1 - 2 * efficiency) * job.passed.squares + efficiency**2 * job.tried.squares
        for job in jobs
    )
    relative = math.hypot(before.error / before.picobarns, math.sqrt(max(variance, 0)) / passed)
    return Estimate(picobarns, picobarns * relative)
