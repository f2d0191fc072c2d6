"""A model with its data, checked and ready to test a signal."""

from functools import cached_property

import numpy as np
import pyhf
from numpy.typing import ArrayLike

from bsmkit.stats.arrays import Floats
from bsmkit.stats.likelihood import Likelihood
from bsmkit.stats.minimiser import Minima, minimise
from bsmkit.stats.newton import TOLERANCE
from bsmkit.support.errors import InputError

# The largest signal strength that is tried, in units of the statistical sensitivity.
REACH = 1e8


class Experiment:
    """The likelihood and the data. The signal strength μ runs from zero, without an upper bound.

    `unit` is about the μ that counting alone would notice. Every search starts from it, so
    that nothing depends on how the signal is normalised.
    """

    def __init__(self, model: pyhf.Model, data: ArrayLike) -> None:
        self.model = model
        self.likelihood = Likelihood(model)
        self.data = _full_data(model, data)
        if model.config.poi_index is None:
            raise InputError("The model has no parameter of interest. Name one with `poi_name`.")
        self.poi: int = model.config.poi_index

        parameters = self.likelihood.parameters
        self.background, self.signal = self._nominal_rates()
        self._check_bins()
        self.unit = self._sensitivity()
        self.start = parameters.initial.copy()
        self.lower = np.where(parameters.fixed, parameters.initial, parameters.lower)
        self.upper = np.where(parameters.fixed, parameters.initial, parameters.upper)
        self.start[self.poi], self.lower[self.poi] = self.unit, 0.0
        self.upper[self.poi] = 100 * REACH * self.unit
        self._conditional_fits: dict[float, Floats] = {}

    def bin_name(self, index: np.intp) -> str:
        slices = self.model.config.channel_slices
        channel = next(name for name, bins in slices.items() if index < bins.stop)
        return f'channel "{channel}", bin {index - slices[channel].start} (counting from 0)'

    def fit(
        self,
        data: Floats,
        mu: Floats | float | None = None,
        *,
        start: Floats | None = None,
        tolerance: float = TOLERANCE,
    ) -> Minima:
        """Fit each row of `data`, with μ fixed if it is given."""
        lower, upper = self.lower, self.upper
        if mu is not None:
            lower, upper = np.tile(lower, (np.size(mu), 1)), np.tile(upper, (np.size(mu), 1))
            lower[:, self.poi] = upper[:, self.poi] = mu
        start = self.start if start is None else start
        return minimise(self.likelihood, data, start, lower, upper, tolerance)

    def conditional_fit(self, mu: float) -> Floats:
        """The parameters that fit the data best at this μ."""
        if mu not in self._conditional_fits:
            fit = self.fit(self.data[None], mu).checked(f"The fit to the data at μ = {mu:.4g}")
            self._conditional_fits[mu] = fit.values[0]
        return self._conditional_fits[mu]

    def asimov(self, mu: float) -> Floats:
        """The mean data at this μ, with the nuisance parameters that fit the real data there."""
        return self.likelihood.expected_data(self.conditional_fit(mu))

    @cached_property
    def widths(self) -> Floats:
        """The σ of each Gaussian datum, and zero for each count."""
        parameters = self.likelihood.parameters
        indices = parameters.constrained
        auxiliary = np.where(parameters.poisson[indices], 0, parameters.precision[indices] ** -0.5)
        return np.concatenate([np.zeros(self.likelihood.bins), auxiliary])

    def _nominal_rates(self) -> tuple[Floats, Floats]:
        """Background and signal in each bin, before any fit."""
        layout, is_signal = self.likelihood.layout, self.likelihood.yield_constraints.is_signal
        values = self.likelihood.parameters.initial.copy()
        values[self.poi] = 1.0
        yields = self.likelihood.sample_yields(values[None])[0]
        background, signal = (np.where(part, yields, 0).sum(0) for part in (~is_signal, is_signal))
        return background[layout.place], signal[layout.place]

    def _check_bins(self) -> None:
        counts = self.data[: self.likelihood.bins]
        cure = "Merge the bin with a neighbour."
        signal_hint = (
            "Destructive interference is not supported, since it does not scale with μ like a "
            "cross-section. If the cause is negative weights, merge the bin with a neighbour."
        )
        for name, values, hint in (
            ("background", self.background, cure),
            ("signal", self.signal, signal_hint),
        ):
            for index in np.flatnonzero(~(np.isfinite(values) & (values >= 0))):
                raise InputError(
                    f"{self.bin_name(index)}: the {name} is {values[index]:g} events, and must "
                    f"be zero or more. {hint}"
                )
        for index in np.flatnonzero(~(np.isfinite(counts) & (counts >= 0))):
            raise InputError(
                f"{self.bin_name(index)}: {counts[index]:g} events are observed, and a count "
                f"must be zero or more. {cure}"
            )
        if not self.signal.any():
            raise InputError(
                f'There is no signal: no sample with the normfactor "{self.model.config.poi_name}"'
                " has any events. Add a signal sample, or apply a signal patch."
            )
        for index in np.flatnonzero((counts > 1e-6) & (self.background + self.signal == 0)):
            raise InputError(
                f"{self.bin_name(index)}: {counts[index]:g} events are observed where no sample "
                f"has any. {cure}"
            )

    def _sensitivity(self) -> float:
        """σ(μ) from counting alone, with one signal event added to the background."""
        total, filled = self.signal.sum(), self.signal > 0
        shares = self.signal[filled] / total
        return float(np.sum(shares**2 / (self.background[filled] + shares)) ** -0.5 / total)


def check_between(name: str, value: float, low: float, high: float, example: float) -> None:
    if not low < value < high:
        allowed = f"above {low:g}" if high == np.inf else f"between {low:g} and {high:g}"
        raise InputError(f"{name} is {value:g}, and must be {allowed}, such as {example:g}.")


def _full_data(model: pyhf.Model, data: ArrayLike) -> Floats:
    values = np.array(data, dtype=float)
    bins, auxiliary = model.config.nmaindata, model.config.auxdata
    if values.shape == (bins,):
        return np.concatenate([values, auxiliary])
    if values.shape != (bins + len(auxiliary),):
        raise InputError(
            f"The data have shape {values.shape}. Give the {bins} counts of the model's bins, "
            f"alone or followed by its {len(auxiliary)} auxiliary data."
        )
    if not np.isfinite(values[bins:]).all():
        raise InputError("The auxiliary data must be finite numbers.")
    return values
