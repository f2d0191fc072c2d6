"""A pyhf model's parameters and their constraint terms, as arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyhf

from bsmkit.stats.arrays import Floats, Indices, Mask
from bsmkit.stats.parameter_bounds import read_bounds


def deviance(counts: Floats, rates: Floats) -> Floats:
    """-ln Pois(counts | rates), less its value at rates = counts.

    Written so that millions of events lose no digits. As in pyhf, a rate may be negative only
    where nothing was counted.
    """
    excess = counts - rates
    log_ratio = np.log1p(np.fmax(excess / rates, np.finfo(float).epsneg - 1))
    return np.where((rates > 0) | (counts == 0), counts * log_ratio - excess, np.inf)


@dataclass(frozen=True)
class Constraints:
    """Bounds and constraint terms of some parameters, with one row a data set.

    A Gaussian term has `precision` 1/σ² about its `centre`. A Poisson term has counted
    `precision` × `centre` events. A parameter without a term has no precision.
    """

    centre: Floats
    lower: Floats
    upper: Floats
    precision: Floats
    poisson: Mask

    def take(self, rows: Indices) -> Constraints:
        return Constraints(
            self.centre[rows], self.lower[rows], self.upper[rows], self.precision, self.poisson
        )

    def penalty(self, values: Floats) -> Floats:
        """-ln of the product of the terms, for each row."""
        terms = 0.5 * (values - self.centre) ** 2
        if self.poisson.any():
            terms = np.where(self.poisson, deviance(self.centre, values), terms)
        return terms.reshape(len(values), -1) @ self.precision.ravel()

    def derivatives(self, values: Floats) -> tuple[Floats, Floats]:
        """First and second derivative of each term."""
        slope = np.where(self.poisson, 1 - self.centre / values, values - self.centre)
        curvature = np.where(self.poisson, self.centre / values**2, 1.0)
        return self.precision * slope, self.precision * curvature


@dataclass(frozen=True)
class Parameters:
    """Every parameter of a model, in pyhf's order."""

    names: tuple[str, ...]
    initial: Floats
    lower: Floats
    upper: Floats
    has_stated_bounds: Mask
    fixed: Mask
    precision: Floats
    poisson: Mask
    constrained: Indices  # the parameter that each auxiliary datum measures

    @classmethod
    def of(cls, model: pyhf.Model) -> Self:
        config = model.config
        precision = np.zeros(config.npars)
        poisson = np.zeros(config.npars, dtype=bool)
        initial = np.array(config.suggested_init(), dtype=float)
        fixed = np.array(config.suggested_fixed(), dtype=bool)
        lower, upper, has_stated_bounds = read_bounds(model)
        initial = np.where(~fixed & (lower == upper), lower, initial)
        fixed |= lower == upper
        constrained: list[int] = []
        for name in config.auxdata_order:
            where, terms = config.par_slice(name), config.param_set(name)
            poisson[where] = terms.pdf_type == "poisson"
            widths = np.asarray(terms.width(), dtype=float)
            # A constraint of zero width fixes its parameter at the auxiliary datum.
            is_exact = widths == 0
            initial[where] = np.where(is_exact & ~fixed[where], terms.auxdata, initial[where])
            fixed[where] |= is_exact
            precision[where] = np.where(is_exact, 1.0, widths) ** -2
            constrained.extend(range(where.start, where.stop))
        if config.poi_index is not None:
            fixed[config.poi_index] = False
        return cls(
            names=tuple(config.par_names),
            initial=initial,
            lower=lower,
            upper=upper,
            has_stated_bounds=has_stated_bounds,
            fixed=fixed,
            precision=precision,
            poisson=poisson,
            constrained=np.array(constrained, dtype=np.intp),
        )

    @property
    def auxiliary_scale(self) -> Floats:
        """Each auxiliary datum's mean, divided by its parameter."""
        return np.where(self.poisson, self.precision, 1.0)[self.constrained]
