from dataclasses import replace

import numpy as np
import pytest

from bsmkit.configs.statistics import Systematics
from bsmkit.stats import load_model, upper_limit
from bsmkit.stats.approximate import approximate_limit
from bsmkit.stats.background import Background
from bsmkit.stats.simulation_error import estimate_simulation_error, find_significant_ratios
from bsmkit.stats.templates import build_templates
from bsmkit.stats.weighted import Process, Weighted
from tests.stats import models
from tests.stats.test_background import compute_limit
from tests.stats.toy_samples import SHAPES

SAMPLE = SHAPES["Gaussian slices"]


def estimate_error(channel, repeats=()):
    return estimate_simulation_error([channel], repeats, systematics=Systematics())


def test_approximate_limit_equals_asymptotic_limit_with_poisson_constraints():
    signal, background = np.array([1.0, 3.0, 5.0]), np.array([200.0, 12.0, 1.5])
    errors = np.array([10.0, 3.0, 0.7])
    constraint = models.modifier("shapesys", "mc", errors)
    samples = [models.signal(signal), models.sample("b", background, constraint)]
    expected = upper_limit(
        *load_model(models.workspace(c=(samples, background))), method="asymptotic"
    ).expected.median
    actual = approximate_limit(signal, background, (errors / background) ** 2)
    assert actual == pytest.approx(expected, rel=1e-3)


def test_error_of_a_counting_experiment_has_its_closed_form():
    """With the simulation's error negligible in the fit, the limit goes as √b / s."""
    rng, errors = np.random.default_rng(0), []
    for _ in range(20):
        signal = Process(Weighted(rng.random(40_000), np.ones(40_000)))
        background = Background({"b": Process(Weighted(rng.random(10_000), np.full(10_000, 0.05)))})
        errors.append(estimate_error(build_templates(signal, background, edges=[])).total)
    assert np.mean(errors) == pytest.approx(np.sqrt(1 / 40_000 + 0.25 / 10_000), rel=0.1)


def test_sources_add_up_to_total_variance():
    error = estimate_error(SAMPLE.build_channel(0))
    parts = [*error.sample_variances.values(), error.signal_variance, error.training_variance]
    assert sum(parts) == pytest.approx(error.total**2)


def test_spread_between_repeats_sets_a_floor():
    signal, background = SAMPLE.draw(0)
    scaled = [Process(signal.nominal.scaled(np.exp(shift))) for shift in (-0.4, 0.4)]
    repeats = [[build_templates(process, background)] for process in scaled]
    assert estimate_error(build_templates(signal, background), repeats).total == pytest.approx(0.4)


# For nearly equal classifiers the error is an overestimate, yet below the 9% of independent ones.
@pytest.mark.parametrize(("noise", "max_ratio"), [(0.05, 2.5), (0.7, 1.6)])
def test_ratio_error_matches_scatter_of_correlated_classifiers(noise, max_ratio):
    log_ratios, errors = [], []
    for seed in range(30):
        (signal, background), rng = SAMPLE.draw(seed), np.random.default_rng([seed, 1])
        noisy_signal, noisy_background = (
            Process(replace(events, values=rng.normal(events.values, noise)))
            for events in (signal.nominal, background.events)
        )
        exact = build_templates(signal, background)
        noisy = build_templates(noisy_signal, Background({"b": noisy_background}))
        log_ratios.append(np.log(compute_limit(noisy) / compute_limit(exact)))
        errors.append(estimate_error(noisy).compute_ratio_error(estimate_error(exact)))
    assert 1 / 1.6 < np.sqrt(np.mean(np.square(errors))) / np.std(log_ratios, ddof=1) < max_ratio


def test_significance_is_symmetric_in_the_ratio_and_its_inverse():
    ratios = np.array([1.3, 1 / 1.3, 1.2, 1 / 1.2, 1.0, np.nan])
    assert find_significant_ratios(ratios, 0.1 * ratios).tolist() == [True, True, *[False] * 4]
