"""The maximum-likelihood fit of a pyhf model: errors, impacts, goodness of fit and a scan."""

from functools import cached_property

import numpy as np
import pyhf
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import chdtrc

from bsmkit.stats.active_bounds import list_bounds, match_bounds
from bsmkit.stats.arrays import Floats, Indices
from bsmkit.stats.experiment import REACH, Experiment, check_between
from bsmkit.stats.fit_results import (
    ChannelFit,
    Estimate,
    Fit,
    GoodnessOfFit,
    Impact,
    LikelihoodScan,
    Prediction,
)
from bsmkit.stats.minimiser import minimise
from bsmkit.stats.results import ActiveBound, ToyCount
from bsmkit.stats.sampling import Sampler
from bsmkit.stats.toys import TIE, TOY_TOLERANCE
from bsmkit.support.errors import FitError, InputError

_GOODNESS_TOYS = 1000
_SCAN_POINTS = 41
_SHIFT_BISECTIONS = 10
_SINGULAR = 1e-9  # the least eigenvalue of a Hessian with a unit diagonal


def fit(model: pyhf.Model, data: ArrayLike, *, asimov: float | None = None, seed: int = 0) -> Fit:
    """Fit the data; or, with `asimov`, the mean data of a signal of that strength."""
    check_between("seed", seed, -1, np.inf, example=0)
    experiment = Experiment(model, data)
    if asimov is not None:
        check_between("asimov", asimov or 1, 0, np.inf, example=1)
        values = experiment.conditional_fit(0.0).copy()
        values[experiment.poi] = asimov
        if experiment.likelihood.has_negative_yield(values[None])[0]:
            raise InputError(
                f"asimov is {asimov:g}, at which a variation of the signal makes a bin's yield "
                "negative. Use a smaller value."
            )
        experiment = Experiment(model, experiment.likelihood.expected_data(values))
    best = BestFit(experiment)
    parameters = tuple(best.estimate(index) for index in best.free.tolist())
    with np.errstate(invalid="ignore"):
        correlations = best.covariance / np.outer(best.errors, best.errors)
    ranked_impacts, scan = best.impacts(), best.scan()
    return Fit(
        mu=best.estimate(experiment.poi),
        goodness=best.goodness(seed),
        parameters=parameters,
        correlations=correlations[np.ix_(best.free, best.free)],
        impacts=ranked_impacts,
        scan=scan,
        channels=best.channels(),
        active_bounds=best.list_active_bounds(),
    )


def impacts(model: pyhf.Model, data: ArrayLike) -> tuple[Impact, ...]:
    """The impacts on the signal strength alone, the largest first."""
    return BestFit(Experiment(model, data)).impacts()


