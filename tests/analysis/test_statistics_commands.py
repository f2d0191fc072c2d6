import json

import pytest

from bsmkit.analysis.workspaces import limit_row

from ..stats import models


@pytest.fixture
def saved(tmp_path):
    def save(content, name="workspace.json"):
        (tmp_path / name).write_text(json.dumps(content))
        return tmp_path / name

    return save


def test_limit_prints_only_json_with_an_ascending_band(cli, saved):
    result = json.loads(cli("limit", saved(models.model_a()), "--cl", 0.9, "--json").out)
    assert result["observed"] == pytest.approx(1.2141, 1e-4)
    assert result["method"] == "asymptotic"
    assert len(result["expected"]) == 5
    assert result["expected"] == sorted(result["expected"])


def test_limit_says_when_it_took_toys(cli, saved):
    printed = cli("limit", saved(models.counting(1, 0.05, 0))).out
    assert "toys" in printed
    assert "observed      2.9957" in printed


def test_both_engines_give_the_same_cls(cli, saved):
    path = saved(models.model_a())
    native, reference = (
        json.loads(cli("cls", path, "--mu", 1.4419, "--engine", engine, "--json").out)
        for engine in ("native", "pyhf")
    )
    assert native["observed"] == pytest.approx(0.05, 1e-3)
    assert native["expected"] == pytest.approx(reference["expected"], 1e-5)


def test_several_patches_apply(cli, saved):
    patches = [
        saved(
            [{"op": "replace", "path": f"/channels/0/samples/0/data/{i}", "value": v}], f"{i}.json"
        )
        for i, v in enumerate((12, 20))
    ]
    done = cli("limit", saved(models.model_a()), "--patch", patches[0], "--patch", patches[1])
    assert "observed      0.72093" in done.out


def test_significance_is_printed_in_both_forms(cli, saved):
    path = saved(models.counting(50, 1000, 1100))
    assert json.loads(cli("significance", path, "--json").out)["observed"] == pytest.approx(
        3.1117, 1e-4
    )
    assert "3.1117" in cli("significance", path).out


def test_json_has_null_for_a_number_that_does_not_exist(cli, saved):
    printed = cli("fit", saved(models.counting(2, 1, 0)), "--json").out
    assert json.loads(printed, parse_constant=pytest.fail)["mu"]["error"] is None


def test_fit_and_limit_write_their_figures(cli, saved, tmp_path):
    path, folder = saved(models.model_a()), tmp_path / "new" / "figures"
    assert "error[1]" in cli("fit", path, "--plots", folder).out
    assert json.loads(cli("limit", path, "--plots", folder, "--json").out)["observed"] > 0
    stems = {"cls_scan", "likelihood_scan", "pulls", "impacts", "correlations"}
    stems.add("templates_1_region")
    assert {file.name for file in folder.iterdir()} == {
        f"{stem}.{extension}" for stem in stems for extension in ("pdf", "png")
    }


@pytest.mark.parametrize("command", ["limit", "fit"])
def test_the_figures_take_an_experiments_style(cli, saved, command, tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr("bsmkit.plots.figure.save", lambda figure, _: drawn.append(figure))
    cli(command, saved(models.counting(50, 1000, 1100)), "--plots", tmp_path, "--style", "ATLAS")
    assert "ATLAS" in [text.get_text() for text in drawn[0].axes[0].texts]


@pytest.mark.parametrize("command", ["limit", "cls", "significance", "fit"])
def test_a_negative_bin_ends_with_status_2_and_names_the_file_and_the_bin(cli, saved, command):
    done = cli(command, saved(models.counting([1, 1], [5, -1], [5, 0])), "--json")
    assert (done.status, done.out) == (2, "")
    assert 'workspace.json: channel "region", bin 1' in done.err


@pytest.mark.parametrize("command", ["limit", "cls", "significance", "fit"])
def test_active_bound_is_reported_in_text_and_json(cli, saved, command):
    path = saved(models.build_control_region({"name": "k", "bounds": [[0, 10]]}))
    assert '"k" is at its upper bound of 10' in cli(command, path).out
    active_bounds = json.loads(cli(command, path, "--json").out)["active_bounds"]
    assert active_bounds == [{"parameter": "k", "side": "upper", "value": 10}]


@pytest.mark.parametrize(
    ("upper", "problem"), [(10, '"k" is at its upper bound of 10'), (99, None)]
)
def test_active_bound_is_reported_in_study_row(upper, problem):
    workspace = models.build_control_region({"name": "k", "bounds": [[0, upper]]})
    assert limit_row(workspace, {"method": "asymptotic"}).get("problem") == problem


def test_measurement_option_is_required_and_selects_settings(cli, saved):
    workspace = models.counting(10, 1000, 1100, models.normsys("size", 0.7, 1.3))
    config = {"poi": "mu", "parameters": [{"name": "size", "fixed": True}]}
    workspace["measurements"].append({"name": "statonly", "config": config})
    path = saved(workspace)
    refused = cli("significance", path)
    assert refused.status == 2
    assert '"statonly"' in refused.err
    assert "3.1117" in cli("significance", path, "--measurement", "statonly").out
    assert "3.1117" not in cli("significance", path, "--measurement", "fit").out


@pytest.mark.parametrize(
    "arguments",
    [
        "limit --style CMS",
        "fit --style CMS",
    ],
)
def test_option_without_effect_is_refused(cli, saved, arguments):
    result = cli(*arguments.split(), saved(models.model_a()))
    assert result.status == 2
    assert "has no effect" in result.err
