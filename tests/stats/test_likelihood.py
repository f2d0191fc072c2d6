"""The likelihood and its minimum, against pyhf's likelihood and SciPy's optimiser."""

import numpy as np
import pyhf
import pytest
from scipy.optimize import minimize

from bsmkit.stats import load_model
from bsmkit.stats.experiment import Experiment
from bsmkit.stats.interpolation import even_part
from bsmkit.stats.likelihood import Likelihood

from . import models

CODES = [{"normsys": "code4", "histosys": "code4p"}, {"normsys": "code1", "histosys": "code0"}]


def random_point(model, rng, spread):
    point = np.array(model.config.suggested_init())
    moved = point + rng.normal(size=len(point)) * np.where(point == 1, 0.1, spread)
    moved = np.clip(moved, *np.array(model.config.suggested_bounds()).T)
    return np.where(model.config.suggested_fixed(), point, moved)


@pytest.mark.parametrize("codes", CODES)
@pytest.mark.parametrize("seed", range(6))
def test_expected_data_equal_pyhfs(seed, codes):
    rng = np.random.default_rng(seed)
    model, _ = load_model(models.every_modifier(rng), **codes)
    point = random_point(model, rng, spread=1.2)
    assert Likelihood(model).expected_data(point) == pytest.approx(model.expected_data(point))


def test_code2_equals_pyhfs_inside_one_sigma_and_does_not_jump_beyond():
    shape = models.histosys("shape", [8.0], [15.0])
    model, _ = load_model(models.counting(1, 10, 10, shape), histosys="code2")
    for alpha in (-0.9, 0.5):
        point = np.array([alpha, 1.0])
        assert Likelihood(model).expected_data(point) == pytest.approx(model.expected_data(point))
    values, _, _ = even_part("code2", np.array([-1.001, -0.999, 0.999, 1.001]))
    assert values == pytest.approx(1, abs=0.003)


def test_a_staterror_that_spans_channels_has_a_gamma_for_each_bin():
    def channel(yields):
        errors = models.modifier("staterror", "mc", 0.1 * np.array(yields))
        return [models.signal(np.ones(len(yields))), models.sample("b", yields, errors)], yields

    model, _ = load_model(models.workspace(z=channel([5, 6, 7]), a=channel([8, 9])))
    point = random_point(model, np.random.default_rng(0), spread=1)
    assert Likelihood(model).expected_data(point) == pytest.approx(model.expected_data(point))


@pytest.mark.parametrize("all_shared", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_derivatives_equal_finite_differences(seed, all_shared):
    rng = np.random.default_rng(seed)
    model, data = load_model(models.every_modifier(rng))
    likelihood = Likelihood(model, all_shared=all_shared)
    point = random_point(model, rng, spread=0.8)[likelihood.layout.shared]
    steps = 1e-5 * np.eye(len(point))

    def evaluate(points):
        parameters = likelihood.parameters
        rows = (np.tile(a, (len(points), 1)) for a in (data, parameters.lower, parameters.upper))
        with np.errstate(all="ignore"):
            return likelihood.evaluate(points, likelihood.problem(*rows), derivatives=True)

    at, up, down = evaluate(point[None]), evaluate(point + steps), evaluate(point - steps)
    assert at.gradient[0] == pytest.approx((up.value - down.value) / 2e-5, rel=1e-5, abs=1e-5)
    assert at.hessian[0] == pytest.approx((up.gradient - down.gradient) / 2e-5, rel=1e-4, abs=1e-3)


@pytest.mark.parametrize("seed", range(25))
def test_gammas_of_mixed_kinds_reach_the_minimum_at_their_bounds_too(seed):
    rng = np.random.default_rng(seed)
    s, b, c = 10 ** rng.uniform(-1, 1.5, 3)
    samples = [
        models.signal([s], models.modifier("staterror", "first", [s * rng.uniform(0.1, 1)])),
        models.sample("b", [b], models.modifier("staterror", "second", [b * rng.uniform(0.1, 1)])),
        models.sample("c", [c], models.modifier("shapesys", "third", [c * rng.uniform(0.3, 2)])),
    ]
    model, _ = load_model(models.workspace(region=(samples, [0])), validate=False)
    data = [rng.poisson(10 ** rng.uniform(-1, 2.5))]
    for name in model.config.auxdata_order:
        data.append(rng.poisson(1) if name == "third" else rng.normal(1, 1))
    data = np.array(data, dtype=float)
    ours = Experiment(model, data).fit(data[None], 1.0).values[0]

    def nll(point):
        return -model.logpdf(point, data)[0]

    bounds = model.config.suggested_bounds()
    bounds[model.config.poi_index] = (1, 1)
    assert nll(ours) < minimize(nll, ours, bounds=bounds, method="L-BFGS-B").fun + 1e-5


def test_a_minimum_on_a_kink_is_found_exactly():
    # Either sign of the parameter raises a background that is already above the data.
    kink = models.histosys("shape", [12.0], [13.0])
    model, data = load_model(models.counting(1, 10, 5, kink), histosys="code0")
    experiment = Experiment(model, data)
    for start in (-0.7, 0.0, 0.4):
        fit = experiment.fit(data[None], 1.0, start=np.array([start, 1.0]))
        assert fit.values[0, 0] == 0
        assert not fit.retried[0]


def test_a_batch_gives_each_row_the_fit_that_pyhf_finds():
    model, data = load_model(models.search(np.random.default_rng(0), 4, 200, systematics=True))
    rows = np.tile(data, (3, 1))
    rows[:, :4] = np.random.default_rng(1).poisson(data[:4] + 3, (3, 4))
    for row, ours in zip(rows, Experiment(model, data).fit(rows).values, strict=True):
        assert ours == pytest.approx(pyhf.infer.mle.fit(row, model, tolerance=1e-12), abs=2e-4)
