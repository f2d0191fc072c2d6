"""The limit matrix: the physics rules, the rows on request, and what a rerun does."""

import json
import shutil

import numpy as np
import onnxruntime
import pandas as pd
import pyhf
import pytest
from scipy.special import logit

import bsmkit
from bsmkit.analysis import workspaces
from bsmkit.analysis.search import learning
from bsmkit.stats import load_model, upper_limit
from bsmkit.support.errors import InputError

pytestmark = pytest.mark.usefixtures("no_report")
ONLY_HEAVY = {"light": None, "middle": None}


def run(config, out, **options):
    return bsmkit.run(config, out, **{"workers": 1} | options)


def expected(results):
    return results.limits.set_index(["classifier", "signal"])["expected"]


def selected(results):
    return results.cutflow.groupby("sample")["yield"].last()


@pytest.fixture(scope="module")
def first_run(config, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bsmkit.analysis.search.study.report", lambda *arguments: None)
        return run(config(), tmp_path_factory.mktemp("first"))


@pytest.fixture
def again(first_run, tmp_path):
    """A copy of the first run's folder."""
    return shutil.copytree(first_run.folder, tmp_path / "again")


def test_there_is_a_limit_for_each_classifier_and_signal(first_run):
    table, signals = first_run.limits, ["light", "middle", "heavy"]
    assert list(table.columns[:9]) == [
        *("classifier", "signal", "expected", "minus2", "minus1", "plus1", "plus2"),
        *("observed", "method"),
    ]
    rows = [*signals, "combined", "ht"]
    assert list(expected(first_run).index) == [(row, signal) for row in rows for signal in signals]
    band = table[["minus2", "minus1", "expected", "plus1", "plus2"]].to_numpy()
    assert (np.diff(band) > 0).all()
    assert table["observed"].isna().all()


def test_pyhf_confirms_a_limit_from_its_workspace(first_run):
    spec = pyhf.Workspace(json.loads((first_run.folder / "workspaces/ht__light.json").read_text()))
    model, mu = spec.model(), expected(first_run)["ht", "light"]
    cls = pyhf.infer.hypotest(mu, spec.data(model), model, return_expected=True)[1]
    assert cls == pytest.approx(0.05, abs=0.001)


def test_templates_are_the_saved_models_scores_of_every_event(first_run):
    bins = first_run.bins.query("classifier == 'light' and signal == 'heavy'")
    events = pd.concat([first_run.events(name) for name in ("top", "z")])
    edges = np.append(bins["low"], np.inf)
    logits = logit(first_run.model("light").score(events))
    assert list(np.histogram(logits, edges)[0]) == list(bins["simulated_events"])
    sums, squares = (np.histogram(logits, edges, weights=events["weight"] ** n)[0] for n in (1, 2))
    assert list(bins["raw_background_yield"]) == pytest.approx(sums)
    assert list(bins["raw_background_error"]) == pytest.approx(np.sqrt(squares))
    assert bins["background_yield"].sum() == pytest.approx(sums.sum())


def test_the_papers_test_half_is_scaled_back_to_the_full_yield(config, tmp_path):
    paper = {"recipe": "paper", "folds": 1, "epochs": 30}
    results = run(config(ONLY_HEAVY, paper), tmp_path)
    sums = results.bins.groupby("classifier").sum(numeric_only=True)
    assert list(sums.index) == ["heavy", "ht"]
    assert list(sums["signal_yield"]) == pytest.approx([selected(results)["heavy"]] * 2)
    assert list(sums["background_yield"]) == pytest.approx(
        [selected(results)[["top", "z"]].sum()] * 2
    )
    share = sums["simulated_events"]["heavy"] / sums["simulated_events"]["ht"]
    assert share == pytest.approx(0.5, abs=0.03)


def test_a_group_without_a_test_event_keeps_its_yield(config, write_delphes, tmp_path):
    rare = {"files": [str(write_delphes(tmp_path / "z.root", 4, seed=2))]}
    results = run(
        config(ONLY_HEAVY | {"z": rare}, {"test": 0.05}), tmp_path / "out", pair="heavy:heavy"
    )
    spec = json.loads((results.folder / "workspaces/heavy__heavy.json").read_text())
    assert not any(spec["channels"][0]["samples"][2]["data"])
    assert selected(results)["z"] > 0
    assert results.bins["background_yield"].sum() == pytest.approx(
        selected(results)[["top", "z"]].sum()
    )


def test_order_place_chunks_and_workers_change_no_limit(config, files, first_run, tmp_path):
    moved = shutil.copytree(files, tmp_path / "else where")
    (moved / "top_a.root").rename(moved / "top_c.root")
    other = config(chunk_size=700)
    other["samples"] = {
        name: sample | {"files": [str(moved / f"{name}*.root")]}
        for name, sample in reversed(other["samples"].items())
    }
    results = run(other, tmp_path / "out", workers=2)
    assert expected(results).to_dict() == pytest.approx(expected(first_run).to_dict(), rel=1e-9)


def test_one_pair_alone_gives_its_cell_of_the_matrix(config, first_run, tmp_path):
    results = run(config(), tmp_path, pair="light:heavy")
    assert expected(results).to_dict() == {
        ("light", "heavy"): expected(first_run)["light", "heavy"]
    }
    assert [path.name for path in (tmp_path / "models").iterdir()] == ["light"]


def test_a_rerun_trains_and_fits_nothing(config, first_run, again, monkeypatch):
    monkeypatch.delattr(learning, "learn")
    monkeypatch.delattr(workspaces, "upper_limit")
    pd.testing.assert_frame_equal(run(config(), again).limits, first_run.limits)


def test_a_cross_section_times_k_divides_its_limits_by_k_and_trains_nothing(
    config, first_run, again, monkeypatch
):
    monkeypatch.delattr(learning, "learn")
    ratios = expected(run(config({"heavy": {"k_factor": 4}}), again)) / expected(first_run)
    assert list(ratios) == pytest.approx([1, 1, 0.25] * 5, rel=1e-4)


@pytest.mark.parametrize("change", [{"seed": 2}, {"classifier": {"learning_rate": 0.001}}])
def test_a_changed_setting_trains_anew(change, config, first_run, again):
    results = run(config(**change), again, pair="light:light", overwrite=True)
    assert results.model("light").version != first_run.model("light").version


def test_a_changed_file_trains_only_the_networks_that_learn_from_it(
    config, first_run, again, write_delphes, tmp_path
):
    other = write_delphes(tmp_path / "heavy.root", 1500, seed=99, hardness=3)
    results = run(config({"heavy": {"files": [str(other)]}}), again)
    names = ["light", "middle", "heavy", "combined"]
    kept = [n for n in names if results.model(n).version == first_run.model(n).version]
    assert kept == ["light", "middle"]
    assert expected(results)["light", "heavy"] != expected(first_run)["light", "heavy"]


def test_rows_on_request_are_as_good_as_the_network(config, first_run, again):
    extra = {"baselines": ["logistic", "trees"], "leave_one_out": True}
    results = run(config({"middle": {"train": False}}, extra), again)
    auc = results.limits.query("signal == 'heavy'").set_index("classifier")["auc"]
    assert list(auc.index) == [
        *("light", "heavy", "combined", "without_light", "without_heavy"),
        *("logistic_light", "logistic_heavy", "trees_light", "trees_heavy", "ht"),
    ]
    assert list(auc.drop("ht")) == pytest.approx([auc["heavy"]] * 9, abs=0.02)
    assert auc["heavy"] > auc["ht"]
    assert auc["without_heavy"] == auc["light"]
    assert not (again / "models/trees_heavy").exists()


def test_the_combined_network_is_as_good_as_each_signals_own(first_run):
    auc = first_run.limits.set_index(["classifier", "signal"])["auc"]
    for signal, combined in auc["combined"].items():
        assert combined == pytest.approx(auc[signal, signal], abs=0.015)


def test_a_signal_drawn_from_the_background_has_the_limit_of_a_single_bin(config, files, tmp_path):
    results = run(config(ONLY_HEAVY | {"heavy": {"files": [str(files / "data.root")]}}), tmp_path)
    final = results.cutflow.groupby("sample").last()
    background, error = (
        final.loc[["top", "z"], "yield"].sum(),
        final.loc[["top", "z"], "yield_error"],
    )
    single = 1.96 * np.sqrt(background + (error**2).sum()) / final.loc["heavy", "yield"]
    assert expected(results)["heavy", "heavy"] == pytest.approx(single, rel=0.06)
    assert results.limits["auc"][0] == pytest.approx(0.5, abs=0.025)


def test_a_signal_without_selected_events_has_no_limit_and_stops_nothing(
    config, write_delphes, tmp_path
):
    soft = write_delphes(tmp_path / "soft.root", 50, hardness=0.01)
    results = run(config({"middle": None, "light": {"files": [str(soft)]}}), tmp_path / "out")
    assert expected(results).isna().groupby("signal").mean().to_dict() == {"heavy": 0, "light": 1}
    assert "No event of light is selected." in results.notes
    assert any(note.startswith("light was not trained") for note in results.notes)


def test_an_interpolated_mass_agrees_with_the_point_that_was_left_out(config, first_run, again):
    curve = run(config({"middle": None}), again).mass_limits
    point = curve.query("classifier == 'parameterised_t' and mass == 1200").iloc[0]
    assert point["interpolated"] and point["signal"] == "t_at_1200"
    assert point["cross_section_fb"] == pytest.approx(4)
    spec = json.loads((again / "workspaces/parameterised_t__t_at_1200.json").read_text())
    events = sum(spec["channels"][0]["samples"][0]["data"])
    yields = selected(first_run)
    assert events == pytest.approx(4 * (yields["light"] / 8 + yields["heavy"] / 2) / 2)
    assert events == pytest.approx(yields["middle"], rel=0.05)
    # Both limits rest on a last bin of ten simulated events, so on a background known to 30%.
    assert point["expected"] == pytest.approx(expected(first_run)["middle", "middle"], rel=0.3)


def test_a_signal_that_no_luminosity_excludes_is_explained(config, no_report, tmp_path):
    faint = {"train": False, "cross_section": "1e-5 fb"}
    settings = config({"light": None, "middle": None, "heavy": faint})
    results = run(settings, tmp_path)
    assert list(results.luminosity_needed["luminosity"]) == [np.inf]
    assert any(note.startswith("ht:heavy: the luminosity needed is ∞") for note in results.notes)


def test_the_luminosity_needed_brings_the_limit_to_one(config, first_run, again):
    needed = first_run.luminosity_needed.set_index("signal")["luminosity"]["heavy"]
    results = run(config(luminosity=f"{needed} /fb"), again, pair="heavy:heavy", overwrite=True)
    assert expected(results)["heavy", "heavy"] == pytest.approx(1, rel=0.03)


def test_toys_give_the_same_limit_from_the_workspace(config, again):
    results = run(
        config(luminosity="0.2 /fb", statistics={}), again, pair="heavy:heavy", overwrite=True
    )
    limit = upper_limit(*load_model(again / "workspaces/heavy__heavy.json"))
    assert limit.method == results.limits["method"][0] == "toys"
    assert limit.expected.median == pytest.approx(results.limits["expected"][0], rel=1e-6)


@pytest.mark.parametrize(
    ("pair", "cure"),
    [("light", "write TRAIN:TEST"), ("lihgt:heavy", '"light"?'), ("light:top", "is no signal")],
)
def test_a_wrong_pair_is_refused_before_any_work(pair, cure, config, tmp_path):
    with pytest.raises(bsmkit.BsmkitError, match=cure):
        run(config(), tmp_path / "out", pair=pair)
    assert not (tmp_path / "out").exists()


def test_the_folder_of_a_failed_run_is_not_taken_for_a_finished_one(config, again):
    with pytest.raises(bsmkit.BsmkitError, match="no simulated background"):
        run(config(cuts={"ht": "ht > 1e9"}), again)
    with pytest.raises(bsmkit.BsmkitError, match="did not finish"):
        bsmkit.load(again)


def test_a_delphes_file_and_its_event_table_get_the_studys_scores(first_run, files, tmp_path):
    model, events = first_run.folder / "models/light", first_run.events("heavy")
    scores = first_run.model("light").score(events)
    assert bsmkit.predict(model, files / "heavy.root", tmp_path / "all.parquet") == 1500
    bsmkit.predict(model, first_run.folder / "events/heavy.parquet", tmp_path / "table.parquet")
    of_file, of_table = (pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("all", "table"))
    for found in (of_file[of_file["selected"]], of_table):
        assert list(found["event"]) == list(events["event"])
        assert list(found["score"]) == pytest.approx(scores, abs=1e-6)


def test_a_parameterised_network_is_exported_with_its_mass_as_the_last_column(first_run, tmp_path):
    model = first_run.model("parameterised_t")
    events = first_run.events("top")[[feature.name for feature in model.features]]
    bsmkit.export(model, tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    (scores,) = session.run(None, {"features": events.assign(mass=1100).to_numpy("f")})
    assert scores == pytest.approx(model.score(events, {"mass": 1100}), abs=1e-5)


def test_limits_have_a_column_for_each_signal_parameter(first_run):
    masses = first_run.limits.groupby("signal")["mass"].unique().map(list).to_dict()
    assert masses == {"light": [1000], "middle": [1200], "heavy": [1400]}


def test_model_scores_no_skim_of_blind_data(config, files, first_run, tmp_path):
    study = config() | {"samples": {"run": {"files": str(files / "data.root"), "kind": "data"}}}
    (skim,) = bsmkit.skim(study, tmp_path, workers=1).samples["run"].files
    with pytest.raises(InputError, match="skim of blind data"):
        bsmkit.predict(first_run.model("heavy"), skim, tmp_path / "scores.csv")
