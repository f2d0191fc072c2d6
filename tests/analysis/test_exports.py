"""What `publish` makes of a finished run."""

import json
import shutil
from html import escape
from pathlib import Path

import cabinetry
import numpy as np
import pandas as pd
import pyhf
import pytest
import uproot
import yaml
from hepdata_validator.full_submission_validator import FullSubmissionValidator

import bsmkit
from bsmkit import stats
from bsmkit.analysis.exports.names import distinct
from bsmkit.analysis.exports.stored import stored_workspaces
from bsmkit.analysis.record import Record, describe_run
from bsmkit.analysis.search import study
from bsmkit.configs import load_study
from bsmkit.configs.statistics import Systematics
from bsmkit.stats.background import Background
from bsmkit.stats.builder import build_workspace
from bsmkit.stats.templates import build_templates
from bsmkit.stats.weighted import Process, Weighted
from bsmkit.support.files import file_name
from bsmkit.support.folder import open_folder

ODD = "=../<b>&x_1$%"
SYSTEMATICS = {
    "luminosity": "2%",
    "normalisation": {"top": "6%", "no": "free"},
    "weights": {"tagging": {"up": "1.05 ** count(bjets)"}},
}
CHANNELS = {
    "search": {"cut": "n_jets >= 4"},
    "control": {"cut": "n_jets < 4", "control": True},
}


@pytest.fixture(scope="module")
def search(config, files):
    """Run a search that fits HT alone, and so trains nothing."""

    def run(out, **sections):
        samples = {
            "z": {"group": "no"},
            "light": {"train": False, "group": "250-500"},
            "middle": {"train": False, "group": ODD},
            "heavy": {"train": False},
            "data": {"files": [str(files / "data.root")], "kind": "data"},
        }
        settings = config(samples, systematics=SYSTEMATICS, channels=CHANNELS, **sections)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(study, "report", lambda *arguments: None)
            return bsmkit.run(settings, out, workers=1)

    return run


@pytest.fixture(scope="module")
def results(search, tmp_path_factory):
    raw = {"method": "asymptotic", "smoothing": False}
    directory = tmp_path_factory.mktemp("run")
    return search(directory, unblind=True, plots={"energy": "13 TeV"}, statistics=raw)


@pytest.fixture(scope="module")
def published(results, tmp_path_factory):
    return bsmkit.publish(results, tmp_path_factory.mktemp("published"), inspire=1234567)


def read(path):
    return json.loads(path.read_bytes())


def complaints(folder):
    validator = FullSubmissionValidator()
    validator.validate(directory=str(folder))
    return [entry.message for entries in validator.get_messages().values() for entry in entries]


def columns(path):
    table = yaml.safe_load(path.read_bytes())
    variables = [*table["independent_variables"], *table["dependent_variables"]]
    return {variable["header"]["name"]: variable["values"] for variable in variables}


def values(cells):
    return [cell["value"] for cell in cells]


def finished(folder, preset, **tables):
    """A run's folder that holds these tables."""
    with open_folder(folder) as opened:
        record = Record(describe_run(load_study(preset), {}), opened)
        for name, table in tables.items():
            record.add_table(name, pd.DataFrame(table))
        record.finish()
    return folder


def test_the_submission_passes_the_validator_and_holds_the_likelihoods(published):
    assert complaints(published.hepdata) == []
    for path in (published.likelihoods["ht"].patch_set, published.histograms):
        assert (published.hepdata / path.name).read_bytes() == path.read_bytes()


def test_likelihood_resources_have_the_type_that_hepdata_recognises(published):
    header, *_ = yaml.safe_load_all((published.hepdata / "submission.yaml").read_text())
    types = {(Path(r["location"]).suffix, r.get("type")) for r in header["additional_resources"]}
    assert types == {(".json", "HistFactory"), (".root", None)}


def test_hepdatas_tables_have_the_configs_energy(published):
    _, first, *_ = yaml.safe_load_all((published.hepdata / "submission.yaml").read_bytes())
    assert first["keywords"] == [{"name": "cmenergies", "values": [13000]}]


def test_hepdata_has_each_limit_with_its_bands_and_names_as_typed(results, published):
    table = columns(published.hepdata / "limits.yaml")
    assert values(table["signal"]) == ['"250-500"', ODD, "heavy"]
    edges = {"Observed": "observed", "Expected": "expected", "Expected -2 s.d.": "minus2"}
    for header, column in edges.items():
        assert values(table[header]) == pytest.approx(list(results.limits[column]), rel=1e-5)


def test_hepdatas_limits_against_mass_are_cross_sections(results, published):
    table = columns(published.hepdata / "mass_limits_t_simulated.yaml")
    assert values(table["mass"]) == [1000, 1200, 1400]
    assert values(table["Theory"]) == [8, 4, 2]
    expected = list(results.limits["expected"] * [8, 4, 2])
    assert values(table["Expected"]) == pytest.approx(expected, rel=1e-5)


