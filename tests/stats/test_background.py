"""The smoothed background, against known densities and the raw sums."""

from dataclasses import replace

import numpy as np
import pyhf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import sem

from bsmkit.configs.statistics import Systematics
from bsmkit.stats import load_model, upper_limit
from bsmkit.stats.approximate import approximate_limit
from bsmkit.stats.background import Background
from bsmkit.stats.simulation_error import estimate_simulation_error
from bsmkit.stats.templates import build_templates
from bsmkit.stats.weighted import Process, Provenance, Weighted, filled, joined
from tests.stats.toy_samples import HIDDEN_TAILS, SHAPES, build_toy_workspace

SEEDS = range(30)


def compute_limit(channel):
    signal, background = channel.signal.nominal.values(), channel.background.values()
    return approximate_limit(signal, background, 1 / channel.effective_events)


def compute_error(channel):
    return estimate_simulation_error([channel], systematics=Systematics()).total


def measure_redraws(sample, **options):
    """Return ln(limit), ln(limit / limit with the true yields) and the error of each redraw."""
    channels = [sample.build_channel(seed, **options) for seed in SEEDS]
    logs = np.log([compute_limit(channel) for channel in channels])
    true_logs = np.log([compute_limit(sample.substitute_true_yields(c)) for c in channels])
    return logs, logs - true_logs, np.array([compute_error(channel) for channel in channels])


@pytest.mark.parametrize("name", SHAPES)
def test_limit_is_unbiased_and_error_matches_scatter(name):
    logs, deviations, errors = measure_redraws(SHAPES[name])
    # Thirty redraws add an error of their own to the bounds of 7% and 1.4.
    assert abs(deviations.mean()) < 0.07 + sem(deviations)
    assert 1 / 1.6 < np.sqrt(np.mean(errors**2)) / logs.std(ddof=1) < 1.6


@pytest.mark.parametrize("name", HIDDEN_TAILS)
def test_hidden_tail_biases_limit_no_more_than_raw_histograms(name):
    _, deviations, errors = measure_redraws(HIDDEN_TAILS[name])
    _, raw_deviations, _ = measure_redraws(HIDDEN_TAILS[name], smoothing=False)
    assert deviations.mean() > raw_deviations.mean() - 2 * sem(deviations - raw_deviations)
    assert -deviations.mean() < np.sqrt(np.mean(errors**2)) + sem(deviations)


def test_one_heavy_event_at_the_top_moves_limit_by_less_than_its_error():
    signal, background = SHAPES["Gaussian slices"].draw(0)
    extra = Weighted(
        np.array([9.0]),
        np.array([2.0]),
        Provenance(np.array([1]), np.array([7], np.uint64), np.array([2.0])),
    )
    with_extra = Background({"b": Process(joined([background.events, extra]))})
    before, after = (build_templates(signal, events) for events in (background, with_extra))
    assert abs(np.log(compute_limit(after) / compute_limit(before))) < compute_error(after)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.floats(0, 0.25), st.sampled_from([12, 60, 3000]))
def test_smoothing_keeps_each_group_yield_and_positive_bins(seed, negative_fraction, event_count):
    rng = np.random.default_rng(seed)

    def draw_process(mean):
        signs = np.where(rng.random(event_count) < negative_fraction, -1, 1)
        weights = rng.lognormal(0, 0.7, event_count) * signs
        return Process(Weighted(rng.normal(mean, 1, event_count), weights))

    processes = {"a": draw_process(0), "b": draw_process(1)}
    channel = build_templates(draw_process(3), Background(processes))
    for group, process in processes.items():
        total = channel.estimate.templates[group].nominal.values().sum()
        assert total == pytest.approx(process.nominal.weights.sum())
    assert (channel.background.values() > 0).all()
    assert (channel.simulated_events >= 8).all()


def test_equal_weights_of_one_sample_stay_raw():
    channel = SHAPES["one Gaussian"].build_channel(0)
    assert channel.background.values() == pytest.approx(channel.estimate.raw.values(), rel=1e-4)


def test_edges_depend_on_neither_signal_nor_data():
    signal, background = SHAPES["Gaussian slices"].draw(0)
    other = Process(replace(signal.nominal, values=signal.nominal.values - 3))
    data = Weighted(np.full(50, 9.0), np.ones(50))
    edges = build_templates(signal, background).edges
    assert build_templates(other, background, data).edges.tolist() == edges.tolist()


