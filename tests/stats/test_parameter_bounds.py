"""Default bounds never bind, and stated bounds that bind are reported."""

import numpy as np
import pyhf
import pytest
from scipy.special import xlogy

from bsmkit.stats import ActiveBound, cls, fit, load_model, significance, upper_limit
from bsmkit.support.errors import InputError

from . import models


def compute_significance(k):
    """Return √q0 of `build_control_region`, whose free fit is saturated, at the null fit `k`."""
    counts, rates = np.array([1000, 210]), k * np.array([50, 10])
    return np.sqrt(2 * np.sum(xlogy(counts, counts / rates) - counts + rates))


@pytest.mark.parametrize("engine", ["native", "pyhf"])
def test_default_normfactor_bound_does_not_bind(engine):
    workspace = pyhf.Workspace(models.build_control_region())
    model = workspace.model()
    result = significance(model, workspace.data(model), engine=engine)
    assert result.observed == pytest.approx(compute_significance(1210 / 60), rel=1e-5)
    assert result.active_bounds == ()


@pytest.mark.parametrize(
    ("modifier", "count", "default_bound"),
    [
        (models.modifier("shapefactor", "x"), 3000, 10),
        (models.modifier("staterror", "x", [500, 0]), 3000, 10),
        (models.modifier("shapesys", "x", [500, 0]), 3000, 10),
        (models.normsys("x", 0.9, 1.1), 400, 5),
        (models.histosys("x", [90, 100], [110, 100]), 400, 5),
        (models.histosys("x", [110, 100], [90, 100]), 400, 5),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_fit_beyond_default_bound_equals_pyhf_with_wide_bounds(modifier, count, default_bound):
    control = models.sample("background", [100, 100], modifier)
    region = [models.signal([10]), models.sample("other", [50])]
    workspace = models.workspace(control=([control], [count, 100]), region=(region, [70]))
    model, data = load_model(workspace, validate=False)
    bounds = [(-100 if low < 0 else low, 100) for low, _ in model.config.suggested_bounds()]
    reference = pyhf.infer.mle.fit(data, model, par_bounds=bounds, tolerance=1e-12)
    result = fit(model, data)
    estimate = next(e for e in result.parameters if e.name in ("x", "x[0]"))
    assert abs(estimate.value) > default_bound
    assert estimate.value == pytest.approx(reference[model.config.par_slice("x").start], rel=1e-4)
    assert result.active_bounds == ()


@pytest.mark.parametrize("compute", [upper_limit, cls, significance, fit])
def test_stated_bound_is_reported_only_if_it_binds(compute):
    binding, loose = (
        compute(*load_model(models.build_control_region({"name": "k", "bounds": [[0, upper]]})))
        for upper in (10, 100)
    )
    assert binding.active_bounds == (ActiveBound("k", "upper", 10.0),)
    assert loose.active_bounds == ()


def test_bound_changed_on_model_is_stated():
    model, data = load_model(models.build_control_region())
    model.config.param_set("k").suggested_bounds = [(0, 15)]
    assert significance(model, data).active_bounds == (ActiveBound("k", "upper", 15.0),)


def test_bound_reached_only_by_toys_is_reported():
    workspace = models.build_control_region({"name": "k", "inits": [20], "bounds": [[0, 20.5]]})
    assert cls(*load_model(workspace), method="asymptotic").active_bounds == ()
    toy_result = cls(*load_model(workspace), method="toys", precision=0.2)
    assert toy_result.active_bounds == (ActiveBound("k", "upper", 20.5),)


def test_equal_bounds_fix_parameter_at_their_value():
    workspace = models.counting(20, 100, 300, models.modifier("normfactor", "k"))
    workspace["measurements"][0]["config"]["parameters"] = [{"name": "k", "bounds": [[2, 2]]}]
    result = fit(*load_model(workspace))
    assert (result.mu.value, result.active_bounds) == (pytest.approx(5), ())


def test_fit_applies_only_stated_bounds_of_mu():
    workspace = models.counting(1, 100, 150)
    assert fit(*load_model(workspace)).mu.value == pytest.approx(50, rel=1e-5)
    settings = {"name": "mu", "bounds": [[0, 10]]}
    workspace["measurements"][0]["config"]["parameters"] = [settings]
    result = fit(*load_model(workspace))
    assert result.mu.value == result.scan.interval[1] == result.scan.mu.max() == 10
    assert result.active_bounds == (ActiveBound("mu", "upper", 10.0),)
    settings["bounds"] = [[1, 1]]
    with pytest.raises(InputError, match="cannot be fitted"):
        fit(*load_model(workspace))
