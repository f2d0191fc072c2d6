"""Limits, CLs and significances from toys, thrown until they are precise enough."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr, ndtri

from bsmkit.stats.arrays import Floats
from bsmkit.stats.asymptotic import Asymptotics, straightened
from bsmkit.stats.experiment import Experiment
from bsmkit.stats.profile import StatisticsMaker
from bsmkit.stats.results import BAND_SIGMAS, Band, CLs, Limit, Significance
from bsmkit.stats.sampling import Sampler
from bsmkit.stats.toys import Toys
from bsmkit.support.errors import FitError

_QUANTILES = ndtr(np.array(BAND_SIGMAS))
_MEDIAN, _OBSERVED = 2, 5  # columns
_GRID_RATIO = 2 ** (1 / 3)
_GRID_STEPS = 30
_FEWEST_TOYS = 1000
# A median that sits between two counts never settles, so the toys must stop somewhere.
_MOST_GROWTH = 16
_MOST_SIGMAS = 35  # beyond, a p-value is too small for a float, and the formula stands in


class ToyInference:
    """Arrays of results have a column for each quantity, and rows as in `Toys.tails`."""

    def __init__(
        self, experiment: Experiment, statistics: StatisticsMaker, precision: float, seed: int
    ) -> None:
        self._experiment, self._statistics = experiment, statistics
        self._precision, self._seed = precision, seed
        self._asymptotics = Asymptotics(experiment, statistics)
        self._observed_q: dict[float, float] = {}

    def limit(self, cl: float, guess: Band, *, observed: bool) -> Limit:
        """`guess`, the asymptotic band, says where to throw toys and where to look."""
        alpha = 1 - cl
        observed_guess = self._asymptotics.observed_limit(alpha, guess.median)
        finite = np.isfinite(guess)
        highest = max(np.array(guess)[finite])
        near_data = observed_guess if np.isfinite(observed_guess) else highest
        toys = self._toys(near_data, [guess.median, highest, near_data], cost=0.4)
        scan: dict[float, CLs] = {}

        def crossings(columns: np.ndarray, start: float, ratio: float) -> Floats:
            def curves(mu: float) -> Floats:
                replicas = self._cls(toys, mu, observed=observed)
                scan[mu] = _as_cls(mu, _with_errors(replicas))
                return replicas[:, columns]

            return _crossings(curves, alpha, start, ratio)

        band = np.full((2, len(guess)), np.inf)  # the edges, and their errors
        band[:, finite] = self._refined(
            toys, lambda: crossings(np.flatnonzero(finite), guess.median, _GRID_RATIO), _MEDIAN
        )
        value = error = np.inf if observed else None
        if observed and np.isfinite(observed_guess):
            # Above an excess CLs falls steeply, and needs a finer grid.
            ratio = _GRID_RATIO ** min(1.0, guess.median / observed_guess)
            value, error = self._refined(
                toys, lambda: crossings(np.array([_OBSERVED]), observed_guess, ratio), 0
            )[:, 0].tolist()
        points = tuple(scan[mu] for mu in sorted(scan))
        edges, errors = _bands(band)
        return Limit(edges, value, "toys", cl, errors, error, toys.count(), points)

    def cls(self, mu: float, *, observed: bool) -> CLs:
        toys = self._toys(mu, [mu, mu / 2], cost=4.0)
        result = self._refined(toys, lambda: self._cls(toys, mu, observed=False), _MEDIAN)
        if observed:
            last = self._refined(toys, lambda: self._cls(toys, mu, observed=True), _OBSERVED)
            result = np.column_stack([result, last[:, _OBSERVED]])
        return _as_cls(mu, result, toys)

    def significance(self, mu: float) -> Significance:
        experiment, asymptotics = self._experiment, self._asymptotics
        formulas = np.sqrt([asymptotics.median_q0(mu), self._q(0.0)])
        mu_hat = experiment.fit(experiment.data[None]).values[0, experiment.poi]
        toys = self._toys(max(mu_hat, experiment.unit), [mu, mu, mu], cost=1.0)

        def sigmas() -> Floats:
            p_values, _ = toys.tails(0.0, mu, np.array([0.5]), self._q(0.0))
            if not p_values[0, formulas < _MOST_SIGMAS].all():
                raise FitError("No toy reaches the excess. Use the asymptotic method.")
            by_toys = -ndtri(np.clip(p_values, 1e-300, 0.5))  # a deficit counts as no evidence
            return np.where(formulas < _MOST_SIGMAS, by_toys, formulas)

        # Near zero, a significance needs an absolute precision and not a relative one.
        (expected, observed), errors = self._refined(toys, sigmas, [0, 1], least=2.0).tolist()
        p_value = float(ndtr(-observed))
        return Significance(
            observed + 0.0, expected + 0.0, p_value, mu, "toys", errors[1], errors[0], toys.count()
        )

    def _toys(self, tested: float, strengths: list[float], cost: float) -> Toys:
        """Toys of the background, around the data, and with signals of the given strengths.

        About `cost` / precision² of them are needed.
        """
        experiment = self._experiment
        background = experiment.asimov(0.0)
        around_data = Sampler(experiment.widths).towards(
            experiment.data, background, experiment.asimov(tested)
        )
        sources = [(3.0, background), (2.0, around_data)]
        sources += [(1.0, experiment.asimov(mu)) for mu in strengths]
        toys = Toys(experiment, self._statistics, sources, self._seed)
        toys.throw(max(_FEWEST_TOYS, round(cost / self._precision**2)))
        self._most_toys = _MOST_GROWTH * len(toys)
        return toys

    def _refined(
        self,
        toys: Toys,
        estimate: Callable[[], Floats],
        watched: int | list[int],
        least: float = 1e-300,
    ) -> Floats:
        """The estimates and their errors, once those in the `watched` columns are precise."""
        while True:
            values, errors = result = _with_errors(estimate())
            if np.isinf(values[watched]).any():
                return result
            wanted = self._precision * np.maximum(values[watched], least)
            shortfall = np.max(errors[watched] / wanted)
            if shortfall <= 1 or len(toys) >= self._most_toys:
                return result
            growth = np.clip(1.1 * shortfall**2, 1.5, 4)
            toys.throw(min(round(growth * len(toys)), self._most_toys) - len(toys))

    def _cls(self, toys: Toys, mu: float, *, observed: bool) -> Floats:
        with_signal, without = toys.tails(mu, 0.0, _QUANTILES, self._q(mu) if observed else None)
        if not without[0].all():
            raise FitError(
                f"No toy is as far below the background as the data are, at μ = {mu:.4g}. "
                "The model does not describe these data: look at its goodness of fit."
            )
        return np.minimum(with_signal / np.maximum(without, 1e-300), 1.0)

    def _q(self, mu: float) -> float:
        if mu not in self._observed_q:
            self._observed_q[mu] = float(self._asymptotics.observed_q(mu)[0])
        return self._observed_q[mu]


def _with_errors(replicas: Floats) -> Floats:
    finite = np.isfinite(replicas[0])
    spread = np.where(finite, replicas[1:], 0).std(axis=0, ddof=1)
    return np.array([replicas[0], np.where(finite, spread, np.inf)])


def _bands(result: Floats) -> tuple[Band, Band]:
    """The expected values with their errors, sorted, for noise or ties can swap neighbours."""
    values, errors = result[:, np.argsort(result[0, :_OBSERVED], kind="stable")].tolist()
    return Band(*values), Band(*errors)


def _as_cls(mu: float, result: Floats, toys: Toys | None = None) -> CLs:
    values, errors = result.tolist()
    expected, expected_error = _bands(result)
    has_observed = len(values) > _OBSERVED
    return CLs(
        mu=mu,
        expected=expected,
        observed=values[_OBSERVED] if has_observed else None,
        method="toys",
        expected_error=expected_error,
        observed_error=errors[_OBSERVED] if has_observed else None,
        toys=toys.count() if toys else None,
    )


def _crossings(cls: Callable[[float], Floats], alpha: float, start: float, ratio: float) -> Floats:
    """Where each curve first falls through α, on a grid that grows until it holds them all.

    A curve that is still above α at the grid's far end has no crossing, and gives infinity.
    """
    curves = [cls(start)]  # [μ, replica, curve]
    below = 0
    while curves[0][0].min() <= alpha:
        if (below := below + 1) > _GRID_STEPS:
            raise FitError(f"CLs from toys stays under {alpha:g} as μ falls from {start:.4g}.")
        curves.insert(0, cls(start / ratio**below))
    while not (crossed := (np.array(curves)[:, 0] <= alpha).any(axis=0)).all():
        if len(curves) - below > _GRID_STEPS:
            break
        curves.append(cls(start * ratio ** (len(curves) - below)))

    y = straightened(np.log(np.maximum(curves, 1e-300))) - straightened(np.log(alpha))
    # A replica may cross beyond either end of the grid, and is then extrapolated.
    after = np.where((y >= 0).any(axis=0), (y >= 0).argmax(axis=0), len(y) - 1).clip(min=1)[None]
    left, right = np.take_along_axis(y, after - 1, 0), np.take_along_axis(y, after, 0)
    fraction = np.clip(-left / np.maximum(right - left, 1e-9), -2, 3)
    return np.where(crossed, start * ratio ** (after - 1 - below + fraction)[0], np.inf)