class BestFit:
    """The minimum of -ln L. Unlike in a limit, the stated bounds of μ apply."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment, self._poi = experiment, experiment.poi
        self._parameters = parameters = experiment.likelihood.parameters
        self._lower, self._upper = experiment.lower.copy(), experiment.upper.copy()
        self._lower[self._poi] = parameters.lower[self._poi]
        self._max_mu = np.inf
        if parameters.has_stated_bounds[self._poi]:
            self._max_mu = self._upper[self._poi] = parameters.upper[self._poi]
        if self._lower[self._poi] == self._upper[self._poi]:
            raise InputError(
                f'The bounds of "{parameters.names[self._poi]}", the parameter of interest, are '
                f"both {self._max_mu:g}, so it cannot be fitted. Widen or remove them."
            )
        self.free = np.flatnonzero(~parameters.fixed)
        best = minimise(
            experiment.likelihood, experiment.data[None], experiment.start, self._lower, self._upper
        ).checked("The fit to the data")
        self.values, self._nll = best.values[0], best.nll[0]
        self._is_bound_active = match_bounds(parameters, best.values)[0]
        self._prefit_errors = (
            np.where(parameters.precision > 0, parameters.precision, np.nan) ** -0.5
        )

    @cached_property
    def covariance(self) -> Floats:
        """The inverse Hessian. It is zero for what is fixed, has no effect or sticks to a bound."""
        likelihood = self._experiment.likelihood.unprofiled
        problem = likelihood.problem(
            self._experiment.data[None], self._lower[None], self._upper[None]
        )
        shared = likelihood.layout.shared
        hessian = np.zeros((len(self.values), len(self.values)))
        with np.errstate(all="ignore"):
            at = likelihood.evaluate(self.values[None, shared], problem, derivatives=True)
        hessian[np.ix_(shared, shared)] = at.hessian[0]

        curved = ~self._parameters.fixed & (hessian.diagonal() > 1e-60)
        inside = (self._lower < self.values) & (self.values < self._upper)
        for kept in (np.flatnonzero(curved), np.flatnonzero(curved & inside)):
            scale = hessian.diagonal()[kept] ** -0.5
            curvatures, axes = np.linalg.eigh(hessian[np.ix_(kept, kept)] * np.outer(scale, scale))
            if (curvatures > _SINGULAR).all():
                covariance = np.zeros_like(hessian)
                axes *= scale[:, None]
                covariance[np.ix_(kept, kept)] = (axes / curvatures) @ axes.T
                return covariance
        name = self._parameters.names[kept[np.abs(axes[:, 0]).argmax()]]
        raise FitError(f'The data do not determine "{name}". Fix it, or add a control region.')

    @cached_property
    def errors(self) -> Floats:
        variances = self.covariance.diagonal()
        return np.sqrt(np.where(variances > 0, variances, np.nan))

    def estimate(self, index: int) -> Estimate:
        parameters, width = self._parameters, float(self._prefit_errors[index])
        value, error = float(self.values[index]), float(self.errors[index])
        if np.isnan(width):
            return Estimate(parameters.names[index], value, error, None, None)
        centres = self._experiment.data[self._experiment.likelihood.bins :]
        centre = (centres / parameters.auxiliary_scale)[parameters.constrained == index].item()
        return Estimate(
            parameters.names[index], value, error, (value - centre) / width, error / width
        )

    def list_active_bounds(self) -> tuple[ActiveBound, ...]:
        """Return the stated bounds reached by the best fit, and by `impacts` and `scan` so far."""
        return list_bounds(self._parameters, self._is_bound_active)

    def impacts(self) -> tuple[Impact, ...]:
        indices = self.free[self.free != self._poi]
        errors, widths = self.errors[indices], self._prefit_errors[indices]
        shifts = np.column_stack([errors, -errors, widths, -widths])
        rows, _ = np.nonzero(known := ~np.isnan(shifts))
        held = indices[rows]
        targets = np.clip(self.values[held] + shifts[known], self._lower[held], self._upper[held])
        values = self._fit_shifted(held, targets)
        self._record_active_bounds(values)
        changes = np.full(shifts.shape, np.nan)
        changes[known] = values[:, self._poi]
        changes -= self.values[self._poi]
        ranked = []
        sizes = np.nan_to_num(np.abs(changes[:, :2])).max(axis=1)
        # With μ at its bound every impact can be zero, and the pulls then give the order.
        pulls = np.abs([self.estimate(index).pull or 0.0 for index in indices.tolist()])
        for row in np.lexsort((-pulls, -sizes)):
            up, down, prefit_up, prefit_down = changes[row].tolist()
            if np.isnan(widths[row]):
                prefit_up = prefit_down = None
            name = self._parameters.names[indices[row]]
            ranked.append(Impact(name, up, down, prefit_up, prefit_down))
        return tuple(ranked)

    def scan(self) -> LikelihoodScan:
        mu_hat, lowest = self.values[self._poi], self._lower[self._poi]
        low, high = self._interval_end(-1), self._interval_end(+1)
        ends = np.array([low, high])[np.isfinite([low, high])]
        self._record_active_bounds(self._fit_holding(np.full(len(ends), self._poi), ends)[0])
        reach = high - mu_hat if np.isfinite(high) else 10 * self._experiment.unit
        first = max(lowest, mu_hat - 3 * (mu_hat - low))
        # From a bound the curve may rise as a line, and then needs four times as far to reach 2σ.
        last = min(self._max_mu, mu_hat + (4.5 if mu_hat == lowest else 3) * reach)
        grid = np.union1d(np.linspace(first, last, _SCAN_POINTS), [mu_hat])
        return LikelihoodScan(grid, self._twice_delta_nll(grid), (low, high))

    def goodness(self, seed: int) -> GoodnessOfFit:
        experiment, parameters = self._experiment, self._parameters
        bins, means = experiment.likelihood.bins, experiment.likelihood.expected_data(self.values)
        toys = Sampler(experiment.widths).throw(means, _GOODNESS_TOYS, np.random.default_rng(seed))
        data = np.vstack([experiment.data, toys])
        idle = bins + np.flatnonzero(parameters.fixed[parameters.constrained])
        data[:, idle] = means[idle]
        start = self.values.copy()
        start[self._poi] = max(start[self._poi], experiment.unit / 4)
        fits = minimise(experiment.likelihood, data, start, self._lower, self._upper, TOY_TOLERANCE)
        if np.isnan(fits.nll[0]):
            raise FitError("The fit to the data did not converge.")
        statistic, of_toys = max(2 * float(fits.nll[0]), 0.0), 2 * fits.nll[1:]
        # A toy that cannot be fitted counts as fitting worse than the data.
        as_bad = int(np.sum(~(of_toys < statistic - TIE)))
        filled = np.count_nonzero(experiment.background + experiment.signal)
        freedom = int(filled - np.sum(parameters.precision[self.free] == 0))
        return GoodnessOfFit(
            statistic=statistic,
            p_value=(as_bad + 1) / (len(toys) + 1),
            degrees_of_freedom=freedom,
            chi2_p_value=float(chdtrc(freedom, statistic)) if freedom > 0 else np.nan,
            toys=ToyCount(len(toys), int(fits.retried[1:].sum()), int(np.isnan(of_toys).sum())),
        )

    def channels(self) -> tuple[ChannelFit, ...]:
        widths = np.where(self._parameters.fixed, 0, np.nan_to_num(self._prefit_errors))
        before = self._predictions(self._parameters.initial, np.diag(widths**2))
        after = self._predictions(self.values, self.covariance)
        return tuple(
            ChannelFit(name, self._experiment.data[bins], before[name], after[name])
            for name, bins in self._experiment.model.config.channel_slices.items()
        )

    def _predictions(self, values: Floats, covariance: Floats) -> dict[str, Prediction]:
        """Each channel's yields, with the covariance propagated linearly."""
        likelihood = self._experiment.likelihood
        layout = likelihood.layout
        steps = 1e-4 * np.sqrt(covariance.diagonal())
        up, down = (likelihood.sample_yields(values + np.diag(s * steps)).sum(1) for s in (1, -1))
        slopes = (up - down)[:, layout.place] / np.where(steps > 0, 2 * steps, 1)[:, None]
        errors = np.sqrt(np.maximum(np.sum(slopes * (covariance @ slopes), axis=0), 0))
        yields = likelihood.sample_yields(values[None])[0]
        return {
            channel: Prediction(
                {t.name: yields[layout.cells(t)] for t in layout.templates if t.channel == channel},
                errors[bins],
            )
            for channel, bins in self._experiment.model.config.channel_slices.items()
        }

    def _interval_end(self, direction: int) -> float:
        """Where -2 Δln L reaches 1, or the bound of μ if that comes first."""
        unit, mu_hat = self._experiment.unit, float(self.values[self._poi])
        bound = float(self._lower[self._poi]) if direction < 0 else float(self._max_mu)

        def excess(mu: float) -> float:
            height = float(self._twice_delta_nll(np.array([mu]))[0])
            if np.isnan(height) and mu >= 0:
                raise FitError(f"The fit to the data at μ = {mu:.4g} did not converge.")
            return height - 1 if np.isfinite(height) else 1e3  # a negative μ has emptied a bin

        inner, step = mu_hat, unit
        while step < REACH * unit:
            outer = mu_hat + direction * min(step, abs(bound - mu_hat))
            if excess(outer) > 0:
                return float(brentq(excess, inner, outer, xtol=1e-6 * unit))
            if step >= abs(bound - mu_hat):
                break
            inner, step = outer, 2 * step
        return bound

    def _twice_delta_nll(self, mu: Floats) -> Floats:
        _, nll = self._fit_holding(np.full(len(mu), self._poi), mu)
        return np.maximum(2 * (nll - self._nll), 0)

    def _record_active_bounds(self, values: Floats) -> None:
        self._is_bound_active |= match_bounds(self._parameters, values).any(axis=0)

    def _fit_shifted(self, indices: Indices, targets: Floats) -> Floats:
        """Return the fitted values with each parameter held at its target.

        A target that requires a negative yield is moved back to the edge of the feasible range.
        """
        values, nll = self._fit_holding(indices, targets)
        if len(rows := np.flatnonzero(np.isnan(nll))):
            values[rows] = self.values
            feasible, infeasible = self.values[indices[rows]], targets[rows]
            for _ in range(_SHIFT_BISECTIONS):
                midpoints = (feasible + infeasible) / 2
                refits, nll = self._fit_holding(indices[rows], midpoints)
                has_converged = np.isfinite(nll)
                values[rows[has_converged]] = refits[has_converged]
                feasible = np.where(has_converged, midpoints, feasible)
                infeasible = np.where(has_converged, infeasible, midpoints)
        return values

    def _fit_holding(self, indices: np.ndarray, targets: Floats) -> tuple[Floats, Floats]:
        """One fit to the data for each parameter, held at its target."""
        lower, upper, data = (
            np.tile(row, (len(indices), 1))
            for row in (self._lower, self._upper, self._experiment.data)
        )
        rows = np.arange(len(indices))
        lower[rows, indices] = upper[rows, indices] = targets
        fits = minimise(self._experiment.likelihood, data, self.values, lower, upper)
        return fits.values, fits.nll
