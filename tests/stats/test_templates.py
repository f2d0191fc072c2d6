import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bsmkit.stats.background import Background
from bsmkit.stats.binning import LADDER
from bsmkit.stats.templates import build_templates
from bsmkit.stats.weighted import Process, Weighted, mixture


def process(values, weights=1.0):
    return Process(Weighted(np.asarray(values, float), np.ones(len(values)) * weights))


def templates(signal, backgrounds, *arguments, **options):
    return build_templates(signal, Background(backgrounds), *arguments, smoothing=False, **options)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.floats(0, 0.25), st.sampled_from([1, 10, 50]))
def test_every_bin_is_positive_and_well_filled_and_no_event_is_lost(seed, negative, fewest):
    rng = np.random.default_rng(seed)
    weights = rng.lognormal(0, 1, 4000) * np.where(rng.random(4000) < negative, -1, 1)
    signal, background = process(rng.normal(3, 1, 500), 0.1), rng.normal(0, 1, 4000)
    binned = templates(signal, {"b": process(background, weights)}, min_effective_events=fewest)
    edges = [-np.inf, *binned.edges, np.inf]
    sums, squares = (np.histogram(background, edges, weights=w)[0] for w in (weights, weights**2))
    assert binned.background.values() == pytest.approx(sums)
    assert (sums > 0).all()
    assert (sums**2 / squares >= fewest * (1 - 1e-6)).all()
    assert binned.signal.nominal.values().sum() == pytest.approx(50)
    assert binned.simulated_events.sum() == 4000


def test_edges_are_signal_quantiles_which_the_background_only_removes():
    rng = np.random.default_rng(1)
    signal = process(np.arange(1000) / 1000)
    rich = templates(signal, {"b": process(rng.random(100_000))})
    poor = templates(signal, {"b": process(rng.random(60))})
    assert rich.edges == pytest.approx(LADDER)
    assert 0 < len(poor.edges) < 6
    assert set(poor.edges) < set(rich.edges)


def test_data_do_not_move_an_edge():
    rng = np.random.default_rng(2)
    both = process(rng.normal(2, 1, 300)), {"b": process(rng.normal(0, 1, 3000))}
    with_data = templates(*both, Weighted(np.full(500, 9.0), np.ones(500)))
    assert list(with_data.edges) == list(templates(*both).edges)
    assert with_data.data.values()[-1] == 500


def test_a_bin_made_negative_by_weights_is_merged_with_its_neighbour():
    values = np.repeat([0.5, 1.5, 2.5], [400, 400, 30])
    weights = np.repeat([1.0, 1.0, -1.0], [400, 400, 30])
    binned = templates(process([1.0, 2.0]), {"b": process(values, weights)})
    assert list(binned.edges) == [1]
    assert list(binned.background.values()) == [400, 370]


def test_an_event_without_the_feature_counts_in_the_first_bin():
    background = process([np.nan] * 20 + [0.5] * 20 + [1.5] * 20)
    binned = templates(process([1.5]), {"b": background}, edges=[1])
    assert list(binned.background.values()) == [40, 20]


def test_a_mixture_scales_yields_linearly_and_errors_in_quadrature():
    mixed = mixture([(process([1.0] * 100), 0.25), (process([1.0] * 100), 2.0)])
    signal = templates(mixed, {"b": process([1.0] * 50)}).signal.nominal
    assert signal.values().sum() == 225
    assert signal.variances().sum() == 100 * (0.25**2 + 4)


def test_given_edges_are_kept_around_few_events():
    binned = templates(process([1.5]), {"b": process([0.5] * 50 + [1.5] * 3)}, edges=[1])
    assert list(binned.background.values()) == [50, 3]
