"""Non-negative yields and global minima, against closed forms and SciPy on pyhf's likelihood."""

import numpy as np
import pytest
from scipy.optimize import minimize, minimize_scalar

from bsmkit.stats import cls, fit, load_model, significance, upper_limit
from bsmkit.stats.experiment import Experiment
from bsmkit.stats.sampling import Sampler
from bsmkit.support.errors import FitError, InputError

from . import models

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def build_negative_down(*, bounded=False, counts=(38, 0)):
    """The second bin's background is 1 + 1.5 h, which is zero at h = -2/3."""
    workspace = models.counting(
        [4, 6], [40, 1], counts, models.histosys("h", [36, -0.5], [44, 2.5])
    )
    if bounded:
        settings = [{"name": "h", "bounds": [[-2 / 3, 50]]}]
        workspace["measurements"][0]["config"]["parameters"] = settings
    return workspace


def build_random_workspace(rng):
    """Three systematics that empty the thin bins only together, on two backgrounds with gammas."""
    backgrounds = []
    for name, error_type in (("first", "staterror"), ("second", "shapesys")):
        yields = np.array([30, 1.5, 1]) * rng.uniform(0.5, 1.5, 3)
        modifiers = [models.modifier(error_type, f"{name}_error", 0.2 * yields)]
        modifiers.append(models.normsys(f"{name}_size", 0.9, 1.1))
        for index in range(3):
            shift = yields * rng.uniform([0.05, 0.3, 0.3], [0.1, 0.9, 0.9])
            down = yields - rng.uniform(0.9, 1.1) * shift
            modifiers.append(models.histosys(f"shape_{index}", down, yields + shift))
        backgrounds.append(models.sample(name, yields, *modifiers))
    signal = models.signal(rng.uniform(1, 4, 3))
    counts = [rng.poisson(45), rng.integers(2), 0]
    return models.workspace(region=([signal, *backgrounds], counts))


def compute_background(model, values):
    values = np.array(values)
    values[model.config.poi_index] = 0
    return model.expected_actualdata(values)


def test_fit_stops_where_background_is_zero():
    result = fit(*load_model(build_negative_down()))
    assert {e.name: e.value for e in result.parameters} == pytest.approx(
        {"h": -2 / 3, "mu": 0}, abs=1e-6
    )
    background = result.channels[0].postfit.samples["background"]
    assert background == pytest.approx([40 - 8 / 3, 0], abs=1e-6)
    assert background.min() >= 0


def test_impacts_equal_those_with_equivalent_bound():
    constrained, bounded = (
        fit(*load_model(build_negative_down(bounded=b, counts=(45, 0))), asimov=0.2).impacts[0]
        for b in (False, True)
    )
    assert constrained.up != 0
    assert (constrained.up, constrained.down) == pytest.approx((bounded.up, bounded.down), abs=1e-3)


@pytest.mark.parametrize(
    ("compute", "options"),
    [
        (cls, {"method": "asymptotic"}),
        (cls, {"method": "asymptotic", "engine": "pyhf"}),
        (cls, {"method": "toys", "precision": 0.2, "mu": 0.4}),
        (upper_limit, {"method": "asymptotic"}),
        (significance, {"method": "asymptotic"}),
    ],
)
def test_inference_equals_that_with_equivalent_bound(compute, options):
    constrained = compute(*load_model(build_negative_down()), **options)
    bounded = compute(*load_model(build_negative_down(bounded=True)), **options)
    assert constrained.observed == pytest.approx(
        bounded.observed, rel=1e-3, abs=1e-4 * (compute is significance)
    )
    assert constrained.expected == pytest.approx(bounded.expected, rel=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_constrained_minimum_equals_slsqp(seed):
    rng = np.random.default_rng(seed)
    model, data = load_model(build_random_workspace(rng), validate=False)
    mu = rng.uniform(0.5, 2)
    values = Experiment(model, data).fit(data[None], mu).checked("The fit").values[0]

    bounds, start = model.config.suggested_bounds(), model.config.suggested_init()
    bounds[model.config.poi_index], start[model.config.poi_index] = (mu, mu), mu
    reference = minimize(
        lambda point: -model.logpdf(point, data)[0],
        start,
        method="SLSQP",
        bounds=bounds,
        constraints={"type": "ineq", "fun": lambda point: compute_background(model, point)},
        tol=1e-10,
    )
    assert reference.success
    assert 0 <= compute_background(model, values).min() < 1e-6
    assert -model.logpdf(values, data)[0] == pytest.approx(reference.fun, abs=1e-5)


def test_toy_fits_have_non_negative_backgrounds():
    rng = np.random.default_rng(0)
    model, data = load_model(build_random_workspace(rng), validate=False)
    experiment = Experiment(model, data)
    toys = Sampler(experiment.widths).throw(experiment.asimov(0.0), 15, rng)
    for mu in (None, 1.0):
        for values in experiment.fit(toys, mu).checked("The toy fit").values:
            assert compute_background(model, values).min() > -1e-11


def test_negative_mu_stops_where_total_is_zero():
    workspace = models.counting([1, 2], [100, 1], [90, 0])
    workspace["measurements"][0]["config"]["parameters"] = [{"name": "mu", "bounds": [[-20, 20]]}]
    assert fit(*load_model(workspace)).mu.value == pytest.approx(-0.5, abs=1e-6)


def test_free_factor_on_negative_sample_stops_where_background_is_zero():
    subtracted = models.sample("subtracted", [-10, -1], models.modifier("normfactor", "k"))
    samples = [models.signal([0, 1]), models.sample("b", [100, 2]), subtracted]
    result = fit(*load_model(models.workspace(region=(samples, [50, 0]))))
    assert {e.name: e.value for e in result.parameters}["k"] == pytest.approx(2, abs=1e-6)


def test_bounds_that_require_negative_yield_give_no_result():
    workspace = build_negative_down()
    workspace["measurements"][0]["config"]["parameters"] = [{"name": "h", "bounds": [[-3, -1]]}]
    with pytest.raises(FitError, match="non-negative yields"):
        fit(*load_model(workspace))


def test_asimov_signal_that_makes_bin_negative_is_refused():
    signal = models.signal([5, 1], models.histosys("h", [5, -2], [5, 4]))
    background = models.sample("b", [1000, 5], models.histosys("h", [900, 5], [1100, 5]))
    with pytest.raises(InputError, match="asimov is 10"):
        fit(*load_model(models.workspace(region=([signal, background], [900, 5]))), asimov=10)


@pytest.mark.parametrize("codes", [{}, {"normsys": "code1", "histosys": "code0"}])
@pytest.mark.parametrize("start", [-1.0, 0.0, 1.0])
@pytest.mark.parametrize(
    "variation",
    [
        models.histosys("h", [120], [120]),
        models.histosys("h", [125], [110]),
        models.normsys("h", 1.2, 1.2),
        models.normsys("h", 1.1, 1.25),
    ],
)
def test_one_sided_variation_reaches_global_minimum(variation, start, codes):
    model, data = load_model(models.counting(5, 100, 135, variation), validate=False, **codes)
    is_pull = np.array(model.config.par_names) == "h"
    values = Experiment(model, data).fit(data[None], 0.0, start=start * is_pull).values[0]

    def compute_nll(pull):
        return -model.logpdf(pull * is_pull, data)[0]

    minima = [minimize_scalar(compute_nll, bounds=side).fun for side in ((-5, 0), (0, 5))]
    assert compute_nll(values[is_pull]) == pytest.approx(min(minima), abs=1e-6)
