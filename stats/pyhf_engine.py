"""Test statistics from pyhf's own likelihood and optimiser, as a slow cross-check."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy

import numpy as np
import pyhf
from scipy.optimize import minimize

from bsmkit.stats.arrays import Floats, Mask
from bsmkit.stats.experiment import Experiment
from bsmkit.stats.layout import read_templates
from bsmkit.stats.likelihood import MIN_COUNT, RATE_FLOOR

_UNIT, _FLOOR = "bsmkit_signal_unit", "bsmkit_rate_floor"
_SHORTFALL = 1e-5  # how far -2 ln L may lie above a point that is known to be lower
_YIELD_TOLERANCE = 1e-7  # events by which SLSQP may violate a yield constraint


class PyhfProfile:
    """Does the work of `Profile`, one fit at a time, on the backend that the caller has set.

    pyhf's optimiser can report success far from the minimum. So a fit stands only if pyhf's own
    likelihood is no better at the native minimum; otherwise it starts again from there. pyhf has
    no inequality constraints, so a fit that fails or predicts a negative yield is repeated with
    SciPy's SLSQP on pyhf's likelihood and yields.
    """

    def __init__(self, experiment: Experiment, data: Floats, start: Floats, tolerance: float):
        self._experiment, self._data = experiment, data
        self._model = _copy_to_fit(experiment.model)
        self._is_signal = _find_signal_cells(self._model)
        self._fits: dict[tuple[bytes, float | None], tuple[float, float]] = {}
        self.retried = np.zeros(len(data), dtype=bool)
        # The caller may have changed the bounds, or fixed parameters, since building the model.
        self._lower, self._upper = map(self._in_copy, (experiment.lower, experiment.upper))

    def q(self, mu: Floats | float) -> Floats:
        strengths = np.broadcast_to(mu, len(self._data))
        return np.array([self._q(row, strength) for row, strength in enumerate(strengths)])

    def _q(self, row: int, mu: float) -> float:
        mu_hat, best = self._fit(row, None)
        if 0 < mu < mu_hat:
            return 0.0
        return float(np.maximum(self._fit(row, mu)[1] - best, 0))

    def _fit(self, row: int, mu: float | None) -> tuple[float, float]:
        """μ and -2 ln L at the minimum. Equal toys are fitted once."""
        key = (self._data[row].tobytes(), mu)
        if key not in self._fits:
            with np.errstate(all="ignore"), _without_logged_tracebacks():
                self._fits[key] = self._minimise(row, mu)
        return self._fits[key]

    def _minimise(self, row: int, mu: float | None) -> tuple[float, float]:
        experiment, poi = self._experiment, self._model.config.poi_index
        tensor = pyhf.get_backend()[0].astensor
        is_empty = self._data[row] < MIN_COUNT
        is_empty[experiment.likelihood.bins :] = False
        data = tensor(np.where(is_empty, 0.0, self._data[row]))
        native = self._in_copy(experiment.fit(self._data[[row]], mu).values[0])
        reachable = float(pyhf.infer.mle.twice_nll(tensor(native), data, self._model)[0])
        fixed = self._lower == self._upper
        bounds = np.array([self._lower - fixed, self._upper + fixed]).T.tolist()
        fixed[poi] = mu is not None
        for guess, tolerance in ((self._in_copy(experiment.start), 1e-10), (native, 1e-7)):
            start = np.clip(guess, self._lower, self._upper)
            if mu is not None:
                start[poi] = mu / experiment.unit
            with suppress(pyhf.exceptions.FailedMinimization):
                values, twice_nll = pyhf.infer.mle.fit(
                    *(data, self._model, start.tolist(), bounds, fixed.tolist()),
                    return_fitted_val=True,
                    tolerance=tolerance,
                )
                if float(twice_nll) < reachable + _SHORTFALL and self._is_feasible(values):
                    return float(values[poi]) * experiment.unit, float(twice_nll)
            values, twice_nll = self._fit_constrained(data, start, fixed, tolerance)
            if twice_nll < reachable + _SHORTFALL and self._is_feasible(values):
                return float(values[poi]) * experiment.unit, twice_nll
            self.retried[row] = True
        return np.nan, np.nan

    def _fit_constrained(
        self, data: Floats, start: Floats, fixed: Mask, tolerance: float
    ) -> tuple[Floats, float]:
        """Return the parameters and -2 ln L at SLSQP's minimum; NaN if it did not converge."""
        tensor = pyhf.get_backend()[0].astensor

        def expand_values(free_values: Floats) -> Floats:
            values = start.copy()
            values[~fixed] = free_values
            return values

        def compute_twice_nll(free_values: Floats) -> float:
            values = tensor(expand_values(free_values))
            return float(pyhf.infer.mle.twice_nll(values, data, self._model)[0])

        if fixed.all():
            return start, compute_twice_nll(np.empty(0))
        result = minimize(
            compute_twice_nll,
            start[~fixed],
            method="SLSQP",
            bounds=np.column_stack([self._lower, self._upper])[~fixed],
            constraints={"type": "ineq", "fun": lambda x: self._sum_yields(expand_values(x))},
            tol=tolerance,
        )
        return expand_values(result.x), float(result.fun) if result.success else np.nan

    def _sum_yields(self, values: Floats) -> Floats:
        """Return pyhf's background in each bin, followed by its total in each bin."""
        values = pyhf.get_backend()[0].astensor(values)
        yields = np.asarray(self._model.main_model.expected_data(values, return_by_sample=True))
        return np.concatenate([np.where(self._is_signal, 0, yields).sum(0), yields.sum(0)])

    def _is_feasible(self, values: Floats) -> bool:
        return bool((self._sum_yields(values) > -_YIELD_TOLERANCE).all())

    def _in_copy(self, values: Floats) -> Floats:
        """The model's parameter values, as those of its copy."""
        experiment = self._experiment
        named = dict(zip(experiment.likelihood.parameters.names, values, strict=True))
        named[_UNIT] = experiment.unit
        converted = np.array([named[name] for name in self._model.config.par_names])
        converted[self._model.config.poi_index] /= experiment.unit
        return converted


