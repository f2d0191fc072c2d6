"""The HistFactory likelihood, for many data sets at once. Fits, Asimov data and toys all use it.

Parameters and data are in pyhf's order, one row a data set. -ln L is counted from the
saturated model, so it is zero on Asimov data at their own parameters.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyhf

from bsmkit.stats.arrays import Floats, Indices, Mask
from bsmkit.stats.gammas import profile_gammas
from bsmkit.stats.layout import NONE, Layout, read_templates
from bsmkit.stats.parameters import Constraints, Parameters, deviance
from bsmkit.stats.yield_constraints import YieldConstraints, YieldPenalty
from bsmkit.stats.yields import YieldModel

# Events added to every bin, so that one without background has a finite likelihood at μ = 0.
RATE_FLOOR = 1e-12
# Events given to a Poisson constraint that counted none, whose gamma would otherwise jump.
_AUXILIARY_FLOOR = 1e-7
# Smaller counts are the Asimov data of an empty bin, and are fitted as zero.
MIN_COUNT = 1e-7


@dataclass(frozen=True)
class Problem:
    """Data sets and the bounds of their fits, laid out for `Likelihood.evaluate`."""

    counts: Floats
    gammas: Constraints
    shared: Constraints
    penalty: YieldPenalty | None = None  # requires a likelihood with `all_shared`

    def take(self, rows: Indices) -> Problem:
        penalty = self.penalty.select_rows(rows) if self.penalty else None
        return Problem(self.counts[rows], self.gammas.take(rows), self.shared.take(rows), penalty)


class Evaluation(NamedTuple):
    """-ln L with the gammas profiled, and its derivatives in the shared parameters."""

    value: Floats
    gammas: Floats
    gradient: Floats
    hessian: Floats
    even_gradient: Floats  # with respect to the even part of each parameter's variations
    yields: Floats  # [data set, sample, bin], before the gammas


class Likelihood:
    """Reads a pyhf model once, and never changes it."""

    def __init__(self, model: pyhf.Model, *, all_shared: bool = False) -> None:
        self._model = model
        self.parameters = Parameters.of(model)
        self.layout = Layout(read_templates(model), self.parameters, all_shared=all_shared)
        self.bins: int = model.config.nmaindata
        settings = model.config.modifier_settings
        self._yields = YieldModel(
            self.layout,
            normsys_code=settings.get("normsys", {}).get("interpcode", "code1"),
            histosys_code=settings.get("histosys", {}).get("interpcode", "code0"),
        )
        self.kinked = self._yields.kinked
        self.is_one_sided = self._yields.is_one_sided
        self.compute_even_slopes = self._yields.compute_even_slopes
        self.yield_constraints = YieldConstraints(self.layout, model.config.poi_index)
        self._unscaled = 1 - self.layout.scaled_by.sum(axis=0)

    @cached_property
    def unprofiled(self) -> Likelihood:
        """The same likelihood with every gamma as a shared parameter."""
        return Likelihood(self._model, all_shared=True)

    def has_negative_yield(self, values: Floats) -> Mask:
        """Return whether each row of parameter `values` violates a yield constraint."""
        sums = self.yield_constraints.sum_yields(self.sample_yields(values))
        return (sums < -RATE_FLOOR).any(axis=(1, 2))

    def sample_yields(self, values: Floats) -> Floats:
        """The yield of each sample, as [data set, sample, bin] in the layout's order."""
        layout = self.layout
        with np.errstate(all="ignore"):
            yields = self._yields(values[:, layout.shared]).values
        return yields * self._on_samples(values[:, layout.gammas])

    def expected_data(self, values: Floats) -> Floats:
        """The Asimov data, main and auxiliary, of one set of parameters."""
        rates = self.sample_yields(values[None])[0].sum(axis=0)[self.layout.place]
        auxiliary = values[self.parameters.constrained] * self.parameters.auxiliary_scale
        return np.concatenate([np.maximum(rates, 0) + RATE_FLOOR, auxiliary])

    def problem(self, data: Floats, lower: Floats, upper: Floats) -> Problem:
        parameters = self.parameters
        floor = np.where(parameters.poisson, _AUXILIARY_FLOOR, -np.inf)[parameters.constrained]
        centre = np.ones_like(lower)
        centre[:, parameters.constrained] = (
            np.maximum(data[:, self.bins :], floor) / parameters.auxiliary_scale
        )

        def terms(indices: Indices) -> Constraints:
            real = indices != NONE  # the others become gammas that stay at 1
            return Constraints(
                centre=np.where(real, centre[:, indices], 1.0),
                lower=np.where(real, lower[:, indices], 1.0),
                upper=np.where(real, upper[:, indices], 1.0),
                precision=np.where(real, parameters.precision[indices], 1.0),
                poisson=parameters.poisson[indices] & real,
            )

        counts = np.where(self.layout.source != NONE, data[:, self.layout.source], 0.0)
        counts[counts < MIN_COUNT] = 0.0
        return Problem(counts, terms(self.layout.gammas), terms(self.layout.shared))

    def evaluate(self, shared: Floats, problem: Problem, *, derivatives: bool) -> Evaluation:
        """-ln L at the shared parameters; infinite where a bin with events has no rate."""
        yields = self._yields(shared)
        scaled = np.einsum("tsb,ksb->tkb", yields.values, self.layout.scaled_by)
        rest = np.einsum("tsb,sb->tb", yields.values, self._unscaled) + RATE_FLOOR
        slope, best = profile_gammas(problem.counts, rest, scaled, problem.gammas)
        value = deviance(problem.counts, best.rate).sum(axis=1)
        value += problem.gammas.penalty(best.gammas) + problem.shared.penalty(shared)
        if not derivatives:
            empty = np.empty(0)
            return Evaluation(value, best.gammas, empty, empty, empty, yields.values)

        yield_slopes = slope[:, None] * self._on_samples(best.gammas)
        terms: list[tuple[Floats, Floats]] = []
        if problem.penalty:
            penalty, penalty_slopes, terms = problem.penalty.evaluate(yields.values)
            value, yield_slopes = value + penalty, yield_slopes + penalty_slopes
        gradient, hessian, even_gradient = self._yields.derivatives(yields, yield_slopes)
        # The gammas follow a change in the yields, and so soften each bin's Poisson term. This
        # is the Schur complement of their block of the full Hessian.
        followed = best.gammas - slope[:, None] * best.variances * scaled
        stiffness = np.where(problem.counts > 0, 1 / (best.rate**2 / problem.counts + best.give), 0)
        terms.append((self._on_samples(followed), stiffness))
        for variances, samples in zip(
            best.variances.swapaxes(0, 1), self.layout.scaled_by, strict=True
        ):
            terms.append((samples, -variances * slope**2))
        for weights, curvature in terms:
            jacobian = self._yields.jacobian(yields, weights)
            hessian += jacobian.swapaxes(1, 2) @ (curvature[..., None] * jacobian)
        pull, curvature = problem.shared.derivatives(shared)
        diagonal = np.arange(shared.shape[1])
        hessian[:, diagonal, diagonal] += curvature
        return Evaluation(
            value, best.gammas, gradient + pull, hessian, even_gradient, yields.values
        )

    def _on_samples(self, gammas: Floats) -> Floats:
        """The gamma that scales each sample in each bin, or 1."""
        return np.einsum("tkb,ksb->tsb", gammas, self.layout.scaled_by) + self._unscaled
