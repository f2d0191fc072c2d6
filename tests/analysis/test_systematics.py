"""Systematics, channels and data, from the config to the limit."""

import json

import numpy as np
import pandas as pd
import pyhf
import pytest
from scipy.special import logit

import bsmkit
from bsmkit.stats import fit, load_model

pytestmark = pytest.mark.usefixtures("no_report")
CHANNELS = {
    "many": {"cut": "n_jets >= 7"},
    "some": {"cut": "5 <= n_jets < 7"},
    "few": {"cut": "n_jets < 5", "control": True, "feature": "met", "edges": [50]},
}


@pytest.fixture(scope="module")
def one_cell(config, tmp_path_factory):
    """The results and the workspace of one network, in a folder whose cache the tests share."""
    out = tmp_path_factory.mktemp("cell")

    def run(samples=None, **sections):
        settings = config({"light": None, "middle": None} | (samples or {}), **sections)
        results = bsmkit.run(settings, out, pair="heavy:heavy", workers=1)
        return results, json.loads((out / "workspaces/heavy__heavy.json").read_text())

    return run


@pytest.fixture(scope="module")
def data(files):
    return {"run": {"files": [str(files / "data.root")], "kind": "data"}}


def background_at(spec, name, value):
    model = pyhf.Workspace(spec).model()
    parameters = model.config.suggested_init()
    parameters[model.config.poi_index] = 0
    parameters[model.config.par_slice(name).start] = value
    return model.expected_actualdata(parameters)


@pytest.mark.parametrize("smoothing", [False, True])
def test_a_jet_energy_scale_passes_through_the_selection_and_the_network(one_cell, smoothing):
    results, spec = one_cell(
        systematics={"objects": {"jes": {"scale": {"Jet": "5%"}}}},
        statistics={"method": "asymptotic", "smoothing": smoothing},
    )
    edges = np.append(results.bins["low"], np.inf)
    for side, sigmas in (("up", 1), ("down", -1)):
        events = pd.read_parquet(
            [results.folder / f"events/jes_{side}/{n}.parquet" for n in ("top", "z")]
        )
        logits = logit(results.model("heavy").score(events))
        varied = np.histogram(logits, edges, weights=events["weight"])[0]
        fitted = background_at(spec, "jes", sigmas)
        assert fitted == pytest.approx(
            varied, abs=2 * events["weight"].max() if smoothing else 1e-6
        )
        assert fitted.sum() == pytest.approx(varied.sum())
        assert sigmas * (varied.sum() / results.bins["background_yield"].sum() - 1) > 0.02


def test_a_weight_variation_moves_only_its_groups(one_cell):
    results, spec = one_cell(systematics={"weights": {"scale": {"up": "1.5", "groups": "z"}}})
    yields = results.cutflow.groupby("sample")["yield"].last()
    assert background_at(spec, "scale", -1).sum() == pytest.approx(yields["top"] + yields["z"] / 2)


def test_an_error_on_the_signals_size_weakens_the_limit_as_for_a_gaussian(one_cell):
    plain, _ = one_cell()
    uncertain, _ = one_cell(systematics={"normalisation": {"heavy": "20%"}})
    ratio = uncertain.limits["expected"][0] / plain.limits["expected"][0]
    assert ratio == pytest.approx((1 - (1.96 * 0.2) ** 2) ** -0.5, rel=0.02)


def test_blind_data_change_no_limit_and_reach_no_output(one_cell, data):
    without, asimov = one_cell(channels=CHANNELS)
    results, spec = one_cell(data, channels=CHANNELS)
    assert spec == asimov
    pd.testing.assert_frame_equal(results.limits, without.limits)
    assert "run" not in results.cutflow["sample"].array
    assert set(results.events("run")["channel"]) == {"few"}


def test_unblinded_data_give_an_observed_limit_and_move_no_bin(one_cell, data):
    blind, _ = one_cell(data)
    results, spec = one_cell(data, unblind=True)
    pd.testing.assert_frame_equal(results.bins, blind.bins)
    assert sum(spec["observations"][0]["data"]) == len(results.events("run"))
    limit = results.limits.iloc[0]
    assert 0.7 * limit["minus2"] < limit["observed"] < 1.3 * limit["plus2"]


def test_a_free_normalisation_is_fitted_in_all_channels_together(one_cell, data):
    halved = {"top": {"k_factor": 0.5}}
    free = {"normalisation": {"top": "free"}}
    _, spec = one_cell(data | halved, channels=CHANNELS, systematics=free, unblind=True)
    assert [channel["name"] for channel in spec["channels"]] == list(CHANNELS)
    assert len(spec["observations"][2]["data"]) == 2
    found = {estimate.name: estimate for estimate in fit(*load_model(spec)).parameters}
    factor = found["normalisation_top"]
    assert factor.error < 0.15
    assert factor.value == pytest.approx(2, abs=3 * factor.error)