def _copy_to_fit(model: pyhf.Model) -> pyhf.Model:
    """A copy with the rate floor, and a factor on the signal, for pyhf needs μ to be near 1."""
    spec, poi = deepcopy(model.spec), model.config.poi_name
    for channel in spec["channels"]:
        for sample in channel["samples"]:
            if any(modifier["name"] == poi for modifier in sample["modifiers"]):
                sample["modifiers"].append({"name": _UNIT, "type": "normfactor", "data": None})
        floor = [RATE_FLOOR] * model.config.channel_nbins[channel["name"]]
        channel["samples"].append({"name": _FLOOR, "data": floor, "modifiers": []})
    for entry in spec.get("parameters", ()):
        if "sigmas" in entry:  # a parameter of zero width is fixed, but pyhf divides by the width
            entry["sigmas"] = [sigma or 1.0 for sigma in entry["sigmas"]]
    settings = model.config.modifier_settings
    return pyhf.Model(spec, poi_name=poi, modifier_settings=settings, validate=False)


def _find_signal_cells(model: pyhf.Model) -> Mask:
    """Return where the parameter of interest scales the yield, as [sample, bin] in pyhf's order."""
    config = model.config
    is_signal = np.zeros((len(config.samples), config.nmaindata), dtype=bool)
    for template in read_templates(model):
        if config.poi_index in template.scales:
            is_signal[config.samples.index(template.name), template.bins] = True
    return is_signal


@contextmanager
def _without_logged_tracebacks() -> Iterator[None]:
    """pyhf logs one for each failed fit, which is retried and counted here instead."""
    logger = logging.getLogger("pyhf.optimize.mixins")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled
