"""Upper limits, CLs and discovery significances of a pyhf model."""

from dataclasses import replace
from functools import partial
from typing import get_args

import numpy as np
import pyhf
from numpy.typing import ArrayLike
from scipy.special import ndtr

from bsmkit.stats.active_bounds import find_active_bounds
from bsmkit.stats.asymptotic import Asymptotics
from bsmkit.stats.experiment import Experiment, check_between
from bsmkit.stats.profile import Profile, StatisticsMaker
from bsmkit.stats.pyhf_engine import PyhfProfile
from bsmkit.stats.regime import limit_is_asymptotic, regime_of
from bsmkit.stats.results import CLs, Engine, Limit, MethodChoice, Significance
from bsmkit.stats.toy_inference import ToyInference
from bsmkit.support.bounds import FINEST_PRECISION
from bsmkit.support.errors import InputError, suggest

_SCAN_POINTS = 25
_USUAL_ALPHA = 0.05


def upper_limit(
    model: pyhf.Model,
    data: ArrayLike,
    *,
    cl: float = 0.95,
    method: MethodChoice = "auto",
    engine: Engine = "native",
    precision: float = 0.01,
    seed: int = 0,
    observed: bool = True,
    scan: bool = False,
) -> Limit:
    """The CLs upper limit on the signal strength, with its expected band.

    `data` are the counts, alone or followed by the auxiliary data. `auto` takes the asymptotic
    formulas where they hold and toys elsewhere. Toys are thrown until the observed and the
    median limit have the relative error `precision`. They always give a `Limit.scan`; with
    `scan`, asymptotics do too.
    """
    check_between("cl", cl, 0.5, 1, example=0.95)
    experiment, statistics = _prepare(model, data, method, engine, precision, seed)
    asymptotics = Asymptotics(experiment, statistics)
    band = asymptotics.expected_limits(1 - cl)
    if np.isinf(band.median):
        raise InputError(
            "No signal strength can be excluded: the signal's own uncertainty lets it vanish, or "
            "a free background can mimic it. Simulate more signal, or constrain that background."
        )
    if method == "auto":
        method = "asymptotic" if limit_is_asymptotic(experiment, band, 1 - cl) else "toys"
    if method == "toys":
        toys = ToyInference(experiment, statistics, precision, seed)
        limit = toys.limit(cl, band, observed=observed)
    else:
        value = asymptotics.observed_limit(1 - cl, band.median) if observed else None
        limit = Limit(band, value, "asymptotic", cl)
    edges = [mu for mu in (*limit.expected, limit.observed) if mu is not None and np.isfinite(mu)]
    if scan and not limit.scan:
        grid = np.linspace(0.5 * min(edges), 1.15 * max(edges), _SCAN_POINTS).tolist()
        limit = replace(limit, scan=tuple(asymptotics.cls(mu, observed=observed) for mu in grid))
    return _add_active_bounds(limit, experiment, edges, seed)


def cls(
    model: pyhf.Model,
    data: ArrayLike,
    *,
    mu: float = 1.0,
    method: MethodChoice = "auto",
    engine: Engine = "native",
    precision: float = 0.02,
    seed: int = 0,
    observed: bool = True,
) -> CLs:
    """CLs for a signal of strength `mu`. Here `precision` is the relative error of CLs.

    `auto` takes the method of the 95% limit, so that CLs is 0.05 at that limit.
    """
    check_between("mu", mu, 0, np.inf, example=1)
    experiment, statistics = _prepare(model, data, method, engine, precision, seed)
    if method == "auto":
        band = Asymptotics(experiment, partial(Profile, experiment)).expected_limits(_USUAL_ALPHA)
        method = "asymptotic" if limit_is_asymptotic(experiment, band, _USUAL_ALPHA) else "toys"
    if method == "toys":
        result = ToyInference(experiment, statistics, precision, seed).cls(mu, observed=observed)
    else:
        result = Asymptotics(experiment, statistics).cls(mu, observed=observed)
    return _add_active_bounds(result, experiment, [mu], seed)


def significance(
    model: pyhf.Model,
    data: ArrayLike,
    *,
    mu: float = 1.0,
    method: MethodChoice = "auto",
    engine: Engine = "native",
    precision: float = 0.01,
    seed: int = 0,
) -> Significance:
    """The significance of an excess in the data, and the median for a signal of strength `mu`."""
    check_between("mu", mu, 0, np.inf, example=1)
    experiment, statistics = _prepare(model, data, method, engine, precision, seed)
    for index in np.flatnonzero((experiment.background == 0) & (experiment.signal > 0)):
        raise InputError(
            f"{experiment.bin_name(index)} has signal and no background, so one event there would "
            "be infinitely significant. Merge the bin with a neighbour."
        )
    if method == "auto":  # the signal's own uncertainty has no part in a test of μ = 0
        method = "asymptotic" if regime_of(experiment, mu).is_asymptotic else "toys"
    if method == "toys":
        result = ToyInference(experiment, statistics, precision, seed).significance(mu)
    else:
        asymptotics = Asymptotics(experiment, statistics)
        expected = asymptotics.median_q0(mu) ** 0.5
        observed = float(asymptotics.observed_q(0.0)[0]) ** 0.5  # arXiv:1007.1727, eq. 52
        result = Significance(observed, expected, float(ndtr(-observed)), mu, "asymptotic")
    return _add_active_bounds(result, experiment, [0.0], seed, asimov_mu=mu)


def _add_active_bounds[Result: (Limit, CLs, Significance)](
    result: Result,
    experiment: Experiment,
    tested_mu: list[float],
    seed: int,
    asimov_mu: float = 0.0,
) -> Result:
    active_bounds = find_active_bounds(
        experiment,
        tested_mu,
        asimov_mu=asimov_mu,
        observed=result.observed is not None,
        toy_seed=seed if result.toys else None,
    )
    return replace(result, active_bounds=active_bounds)


def _prepare(
    model: pyhf.Model, data: ArrayLike, method: str, engine: str, precision: float, seed: int
) -> tuple[Experiment, StatisticsMaker]:
    for name, value, choices in (("method", method, MethodChoice), ("engine", engine, Engine)):
        if value not in get_args(choices):
            raise InputError(f'There is no {name} "{value}". {suggest(value, get_args(choices))}')
    check_between("precision", precision, 0, 1, example=0.01)
    if precision < FINEST_PRECISION:
        raise InputError(
            f"precision is {precision:g}, which needs too many toys. "
            f"Give {FINEST_PRECISION:g} or more."
        )
    check_between("seed", seed, -1, np.inf, example=0)
    experiment = Experiment(model, data)
    return experiment, partial(Profile if engine == "native" else PyhfProfile, experiment)
