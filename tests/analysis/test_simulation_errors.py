"""A search's simulation errors, repeats and thin regions, from the config to the tables."""

import json

import numpy as np
import pytest

import bsmkit
from bsmkit.analysis.search.tables import build_source_summary, limit_tables
from bsmkit.classifiers.splits import split

pytestmark = pytest.mark.usefixtures("no_report")
ONLY_HEAVY = {"light": None, "middle": None}
DEDICATED = {"combined": False, "parameterised": False}


@pytest.fixture(scope="module")
def results(config, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bsmkit.analysis.search.study.report", lambda *arguments: None)
        settings = config({"middle": None}, DEDICATED)
        return bsmkit.run(settings, tmp_path_factory.mktemp("errors"), workers=1)


def test_sources_add_in_quadrature_to_each_error(results):
    sources = results.error_sources.assign(variance=results.error_sources["simulation_error"] ** 2)
    sums = sources.groupby(["classifier", "signal"], sort=False)["variance"].sum()
    assert np.sqrt(sums.to_numpy()) == pytest.approx(results.limits["simulation_error"].to_numpy())
    assert set(sources.query("kind == 'background'")["sample"]) == {"top", "z"}
    assert "top: " in build_source_summary(results).rows[0][-1]


def test_normalised_table_has_ratio_errors_and_no_band(results):
    limits = results.limits.set_index(["classifier", "signal"])
    own, other = limits.loc["heavy", "heavy"], limits.loc["ht", "heavy"]
    assert (own["normalised"], own["normalised_error"]) == (1, 0)
    assert other["normalised"] == pytest.approx(other["expected"] / own["expected"])
    table = next(table for table in limit_tables(results) if table.name == "normalised_limits")
    assert r"\pm" in table.latex
    assert "^{+" not in table.latex


def test_signals_of_one_network_share_its_background(results):
    bins = results.bins.query("classifier == 'heavy'")
    light, heavy = (bins[bins["signal"] == name] for name in ("light", "heavy"))
    for column in ("low", "background_yield", "background_error"):
        assert light[column].tolist() == heavy[column].tolist()
    assert heavy["simulated_events"].tolist()[-3:] == [32, 16, 8]


def test_each_repeat_scores_an_event_with_the_network_that_held_it_out(results):
    model, events = results.model("heavy"), results.events("top")
    assert (model.repeats, len(model.folds)) == (2, 4)
    description = json.loads((results.folder / "models/heavy/model.json").read_text())
    assert (description["format_version"], description["repeats"]) == (2, 2)
    first, second = (split(events["event"].to_numpy(), model.recipe, model.seed, r) for r in (0, 1))
    assert np.mean(first.fold == second.fold) == pytest.approx(0.5, abs=0.06)


def test_without_smoothing_raw_histograms_are_fitted(config, tmp_path):
    statistics = {"method": "asymptotic", "smoothing": False}
    settings = config(ONLY_HEAVY, DEDICATED | {"repeats": 1}, statistics=statistics)
    bins = bsmkit.run(settings, tmp_path, workers=1).bins
    assert bins["background_yield"].to_numpy() == pytest.approx(bins["raw_background_yield"])
    assert bins["effective_events"].min() >= 10 - 1e-6
