import json
import subprocess
import sys
from copy import deepcopy

import numpy as np
import pyhf
import pytest

from bsmkit.stats import cls, load_model, significance, upper_limit
from bsmkit.support.errors import FitError, InputError

from . import models


def limit_of(workspace, **options):
    return upper_limit(*load_model(workspace), **options)


def test_model_a_has_its_known_limits():
    assert limit_of(models.model_a(), method="asymptotic").observed == pytest.approx(1.4419, 1e-4)
    assert limit_of(models.model_a(), cl=0.9).observed == pytest.approx(1.2141, 1e-4)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
@pytest.mark.parametrize("engine", ["native", "pyhf"])
def test_the_default_range_of_mu_is_no_obstacle(scale, engine):
    limit = limit_of(models.model_a(scale), engine=engine)
    assert limit.observed * scale == pytest.approx(1.4419, 1e-4)


@pytest.mark.parametrize(
    "error",
    [
        models.modifier("shapesys", "error", [7.5e5, 3e5]),
        models.modifier("staterror", "error", [7.5e5, 3e5]),
    ],
)
@pytest.mark.parametrize("method", ["auto", "asymptotic"])
def test_millions_of_events_with_15_percent_errors_give_the_gaussian_limit(error, method):
    s, b = np.array([1e3, 5e3]), np.array([5e6, 2e6])
    limit = limit_of(models.counting(s, b, b, error), method=method)
    sigma = np.sum((s / (0.15 * b)) ** 2) ** -0.5
    assert limit.observed == pytest.approx(1.96 * sigma, rel=0.12)  # a shapesys is skewed


def test_a_pyhf_fit_that_stops_short_of_the_minimum_is_not_believed(caplog):
    errors = [models.normsys("size", 0.85, 1.15), models.modifier("staterror", "mc", [7.5e5, 3e5])]
    workspace = models.counting([1e3, 5e3], [5e6, 2e6], [5.4e6, 1.9e6], *errors)
    native, reference = (cls(*load_model(workspace), mu=100, engine=e) for e in ("native", "pyhf"))
    assert reference.observed == pytest.approx(native.observed, rel=1e-4)
    assert not caplog.records


def test_both_engines_take_an_empty_bin_and_a_start_outside_the_bounds():
    workspace = models.counting([1, 0], [5, 0], [4, 0], models.normsys("size", 0.9, 1.1))
    workspace["measurements"][0]["config"]["parameters"] = [{"name": "size", "inits": [7]}]
    native, reference = (
        limit_of(workspace, method="asymptotic", engine=e) for e in ("native", "pyhf")
    )
    assert reference.observed == pytest.approx(native.observed, rel=1e-4)


def test_millions_of_events_with_a_shared_error_converge_to_the_gaussian_limit():
    s, b = np.array([1e3, 5e3]), np.array([5e6, 2e6])
    shared = models.histosys("scale", 0.85 * b, 1.15 * b)
    covariance = np.diag(b) + np.outer(0.15 * b, 0.15 * b)
    sigma = (s @ np.linalg.solve(covariance, s)) ** -0.5
    assert limit_of(models.counting(s, b, b, shared)).observed == pytest.approx(1.96 * sigma, 2e-3)


@pytest.mark.filterwarnings("ignore::RuntimeWarning:pyhf", "ignore::RuntimeWarning:scipy")
@pytest.mark.parametrize("seed", range(8))
def test_cls_equals_pyhfs_on_random_workspaces_with_every_modifier(seed):
    codes = {"normsys": "code1", "histosys": "code0"} if seed % 4 == 3 else {}
    model, data = load_model(models.every_modifier(np.random.default_rng(seed)), **codes)
    observed, expected = pyhf.infer.hypotest(1.5, data, model, return_expected_set=True)
    ours = cls(model, data, mu=1.5, method="asymptotic")
    theirs = np.array([observed, *expected])
    assert [ours.observed, *ours.expected] == pytest.approx(theirs, rel=1e-3)


def test_each_edge_of_a_limit_is_where_pyhfs_cls_is_five_percent():
    model, data = load_model(models.model_a())
    for edge, mu in enumerate(upper_limit(model, data).expected):
        _, expected = pyhf.infer.hypotest(mu, data, model, return_expected_set=True)
        assert expected[edge] == pytest.approx(0.05, rel=1e-4)


