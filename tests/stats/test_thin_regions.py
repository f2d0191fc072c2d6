"""A user's region is kept, with a Poisson constraint, however few simulated events it has."""

import numpy as np
import pyhf
import pytest

from bsmkit.stats import load_model, upper_limit
from bsmkit.stats.background import Background
from bsmkit.stats.builder import at_luminosity
from bsmkit.stats.templates import build_templates
from bsmkit.stats.weighted import Process, Weighted
from bsmkit.support.errors import InputError
from tests.stats.toy_samples import build_toy_workspace


def build_process(outside_count, inside_count, weight):
    values = np.repeat([0.0, 1.0], [outside_count, inside_count])
    return Process(Weighted(values, np.full(len(values), weight)))


def build_region(inside_count, **options):
    background = Background({"b": build_process(50_000, inside_count, 0.68)})
    return build_templates(build_process(0, 7200, 0.001), background, **options)


def compute_limit(workspace):
    return upper_limit(*load_model(workspace), method="asymptotic", observed=False).expected.median


@pytest.mark.parametrize("smoothing", [True, False])
@pytest.mark.parametrize("options", [{"variable": "feature"}, {"edges": [0.5]}])
def test_region_with_five_events_gives_limit_of_on_off_experiment(options, smoothing):
    channel = build_region(5, smoothing=smoothing, **options)
    assert channel.background.values() == pytest.approx([34_000, 3.4])
    model = pyhf.simplemodels.uncorrelated_background([7.2], [3.4], [3.4 / np.sqrt(5)])
    limit = compute_limit(build_toy_workspace(channel))
    assert pyhf.infer.hypotest(limit, [3.4, 5.0], model) == pytest.approx(0.05, rel=0.01)


def test_region_without_events_gets_half_an_event():
    channel = build_region(0, edges=[0.5])
    model, _ = load_model(build_toy_workspace(channel))
    assert channel.background.values()[-1] == pytest.approx(0.34)
    assert model.config.param_set("background_stat_c_b").auxdata == pytest.approx([50_000, 0.5])


def test_empty_channel_takes_weight_from_other_channels():
    empty, reference = {"b": build_process(0, 0, 1.0)}, [{"b": build_process(30, 0, 4.0)}]
    signal = build_process(0, 100, 0.1)
    assert build_templates(signal, Background(empty, reference)).background.values() == [2.0]
    with pytest.raises(InputError, match="no simulated background"):
        build_templates(signal, Background(empty))


def test_luminosity_keeps_the_number_of_simulated_events():
    workspace = at_luminosity(build_toy_workspace(build_region(5, edges=[0.5])), 20)
    auxdata = load_model(workspace)[0].config.param_set("background_stat_c_b").auxdata
    assert auxdata == pytest.approx([50_000, 5])


@pytest.mark.parametrize("outside", [[np.nan], [0.0], list(range(-7, 1))])
@pytest.mark.parametrize("is_continuous", [False, True])
def test_region_is_kept_however_a_feature_marks_it(outside, is_continuous):
    rng = np.random.default_rng(0)

    def draw_inside(count):
        return rng.uniform(300, 900, count) if is_continuous else np.ones(count)

    values = np.append(rng.choice(outside, 5000), draw_inside(5))
    background = Background({"b": Process(Weighted(values, np.full(5005, 0.68)))})
    signal = Process(Weighted(draw_inside(7200), np.full(7200, 0.001)))
    channel = build_templates(signal, background, variable="feature")
    assert channel.background.values()[-1] == pytest.approx(3.4)
    assert channel.signal.nominal.values()[-1] == pytest.approx(7.2)


@pytest.mark.parametrize("remainder", [-0.01, 0.0, 1e-16, 0.01])
def test_nearly_cancelled_region_gets_half_an_event(remainder):
    weights = np.append(np.ones(100), [1 + remainder, -1.0] * 10)
    background = Background({"b": Process(Weighted(np.repeat([0.0, 1.0], [100, 20]), weights))})
    channel = build_templates(build_process(0, 10, 1.0), background, edges=[0.5])
    assert channel.background.values()[-1] == pytest.approx(0.5, rel=0.01)


def test_half_event_of_an_empty_channel_goes_to_the_heaviest_group():
    empty = dict.fromkeys("az", build_process(0, 0, 1.0))
    reference = [{"a": build_process(30, 0, 0.1), "z": build_process(30, 0, 4.0)}]
    estimate = build_templates(build_process(0, 9, 1.0), Background(empty, reference)).estimate
    assert estimate.templates["a"].nominal.values() == [0]
