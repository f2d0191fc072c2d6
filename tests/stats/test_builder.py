import numpy as np
import pyhf
import pytest

from bsmkit.configs.statistics import Systematics
from bsmkit.stats import fit, load_model, upper_limit
from bsmkit.stats.background import Background
from bsmkit.stats.builder import at_luminosity, build_workspace
from bsmkit.stats.templates import build_templates
from bsmkit.stats.weighted import Process, Weighted


def events(counts, weight):
    """So many events in the bins below and above 1."""
    return Weighted(np.repeat([0.5, 1.5], counts), np.full(sum(counts), float(weight)))


def workspace(signal, backgrounds, **systematics):
    binned = build_templates(signal, Background(backgrounds), edges=[1])
    return build_workspace("s", {"c": binned}, Systematics(**systematics))


def limit(spec, method="asymptotic"):
    return upper_limit(*load_model(spec), method=method, observed=False).expected.median


def yields(spec, **values):
    """What pyhf expects, with some parameters moved."""
    model = pyhf.Workspace(spec).model()
    parameters = model.config.suggested_init()
    for name, value in values.items():
        parameters[model.config.par_slice(name).start] = value
    return model.expected_actualdata(parameters)


@pytest.mark.parametrize("method", ["asymptotic", "toys"])
@pytest.mark.parametrize("k", [1e-3, 40])
def test_scaling_the_cross_section_by_k_scales_the_limit_by_its_inverse(k, method):
    backgrounds = {"b": Process(events([400, 12], 0.5))}
    one, scaled = (workspace(Process(events([50, 150], 0.1 * f)), backgrounds) for f in (1, k))
    assert limit(scaled, method) * k == pytest.approx(limit(one, method), rel=1e-3)


def test_fewer_simulated_events_of_either_kind_weaken_the_limit():
    def with_sizes(signal, background):
        backgrounds = {"b": Process(events([10 * background, background], 40 / background))}
        return limit(workspace(Process(events([0, signal], 20 / signal)), backgrounds))

    ample = with_sizes(10_000, 10_000)
    assert with_sizes(10, 10_000) > 1.1 * ample
    assert with_sizes(10_000, 10) > 1.5 * ample


def test_the_background_error_is_that_of_all_groups_together():
    backgrounds = {"a": Process(events([100, 30], 2)), "b": Process(events([0, 50], 0.5))}
    model = pyhf.Workspace(workspace(Process(events([5, 5], 1)), backgrounds)).model()
    sigmas = model.config.param_set("background_stat_c").sigmas
    assert sigmas == pytest.approx([0.1, np.sqrt(30 * 4 + 50 * 0.25) / 85])


def test_a_negative_group_leaves_the_total_as_it_is():
    backgrounds = {"a": Process(events([100, 100], 1)), "b": Process(events([0, 10], -1))}
    spec = workspace(Process(events([5, 5], 1)), backgrounds)
    assert yields(spec, mu=0) == pytest.approx([100, 90])
    assert spec["observations"][0]["data"] == pytest.approx([100, 90])


def test_each_systematic_at_one_sigma_gives_its_varied_yields():
    varied = {"jes": (events([110, 60], 1), events([95, 35], 1))}
    backgrounds = {"a": Process(events([100, 50], 1), varied), "b": Process(events([20, 20], 1))}
    spec = workspace(
        Process(events([5, 5], 1)), backgrounds, luminosity="2%", normalisation={"b": "30%"}
    )
    assert yields(spec, mu=0, jes=1) == pytest.approx([130, 80])
    assert yields(spec, mu=0, jes=-1) == pytest.approx([115, 55])
    assert yields(spec, mu=0, normalisation_b=-1) == pytest.approx([114, 64])
    assert yields(spec, lumi=1.02) == pytest.approx([1.02 * 125, 1.02 * 75])
    assert pyhf.Workspace(spec).model().config.param_set("lumi").sigmas == [0.02]


def test_a_workspace_at_another_luminosity_equals_one_built_there():
    def built(k):
        varied = {"jes": (events([110, 60], k), events([95, 35], k))}
        return workspace(Process(events([5, 9], k)), {"a": Process(events([100, 50], k), varied)})

    assert limit(at_luminosity(built(1), 7)) == pytest.approx(limit(built(7)), rel=1e-6)


@pytest.mark.parametrize("name", ["mu", "lumi"])
def test_a_systematic_may_be_named_like_a_parameter_of_every_workspace(name):
    def built(systematic):
        varied = {systematic: (events([110, 60], 1), events([95, 35], 1))}
        backgrounds = {"a": Process(events([100, 50], 1), varied)}
        return workspace(Process(events([5, 5], 1)), backgrounds, luminosity="2%")

    assert limit(built(name)) == pytest.approx(limit(built("jes")), rel=1e-6)


def test_free_normalisation_exceeds_100_in_bsmkit_and_pyhf():
    backgrounds = {"b": Process(events([4000, 400], 0.001))}
    spec = workspace(Process(events([0, 500], 0.1)), backgrounds, normalisation={"b": "free"})
    spec["observations"][0]["data"] = [1200, 170]  # a factor of 300, and μ = 1
    model, data = load_model(spec)
    index = model.config.par_slice("normalisation_b").start
    assert pyhf.infer.mle.fit(data, model, tolerance=1e-12)[index] == pytest.approx(300, rel=1e-3)
    result = fit(model, data)
    assert result.mu.value == pytest.approx(1, rel=1e-4)
    assert result.active_bounds == ()


def test_variation_of_a_group_without_nominal_events_is_kept():
    varied = {"jes": (events([0, 5], 1), events([0, 0], 1))}
    backgrounds = {"a": Process(events([100, 50], 1)), "b": Process(events([0, 0], 1), varied)}
    spec = workspace(Process(events([5, 5], 1)), backgrounds)
    assert yields(spec, mu=0, jes=1) == pytest.approx([100, 55])
