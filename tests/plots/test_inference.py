import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

from bsmkit.plots import inference
from bsmkit.stats import fit, load_model, upper_limit

from ..stats import models


@pytest.fixture(scope="module")
def fitted():
    awkward_name = models.normsys(r"_cost in $\nonsense$", 0.8, 1.2)
    errors = models.modifier("staterror", "mc", [9, 2, 0.1, 0])
    workspace = models.counting(
        [1, 4, 3, 0], [300, 20, 0.5, 0], [310, 28, 0, 0], awkward_name, errors
    )
    return fit(*load_model(workspace))


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.mark.parametrize("method", ["asymptotic", "toys"])
def test_the_drawn_cls_crosses_five_percent_at_the_limit(ax, method):
    limit = upper_limit(*load_model(models.model_a()), method=method, precision=0.03, scan=True)
    inference.cls_scan(limit, ax)
    (line,) = (line for line in ax.lines if line.get_label().startswith("Observed"))
    mu, values = line.get_data()
    assert np.exp(np.interp(limit.observed, mu, np.log(values))) == pytest.approx(0.05, rel=0.05)


def test_pulls_show_each_free_constrained_parameter_under_its_name_as_typed(ax, fitted):
    inference.pulls(fitted, ax)
    ax.figure.draw_without_rendering()
    pulls = [estimate.pull for estimate in fitted.parameters if estimate.pull is not None]
    assert len(pulls) == 4
    assert ax.containers[0].lines[0].get_xdata().tolist() == pulls
    assert "nonsense" in ax.get_yticklabels()[0].get_text()


def test_impacts_keep_the_largest_and_say_how_many_there_are(ax, fitted):
    inference.impacts(fitted, ax, most=2)
    assert [bar.get_width() for bar in ax.containers[0]] == [i.up for i in fitted.impacts[:2]]
    assert ax.get_ylabel() == "2 of 4 parameters"


def test_correlations_always_hold_mu(ax, fitted):
    inference.correlations(fitted, ax, most=2)
    assert "mu" in [label.get_text() for label in ax.get_yticklabels()]
    assert ax.collections[0].get_array().diagonal().tolist() == pytest.approx([1, 1])


def test_templates_survive_empty_bins_on_a_log_axis_and_leave_the_style_alone(ax, fitted):
    before = dict(matplotlib.rcParams)
    inference.templates(fitted.channels[0], ax)
    ax.figure.draw_without_rendering()
    assert ax.get_yscale() == "log"
    assert ax.get_ylim()[0] > 0
    assert dict(matplotlib.rcParams) == before