def test_hepdatas_bins_have_the_total_background_with_its_errors(results, published):
    table = columns(published.hepdata / "bins_heavy_search.yaml")
    bins = results.bins.query("signal == 'heavy' and channel == 'search'")
    assert [cell["low"] for cell in table["ht"]] == list(bins["low"])
    assert "no" in table
    last, known = table["Total background"][-1], bins.iloc[-1]
    errors = {error["label"]: error for error in last["errors"]}
    assert last["value"] == pytest.approx(known["background_yield"], rel=1e-5)
    assert errors["MC stat"]["symerror"] == pytest.approx(known["background_error"], rel=1e-5)
    assert errors["lumi"]["asymerror"]["minus"] == pytest.approx(-0.02 * last["value"], rel=1e-4)


def test_each_patch_gives_back_its_workspace_and_limit_though_the_bins_differ(results, published):
    likelihood = published.likelihoods["ht"]
    patches = pyhf.PatchSet(read(likelihood.patch_set))
    assert patches.references == {"hepdata": "ins1234567"}
    assert results.bins.groupby("signal")["low"].agg(tuple).nunique() == 3
    for row in results.limits.itertuples():
        stored = read(results.folder / f"workspaces/ht__{file_name(row.signal)}.json")
        assert dict(patches.apply(read(likelihood.background), (row.signal,))) == stored
        patch = f"{likelihood.patch_set}#{likelihood.patches[row.signal]}"
        model, data = stats.load_model(likelihood.background, patches=[patch])
        limit = stats.upper_limit(model, data, method="asymptotic")
        assert [limit.expected.median, limit.observed] == pytest.approx(
            [row.expected, row.observed]
        )


def test_smoothed_signals_share_one_background_and_limits_carry_their_error(search, tmp_path):
    results = search(tmp_path)
    published = bsmkit.publish(results)
    likelihood = published.likelihoods["ht"]
    background, patches = read(likelihood.background), pyhf.PatchSet(read(likelihood.patch_set))
    for signal in results.limits["signal"]:
        assert patches.apply(background, (signal,))["observations"] == background["observations"]
    cells = columns(published.hepdata / "limits.yaml")["Expected"]
    errors = [cell["errors"][0]["symerror"] for cell in cells]
    assert errors == pytest.approx(results.limits["simulation_error"].tolist(), rel=1e-3)


def test_cabinetry_loads_the_background_alone_and_with_a_signal(published):
    likelihood = published.likelihoods["ht"]
    background = cabinetry.workspace.load(likelihood.background)
    model, _ = cabinetry.model_utils.model_and_data(background)
    assert model.config.samples == ["no", "top"]
    patched = pyhf.PatchSet(read(likelihood.patch_set)).apply(background, "heavy")
    model, _ = cabinetry.model_utils.model_and_data(patched)
    assert (model.config.samples, model.config.poi_name) == (["heavy", "no", "top"], "mu")


def test_root_histograms_are_those_of_the_events_with_their_variations(results, published):
    bins = results.bins.query("signal == 'heavy' and channel == 'search'")
    edges = np.append(bins["low"], np.inf)

    def filled(sample, weight="weight", power=1):
        events = results.events(sample).query("channel == 'search'")
        return np.histogram(events["ht"], edges, weights=events[weight] ** power)[0]

    with uproot.open(published.histograms) as file:
        found = file["ht/heavy/search"]
        assert list(found["top"].axis().edges()[1:-1]) == list(edges[1:-1])
        assert np.isfinite(found["top"].axis().edges()).all()
        assert found["top"].values() == pytest.approx(filled("top"))
        assert found["top"].variances() == pytest.approx(filled("top", power=2))
        assert found["top_taggingDown"].values() == pytest.approx(
            filled("top", "weight_tagging_down")
        )
        assert found["top_normalisation_topUp"].values() == pytest.approx(1.06 * filled("top"))
        assert found["data_obs"].values() == pytest.approx(filled("data"))
        assert ODD in {histogram.title for histogram in file.values(filter_classname="TH1D")}


def test_blind_rerun_removes_the_publication_and_the_next_has_no_data(search, results, tmp_path):
    run = shutil.copytree(results.folder, tmp_path / "run")
    before = bsmkit.publish(run)
    assert "Data" in columns(before.hepdata / "bins_heavy_search.yaml")
    search(run)
    assert not before.hepdata.exists()
    after = bsmkit.publish(run)
    assert "Data" not in columns(after.hepdata / "bins_heavy_search.yaml")
    assert "Observed" not in columns(after.hepdata / "limits.yaml")
    assert "data" not in values(columns(after.hepdata / "cutflow.yaml")["sample"])
    with uproot.open(after.histograms) as file:
        assert not file.keys(filter_name="*data*")
    background = read(after.likelihoods["ht"].background)
    expected = np.sum([sample["data"] for sample in background["channels"][0]["samples"]], axis=0)
    assert background["observations"][0]["data"] == pytest.approx(expected)


