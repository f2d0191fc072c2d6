"""Finds the stated parameter bounds that a result depends on."""

from collections.abc import Sequence

import numpy as np

from bsmkit.stats.arrays import Floats, Mask
from bsmkit.stats.experiment import Experiment
from bsmkit.stats.parameters import Parameters
from bsmkit.stats.results import ActiveBound
from bsmkit.stats.sampling import Sampler
from bsmkit.stats.toys import TOY_TOLERANCE

_BOUND_TOLERANCE = 1e-8
_TOY_COUNT = 100
_MIN_TOY_FRACTION = 0.05  # a bound that fewer toy fits reach is not reported


def match_bounds(parameters: Parameters, values: Floats) -> Mask:
    """Return whether `values` [fit, parameter] are at a stated bound, as [fit, parameter, side]."""
    bounds = np.column_stack([parameters.lower, parameters.upper])
    is_at_bound = np.isclose(values[..., None], bounds, rtol=1e-12, atol=_BOUND_TOLERANCE)
    return is_at_bound & (parameters.has_stated_bounds & ~parameters.fixed)[:, None]


def list_bounds(parameters: Parameters, is_active: Mask) -> tuple[ActiveBound, ...]:
    """Return the bounds that `is_active` [parameter, side] selects."""
    return tuple(
        ActiveBound(parameters.names[index], "upper", float(parameters.upper[index]))
        if is_upper
        else ActiveBound(parameters.names[index], "lower", float(parameters.lower[index]))
        for index, is_upper in np.argwhere(is_active).tolist()
    )


def find_active_bounds(
    experiment: Experiment,
    tested_mu: Sequence[float],
    *,
    asimov_mu: float = 0.0,
    observed: bool = True,
    toy_seed: int | None = None,
) -> tuple[ActiveBound, ...]:
    """Return the stated bounds that bind in the fits of a hypothesis test.

    Args:
        experiment: The model and its data. Bounds on μ do not apply in a test.
        tested_mu: The signal strengths that the result reports.
        asimov_mu: The signal strength of the expected result.
        observed: Whether the result includes the test of the observed data.
        toy_seed: The seed, if the result comes from toys. A sample of toys is then fitted too.
    """
    parameters = experiment.likelihood.parameters
    is_candidate = parameters.has_stated_bounds & ~parameters.fixed
    is_candidate[experiment.poi] = False
    if not is_candidate.any():
        return ()

    strengths = np.array(tested_mu)
    start, asimov = experiment.conditional_fit(asimov_mu), experiment.asimov(asimov_mu)
    data = np.array([asimov, experiment.data] if observed else [asimov])
    conditional_fits = experiment.fit(
        np.repeat(data, len(strengths), axis=0), np.tile(strengths, len(data)), start=start
    )
    values = np.vstack([start, experiment.fit(data).values, conditional_fits.values])
    is_active = match_bounds(parameters, values).any(axis=0)
    if toy_seed is not None:
        toys = Sampler(experiment.widths).throw(asimov, _TOY_COUNT, np.random.default_rng(toy_seed))
        for mu in (None, float(np.median(strengths))):
            values = experiment.fit(toys, mu, start=start, tolerance=TOY_TOLERANCE).values
            is_active |= match_bounds(parameters, values).mean(axis=0) >= _MIN_TOY_FRACTION
    return list_bounds(parameters, is_active & is_candidate[:, None])
