import numpy as np
import pyhf
import pytest
from scipy.stats import poisson

from bsmkit.stats import fit, load_model
from bsmkit.support.errors import FitError

from . import models


@pytest.fixture(scope="module")
def gaussian():
    """So many events that μ = (n - b)/s, with σ² = (n + 3000²)/s²."""
    b = 1e6
    shift = models.histosys("shift", [b - 3000], [b + 3000])
    return fit(*load_model(models.counting(1e4, b, b + 2e4, shift)))


def test_errors_correlations_and_the_interval_have_their_gaussian_values(gaussian):
    sigma = np.sqrt(1.02e6 + 3000**2) / 1e4
    assert (gaussian.mu.value, gaussian.mu.error) == pytest.approx((2, sigma), rel=1e-5)
    assert gaussian.scan.interval == pytest.approx((2 - sigma, 2 + sigma), rel=1e-4)
    assert gaussian.correlations[0, 1] == pytest.approx(-0.3 / sigma, rel=1e-5)
    parabola = ((gaussian.scan.mu - 2) / sigma) ** 2
    assert gaussian.scan.twice_delta_nll == pytest.approx(parabola, abs=0.01)


def test_an_impact_is_the_shift_of_the_background_in_signals(gaussian):
    (impact,) = gaussian.impacts
    assert (impact.up, impact.down, impact.prefit_up) == pytest.approx((-0.3, 0.3, -0.3), 1e-5)


def test_the_fit_shrinks_the_error_of_a_bin_to_that_of_its_count(gaussian):
    (channel,) = gaussian.channels
    assert channel.prefit.error == pytest.approx([3000])
    assert channel.postfit.error == pytest.approx([np.sqrt(1.02e6)], rel=1e-4)
    assert channel.postfit.samples["signal"] == pytest.approx([2e4], rel=1e-5)


@pytest.mark.filterwarnings("ignore::RuntimeWarning:pyhf", "ignore::RuntimeWarning:scipy")
def test_values_pulls_and_impacts_equal_pyhfs_fits():
    model, data = load_model(models.every_modifier(np.random.default_rng(1)))
    result = fit(model, data)
    names, poi = model.config.par_names, model.config.poi_index
    best = pyhf.infer.mle.fit(data, model, tolerance=1e-12)
    estimates = {estimate.name: estimate for estimate in result.parameters}
    assert "held" not in estimates
    assert [e.value for e in estimates.values()] == pytest.approx(
        [best[names.index(name)] for name in estimates], abs=1e-3
    )
    assert estimates["lumi"].pull == pytest.approx((best[names.index("lumi")] - 1) / 0.03, abs=1e-3)
    assert estimates["k"].pull is None

    sizes = [max(abs(impact.up), abs(impact.down)) for impact in result.impacts]
    assert sizes == sorted(sizes, reverse=True)
    top = result.impacts[0]
    start, fixed = best.tolist(), model.config.suggested_fixed()
    start[names.index(top.name)] -= estimates[top.name].error
    fixed[names.index(top.name)] = True
    shifted = pyhf.infer.mle.fit(data, model, start, fixed_params=fixed, tolerance=1e-12)
    assert top.down == pytest.approx(shifted[poi] - best[poi], abs=2e-3)


def test_goodness_of_fit_follows_chi2_where_events_are_many():
    workspace = models.counting([0, 0, 100], [1e4] * 3, [10100, 9850, 10500])
    goodness = fit(*load_model(workspace)).goodness
    assert goodness.statistic == pytest.approx(1 + 1.5**2, rel=0.01)
    assert goodness.degrees_of_freedom == 2
    assert goodness.p_value == pytest.approx(np.exp(-goodness.statistic / 2), abs=0.04)
    assert goodness.chi2_p_value == pytest.approx(np.exp(-goodness.statistic / 2))


def test_goodness_of_fit_is_the_poisson_tail_where_events_are_few():
    goodness = fit(*load_model(models.counting([0, 50], [0.1, 1], [1, 60]))).goodness
    assert goodness.p_value == pytest.approx(poisson.sf(0, 0.1), abs=0.003)


def test_an_asimov_fit_returns_the_signal_that_was_put_in():
    result = fit(*load_model(models.model_a()), asimov=2.5)
    assert result.mu.value == pytest.approx(2.5, rel=1e-5)
    assert not result.mu_at_bound


def test_no_events_leave_mu_at_its_bound_with_an_interval_and_no_error():
    result = fit(*load_model(models.counting(2, 1, 0)))
    assert result.mu_at_bound
    assert np.isnan(result.mu.error)
    assert result.scan.interval == pytest.approx((0, 0.25), abs=1e-5)
    assert result.scan.twice_delta_nll.max() > 4


def test_parameters_without_an_impact_are_ranked_by_their_pulls():
    errors = [models.normsys("narrow", 0.99, 1.01), models.normsys("wide", 0.9, 1.1)]
    ranked = fit(*load_model(models.counting(1, 100, 60, *errors))).impacts
    assert [(impact.name, impact.up) for impact in ranked] == [("wide", 0), ("narrow", 0)]


def test_mu_may_be_negative_where_its_bounds_allow():
    workspace = models.counting(10, 100, 80)
    workspace["measurements"][0]["config"]["parameters"] = [{"name": "mu", "bounds": [[-20, 5]]}]
    assert fit(*load_model(workspace)).mu.value == pytest.approx(-2, rel=1e-5)


def test_parameters_that_the_data_cannot_tell_apart_are_refused():
    with pytest.raises(FitError, match="do not determine"):
        fit(*load_model(models.counting(10, 100, 150, models.modifier("normfactor", "k"))))