@pytest.mark.parametrize("point", ["A_1300_205_60", "A_1400_950_60", "B_1400_550_60"])
def test_cls_matches_the_published_sbottom_likelihoods(shared, point):
    folder = shared / "likelihoods"
    known = json.loads((folder / "expected_cls.json").read_text())["sbottom"][f"region{point}"]
    region = folder / "sbottom" / f"Region{point[0]}"
    patch = region / f"patch.sbottom{point[1:]}.json"
    ours = cls(*load_model(region / "BkgOnly.json", patches=[patch]), method="asymptotic")
    assert [ours.observed, *ours.expected] == pytest.approx([known["obs"], *known["exp"]], 1e-3)


def test_cls_matches_the_published_two_bin_model(shared):
    folder = shared / "likelihoods"
    known = json.loads((folder / "expected_cls.json").read_text())["two_bins"]
    ours = cls(*load_model(folder / "two_bins.json"), method="asymptotic")
    assert [ours.observed, *ours.expected] == pytest.approx([known["obs"], *known["exp"]], 1e-3)


def test_significance_of_one_bin_has_its_closed_form():
    def closed_form(n, b):  # arXiv:1007.1727, eq. 97
        return np.sqrt(2 * (n * np.log(n / b) - n + b))

    result = significance(*load_model(models.counting(50, 1000, 1100)))
    assert result.method == "asymptotic"
    assert result.observed == pytest.approx(closed_form(1100, 1000))
    assert result.expected == pytest.approx(closed_form(1050, 1000))
    assert significance(*load_model(models.counting(50, 1000, 990))).observed == 0


def test_a_parameter_fixed_after_the_model_was_built_stays_fixed():
    model, data = load_model(models.counting(20, 500, 510, models.normsys("size", 0.8, 1.2)))
    model.config.param_set("size").suggested_fixed = True
    without = limit_of(models.counting(20, 500, 510)).observed
    assert upper_limit(model, data).observed == pytest.approx(without)


def test_neither_the_model_nor_the_data_nor_pyhfs_backend_changes():
    model, data = load_model(models.model_a(1e-3))

    def state():
        return deepcopy((model.spec, model.config.suggested_bounds(), data.tolist()))

    before, backend = state(), pyhf.get_backend()
    for options in ({}, {"engine": "pyhf"}, {"method": "toys", "precision": 0.05}):
        upper_limit(model, data, **options)
    assert state() == before
    assert pyhf.get_backend() == backend


def test_counts_alone_take_the_models_auxiliary_data():
    model, data = load_model(models.model_a())
    assert upper_limit(model, [77, 33]) == upper_limit(model, data)
    with pytest.raises(InputError, match="Give the 2 counts"):
        upper_limit(model, [77, 33, 1])


@pytest.mark.parametrize("method", ["asymptotic", "toys"])
def test_an_edge_that_the_signals_own_error_removes_is_infinite(method):
    # q cannot pass 1/0.3² = 11.1, and the +2σ edge needs 13.6.
    signal = models.signal([1], models.modifier("staterror", "mc", [0.3]))
    workspace = models.workspace(region=([signal, models.sample("b", [50])], [50]))
    band = limit_of(workspace, method=method, precision=0.03).expected
    assert np.isfinite(band[:4]).all()
    assert band.plus2 == np.inf


def test_a_signal_that_can_vanish_within_its_error_is_refused():
    signal = models.signal([1], models.modifier("staterror", "mc", [1.0]))
    with pytest.raises(InputError, match="No signal strength can be excluded"):
        limit_of(models.workspace(region=([signal, models.sample("b", [5])], [5])))


def test_a_fit_that_does_not_converge_gives_no_number(monkeypatch):
    monkeypatch.setattr("bsmkit.stats.newton._MAX_STEPS", 1)
    with pytest.raises(FitError, match="did not converge"):
        limit_of(models.counting(5, 100, 120, models.normsys("size", 0.8, 1.2)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cl": 95}, "cl is 95, and must be between"),
        ({"method": "toy"}, 'Did you mean "toys"'),
        ({"precision": 0}, "precision is 0"),
        ({"seed": -1}, "seed is -1"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        limit_of(models.model_a(), **options)


def test_importing_the_statistics_loads_no_heavy_library():
    code = "import sys, bsmkit.stats; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "pyhf" in loaded.split()
    assert not {"jax", "hist", "pandas", "numba", "matplotlib"} & set(loaded.split())