def build_varied_channel(vary):
    signal, background = SHAPES["Gaussian slices"].draw(1)
    sides = vary(background.events, 1), vary(background.events, -1)
    channel = build_templates(signal, Background({"b": Process(background.events, {"x": sides})}))
    template = channel.estimate.templates["b"]
    return channel, [side.values() / template.nominal.values() for side in template.variations["x"]]


def test_constant_weight_variation_scales_every_smoothed_bin():
    _, (up, down) = build_varied_channel(
        lambda e, sign: replace(e, weights=e.weights * (1 + 0.2 * sign))
    )
    assert up == pytest.approx(np.full(len(up), 1.2))
    assert down == pytest.approx(np.full(len(up), 0.8))


def test_shift_of_the_scores_follows_the_true_density():
    channel, (up, _) = build_varied_channel(
        lambda e, sign: replace(e, values=e.values + 0.2 * sign)
    )
    true_yields = SHAPES["Gaussian slices"].compute_true_yields
    expected = true_yields(channel.edges - 0.2) / true_yields(channel.edges)
    is_populated = channel.simulated_events > 200
    assert up[is_populated] == pytest.approx(expected[is_populated], rel=0.15)


def test_smoothed_workspace_gives_the_same_cls_in_pyhf():
    workspace = build_toy_workspace(SHAPES["slices in the fitted value"].build_channel(0))
    model, data = load_model(workspace)
    limit = upper_limit(model, data, method="asymptotic").observed
    plain = pyhf.Workspace(workspace)
    cls = pyhf.infer.hypotest(limit, plain.data(plain.model()), plain.model())
    assert cls == pytest.approx(0.05, rel=0.03)


def test_narrow_peak_of_a_feature_is_resolved():
    rng = np.random.default_rng(0)
    background = Background({"b": Process(Weighted(rng.random(20_000), np.ones(20_000)))})
    signal = Weighted(rng.normal(0.4, 0.005, 2000), np.full(2000, 0.05))
    channel = build_templates(Process(signal), background, variable="feature")
    signal_yields = filled(channel.edges, signal).values()
    # For a Gaussian on a flat background, Σ s²/b = S² / (2 √π σ B).
    expected = 100**2 / (2 * np.sqrt(np.pi) * 0.005 * 20_000)
    assert np.sum(signal_yields**2 / channel.background.values()) == pytest.approx(
        expected, rel=0.2
    )


def test_several_narrow_peaks_are_resolved():
    rng = np.random.default_rng(0)
    background = Background({"b": Process(Weighted(rng.random(20_000), np.ones(20_000)))})
    values = rng.normal(rng.choice([0.1, 0.35, 0.6, 0.8], 4000), 0.002)
    signal = Process(Weighted(values, np.full(4000, 0.05)))
    smoothed = build_templates(signal, background, variable="feature")
    raw = build_templates(signal, background, smoothing=False)
    assert compute_limit(smoothed) < 1.05 * compute_limit(raw)


def test_events_of_zero_weight_change_nothing():
    signal, background = SHAPES["Gaussian slices"].draw(0)
    weights = np.zeros(200)
    provenance = Provenance(np.zeros(200, int), np.arange(200, dtype=np.uint64), weights)
    events = joined([background.events, Weighted(np.full(200, 9.0), weights, provenance)])
    expected = build_templates(signal, background)
    actual = build_templates(signal, Background({"b": Process(events)}))
    assert actual.background.values() == pytest.approx(expected.background.values())
    assert actual.simulated_events.tolist() == expected.simulated_events.tolist()


def test_heavy_event_that_migrates_at_low_score_leaves_signal_bins_alone():
    rng = np.random.default_rng(0)

    def build_events(heavy_count):
        samples = np.repeat([0, 1], [len(light), heavy_count])
        weights, ids = np.array([0.1, 500.0])[samples], np.arange(len(samples), dtype=np.uint64)
        values = np.append(light, np.full(heavy_count, -3.0))
        return Weighted(values, weights, Provenance(samples, ids, weights))

    light, signal = rng.normal(size=4000), Process(Weighted(rng.normal(3, 1, 500), np.ones(500)))
    process = Process(build_events(2), {"x": (build_events(5), build_events(0))})
    template = build_templates(signal, Background({"b": process})).estimate.templates["b"]
    for side in template.variations["x"]:
        assert side.values()[-3:] == pytest.approx(template.nominal.values()[-3:], rel=0.01)