def test_a_foreign_file_stops_the_command_before_anything_is_written(results, cli, tmp_path):
    (tmp_path / "hepdata").mkdir()
    (mine := tmp_path / "hepdata/submission.yaml").write_text("mine")
    done = cli("publish", results.folder, "--out", tmp_path)
    assert (done.status, mine.read_text()) == (2, "mine")
    assert "submission.yaml: bsmkit did not write this file" in done.err
    assert not [*tmp_path.glob("*.root"), *tmp_path.glob("*/*.json")]


def test_an_edited_submission_is_never_replaced(tmp_path):
    run = finished(
        tmp_path, {"extends": "monojet"}, events_needed={"a": ["x"], "b": "y", "events": 7}
    )
    path = bsmkit.publish(run).hepdata / "submission.yaml"
    path.write_text("comment: mine")
    with pytest.raises(bsmkit.BsmkitError, match="has been edited"):
        bsmkit.publish(run)
    assert path.read_text() == "comment: mine"


def test_a_monojet_study_publishes_its_aucs_and_a_patch_for_each_impostor(tmp_path):
    auc = {"a": ["susy"], "b": "alp", "method": "pooled", "events_per_sample": 20}
    bound = {"wimp": "susy", "impostor": "alp", "background": [False, True], "luminosity": 300}
    bound |= {"expected": [2.0, np.nan], "plus2": [np.inf, np.nan], "method": ["toys", None]}
    auc |= {"auc": 0.8, "auc_error": 0.01}
    run = finished(tmp_path, {"extends": "monojet"}, auc=auc, bounds=bound)
    events = Process(Weighted(np.arange(100.0), np.ones(100)))
    channels = {"selected": build_templates(events, Background({"susy": events}))}
    (run / "workspaces").mkdir()
    workspace = build_workspace("alp", channels, Systematics())
    (run / "workspaces/susy__alp.json").write_text(json.dumps(workspace))
    published = bsmkit.publish(run)
    assert complaints(published.hepdata) == []
    assert columns(published.hepdata / "auc.yaml")["auc"][0]["errors"][0]["symerror"] == 0.01
    assert values(columns(published.hepdata / "bounds.yaml")["Expected +2 s.d."]) == ["inf", "-"]
    assert {name: one.patches for name, one in published.likelihoods.items()} == {
        "susy": {"alp": "alp"}
    }


def test_a_parameterised_network_publishes_the_signals_that_its_rows_name(results, tmp_path):
    rows = {"classifier": "by_mass", "signal": ["t_at_1100"], "expected": 1.0}
    folder = finished(tmp_path, "dilepton", mass_limits=rows)
    (folder / "workspaces").mkdir()
    for signal in ("t_at_1100", "stray"):
        source = results.folder / "workspaces/ht__heavy.json"
        shutil.copy(source, folder / f"workspaces/by_mass__{signal}.json")
    assert list(stored_workspaces(bsmkit.load(folder))["by_mass"]) == ["t_at_1100"]


def test_a_table_study_publishes_its_metrics_and_no_likelihood(cli, tmp_path):
    preset = {"extends": "table", "table": "rows.csv", "label": "y"}
    run = finished(tmp_path, preset, metrics={"classifier": ["network"], "brier": 1e-5})
    hepdata = run / "publication/hepdata"
    assert cli("publish", run).out == f"HEPData submission: {hepdata}\n"
    assert complaints(hepdata) == []
    assert values(columns(hepdata / "metrics.yaml")["brier"]) == [1e-5]


def test_a_lost_workspace_is_named(results, cli, tmp_path):
    run = shutil.copytree(results.folder, tmp_path / "run")
    (run / "workspaces/ht__heavy.json").unlink()
    done = cli("publish", run)
    assert done.status == 2
    assert "ht__heavy.json: cannot be read" in done.err


def test_no_two_names_get_the_same_identifier():
    found = distinct(["t/t", "t_t", "T_T", "../", "name", "x" * 99, "x" * 99])
    assert found == ["t_t_3", "t_t", "T_T_2", "___", "name_2", "x" * 60, "x" * 60 + "_2"]


def test_a_name_runs_as_no_formula_in_a_runs_tables_and_loads_as_typed(tmp_path):
    names = ["=1+1", "'=1+1", "@x", "-1", "NA", None]
    run = finished(tmp_path, {"extends": "monojet"}, auc={"a": names, "=b": -1.5})
    lines = (run / "auc.csv").read_text().splitlines()
    assert lines[:5] == ["a,'=b", "'=1+1,-1.5", "''=1+1,-1.5", "'@x,-1.5", "-1,-1.5"]
    assert bsmkit.load(run).auc.equals(pd.DataFrame({"a": names, "=b": -1.5}))


def test_a_notebook_shows_the_limits_first_and_names_as_text(results, tmp_path):
    page = results._repr_html_()
    assert page.index("<details open><summary><code>limits") < page.index("cutflow")
    assert escape(ODD) in page
    assert ODD not in page
    publication = bsmkit.Publication(tmp_path / "<i>", {}, None)
    assert "&lt;i&gt;" in publication._repr_html_()
