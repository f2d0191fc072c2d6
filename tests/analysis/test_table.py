"""Training on a table, and using the model."""

import json
import shutil
import subprocess
import sys

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from ruamel.yaml import YAML
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

import bsmkit
from bsmkit.analysis.run import table_config
from bsmkit.analysis.table import binary, study
from bsmkit.analysis.table.data import read_table
from bsmkit.analysis.table.leakage import determines_label
from bsmkit.classifiers.evaluation import Scored
from bsmkit.classifiers.formulas import Formulas
from bsmkit.support.tables import BATCH_ROWS

BEST_AUC = norm.cdf(1.5 / np.sqrt(2))
NO_BASELINE = Scored(np.array([0.2, 0.8]), np.array([0, 1]), np.ones(2))
QUICK = {"folds": 2, "epochs": 5, "layers": [16]}


def events(size, seed=0):
    """Sorted by class, with a third signal, and 1.5σ between the classes in log x."""
    rng = np.random.default_rng(seed)
    label = (np.arange(size) < size / 3).astype(int)
    noise = np.where(rng.random(size) < 0.2, np.nan, rng.normal(size=size))
    columns = {"x": 1e4 * np.exp(rng.normal(1.5 * label)), "a b": noise, "constant": 7.0}
    return pd.DataFrame(columns | {"y": label})


def data_of(frame, tmp_path, index=False, preset=None, **settings):
    frame.to_csv(tmp_path / "t.csv", index=index)
    return read_table(table_config(tmp_path / "t.csv", "y", preset, None, **settings))


def by_onnx(model, values, tmp_path):
    bsmkit.export(model, tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    return session.run(["score"], {"features": np.asarray(values, np.float32)})[0]


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(study, "report", lambda *arguments: None)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    events(12_000).to_csv(folder / "t.csv")
    return bsmkit.train(folder / "t.csv", "y", folder / "model", classifier=QUICK, workers=1)


def test_the_network_and_the_trees_reach_the_best_auc_within_their_intervals(trained):
    metrics = trained.metrics.set_index("classifier")
    assert list(metrics.index) == ["network", "logistic", "trees"]
    assert metrics.loc["network", "auc_low"] < BEST_AUC < metrics.loc["network", "auc_high"]
    assert metrics.loc["trees", "auc"] == pytest.approx(BEST_AUC, abs=0.03)
    assert trained.importance["feature"][0] == "x"
    assert trained.importance.set_index("feature")["loss_increase"]["constant"] == 0


def test_scores_are_the_probability_of_signal(trained):
    z = np.array([0.0, 0.75, 1.5])
    exact = 1 / (1 + 2 * np.exp(1.125 - 1.5 * z))
    scores = trained.model().score({"x": 1e4 * np.exp(z), "a b": 0 * z, "constant": 0 * z})
    assert scores == pytest.approx(exact, abs=0.06)


def test_working_points_hold_on_the_test_part(trained):
    for point in trained.working_points.to_dict("records"):
        assert point[point["wanted"]] == pytest.approx(point["target"], abs=0.05)


def test_the_report_has_its_figures_and_tells_of_the_index(trained):
    page = (trained.folder / "report.html").read_text(encoding="utf-8")
    assert page.count("data:image/png") == 5
    assert "unnamed_0&#34; is no feature" in page
    assert "true / predicted" in page


def test_the_test_parts_labels_change_neither_the_model_nor_a_threshold(
    trained, tmp_path, no_figures
):
    frame = events(12_000)
    test = data_of(frame, tmp_path).test.rows
    frame.loc[test, "y"] = 1 - frame.loc[test, "y"]
    frame.to_csv(tmp_path / "t.csv")
    flipped = bsmkit.train(tmp_path / "t.csv", "y", tmp_path / "m", classifier=QUICK)
    assert flipped.model().version == trained.model().version
    assert list(flipped.working_points["threshold"]) == list(trained.working_points["threshold"])
    assert flipped.metrics["auc"][0] == pytest.approx(1 - trained.metrics["auc"][0])


def test_equal_rows_are_never_split_between_training_and_test(tmp_path):
    data = data_of(pd.concat([events(500)] * 2), tmp_path)
    assert not set(data.test.rows % 500) & set(data.learning.rows % 500)


@pytest.mark.parametrize(
    ("name", "index"),
    [
        ("n", np.arange(3000)),
        ("n", np.arange(3000) % 1000 * 3 + 5),
        ("n", np.random.default_rng(0).permutation(3000) + 10**9),
        ("Event_Number", np.random.default_rng(0).integers(2000, size=3000)),
    ],
)
def test_a_column_that_numbers_the_rows_is_no_feature(name, index, tmp_path):
    counts = {"n_jets": np.arange(3000) % 7, "lepton_id": np.where(np.arange(3000) % 3, 11, 13)}
    data = data_of(events(3000).assign(**{name: index}, **counts), tmp_path)
    assert data.input_names == ["x", "a b", "constant", "n_jets", "lepton_id"]


def test_weight_identifier_kept_and_dropped_columns_play_their_parts(tmp_path):
    frame = events(600).assign(weight=np.linspace(1, 2, 600), name="text", x2=1.5)
    data = data_of(frame, tmp_path, id="name", drop=["const*", "1"])
    assert data.input_names == ["x", "x2"]
    assert data.test.weights == pytest.approx(frame["weight"][data.test.rows].to_numpy())
    kept = data_of(frame, tmp_path, keep=["x*"], drop="x2")
    assert (kept.input_names, kept.columns.weight) == (["x"], "weight")
    assert "mcWeight" not in data_of(events(600).assign(mcWeight=0.5), tmp_path).input_names
    added = data_of(events(600).assign(jet_weight=0.5), tmp_path, also="4")
    assert added.input_names == ["x", "a b", "constant", "jet_weight"]


def test_rows_that_are_equal_by_chance_are_split_as_separate_events(tmp_path):
    frame = events(6000)[["y"]]
    frame["n"] = np.random.default_rng(0).poisson(2 + 3 * frame["y"])
    test = data_of(frame, tmp_path).test
    assert (len(test) / 6000, test.labels.mean()) == pytest.approx((0.15, 1 / 3), rel=0.12)


def predict_frame(model, frame, tmp_path):
    frame.to_csv(tmp_path / "n.csv", index=False)
    bsmkit.predict(model, tmp_path / "n.csv", tmp_path / "s.parquet")
    return pd.read_parquet(tmp_path / "s.parquet")


@pytest.fixture
def model_without_record(trained, tmp_path):
    """A copy of the model in the format that has no training record."""
    directory = tmp_path / "model"
    directory.mkdir()
    for name in ("model.json", "kept_rows.npz"):
        shutil.copy(trained.folder / name, directory)
    with np.load(trained.folder / "weights.npz") as arrays:
        np.savez(directory / "weights.npz", **{k: arrays[k] for k in arrays if k[0].isdigit()})
    return directory


def test_empty_row_gets_empty_score(trained, tmp_path):
    frame = pd.DataFrame([[1, 2, 3], [np.nan] * 3, [4, np.nan, 6]], columns=events(1).columns[:3])
    expected = [False, True, False]
    assert predict_frame(trained.folder, frame, tmp_path)["score"].isna().tolist() == expected
    assert np.isnan(trained.model().score(frame)).tolist() == expected
    assert np.isnan(by_onnx(trained.folder, frame, tmp_path)).tolist() == expected


@pytest.mark.parametrize("column", ["x", "a b"])
def test_empty_feature_column_is_rejected(column, trained, tmp_path):
    frame = events(50).assign(**{column: np.nan})
    with pytest.raises(bsmkit.BsmkitError, match=f'n.csv, column "{column}": is empty'):
        predict_frame(trained.folder, frame, tmp_path)
    with pytest.raises(bsmkit.BsmkitError, match=f'column "{column}": is empty'):
        trained.model().score(frame)
    assert not (tmp_path / "s.parquet").exists()


def test_single_row_may_lack_feature_that_was_often_missing(trained):
    assert np.isfinite(trained.model().score({"x": [1e4], "a b": [np.nan], "constant": [7]})).all()


def test_predict_marks_exactly_the_training_rows(trained, model_without_record, tmp_path, caplog):
    expected = np.isin(np.arange(12_100), data_of(events(12_000), tmp_path).learning.rows)
    frame = pd.concat([events(12_000), events(100, seed=5)])
    for model in (trained.folder, model_without_record):
        assert predict_frame(model, frame, tmp_path)["in_training"].tolist() == expected.tolist()
    assert trained.model().in_training(frame).tolist() == expected.tolist()
    trained.model().score(frame)
    assert f"{expected.sum()} of 12100 rows" in caplog.text


def test_model_without_record_keeps_scores_and_leaves_mark_empty(
    trained, model_without_record, tmp_path
):
    (model_without_record / "kept_rows.npz").unlink()
    old, new = (
        predict_frame(model, events(50), tmp_path)
        for model in (model_without_record, trained.folder)
    )
    assert old[["model_version", "score"]].equals(new[["model_version", "score"]])
    assert old["in_training"].isna().all()


def test_column_names_match_in_any_letter_case(trained, tmp_path):
    frame = events(50).assign(event=np.arange(50) + 7)
    upper = frame.rename(columns=str.upper)
    expected = predict_frame(trained.folder, frame, tmp_path)
    assert predict_frame(trained.folder, upper, tmp_path).equals(expected)
    assert trained.model().score(upper) == pytest.approx(expected["score"].to_numpy(), abs=1e-6)


def test_predict_rejects_drop_without_by_position(trained, tmp_path):
    with pytest.raises(bsmkit.BsmkitError, match="--drop applies only with --by-position"):
        bsmkit.predict(trained.folder, tmp_path / "n.csv", tmp_path / "s.csv", drop=["y"])


LEAKS = {
    "constant_per_class": lambda y, rng: np.where(y, 0.01, 2.5),
    "interleaved_weights": lambda y, rng: 0.1 * (2 * rng.integers(5, size=len(y)) + y),
    "process_id": lambda y, rng: 2 * rng.integers(3, size=len(y)) + y,
    "smeared_weights": lambda y, rng: (
        3.0 ** (2 * rng.integers(3, size=len(y)) + y) * rng.uniform(1, 2, len(y))
    ),
    "row_counter": lambda y, rng: np.arange(len(y)) / 2,
    "missing_pattern": lambda y, rng: np.where(y, np.nan, rng.normal(size=len(y))),
}


@pytest.mark.parametrize("leak", LEAKS)
def test_column_that_determines_label_is_rejected(leak, tmp_path):
    frame = events(600)
    frame["wgt"] = LEAKS[leak](frame["y"], np.random.default_rng(0))
    with pytest.raises(bsmkit.BsmkitError, match='column "wgt" alone determines the label "y"'):
        data_of(frame, tmp_path)


@pytest.mark.parametrize(
    ("option", "is_feature"), [("drop", False), ("weight", False), ("also", True), ("keep", True)]
)
def test_declared_column_may_determine_label(option, is_feature, tmp_path):
    frame = events(600).assign(wgt=lambda frame: 2.5 - frame["y"])
    assert ("wgt" in data_of(frame, tmp_path, **{option: "wgt"}).input_names) == is_feature


@pytest.mark.parametrize(("class_size", "separation"), [(20, 6), (60, 2.5), (5000, 4.5)])
def test_strong_feature_is_not_leakage(class_size, separation):
    labels, rng = np.repeat([0, 1], class_size), np.random.default_rng(0)
    assert not any(determines_label(rng.normal(separation * labels), labels) for _ in range(20))


def test_repeated_rows_are_not_leakage(tmp_path):
    assert "x" in data_of(pd.concat([events(300)] * 12), tmp_path).input_names


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"weight": "y"}, "--label and --weight"),
        ({"also": "x", "drop": "x"}, "--also cannot make it a feature"),
        ({"classifier": {"weight_power": 2}}, "has no weight column"),
        ({"classifier": {"inputs": "physical"}}, "always plain inputs"),
        ({"classifier": {"patience": 3}}, "classifier.patience: has no effect"),
        ({"objects": {"p": "x * 2"}}, "objects: have no effect"),
    ],
)
def test_ineffective_table_setting_is_rejected(settings, message, tmp_path):
    with pytest.raises(bsmkit.BsmkitError, match=message):
        data_of(events(60), tmp_path, **settings)


@pytest.mark.parametrize(
    ("labels", "signal"),
    [(("-1", "1.00E+00"), None), (("b", "s"), None), ((False, True), None), (("tt", "zh"), "zh")],
)
def test_the_signal_is_found_however_the_labels_are_written(labels, signal, tmp_path):
    frame = events(600)
    data = data_of(frame.assign(y=np.array(labels)[frame["y"]]), tmp_path, signal=signal)
    assert list(data.test.process) == list(frame["y"][data.test.rows])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.assign(y=f["y"].mask(f.index == 41)), 'row 42 .*"y": the label is missing'),
        (lambda f: f.assign(y=f["y"].mask(f.index == 450, 2)), 'row 451 .*"y": 2 is a third'),
        (lambda f: f.assign(y=1), 'column "y": every row .* single class'),
        (lambda f: f.assign(y=f["y"].map({0: "u", 1: "v"})), "--signal"),
        (lambda f: f.assign(weight=f["a b"]), '"weight": the weight is missing'),
        (lambda f: f.assign(process="ttbar"), 'row 1 .*"process": "ttbar"'),
        (lambda f: f.rename(columns={"y": "yy"}), 'Did you mean "yy"'),
        (lambda f: f[195:205], "too few"),
        (lambda f: f[:0], "no rows"),
    ],
)
def test_a_table_that_cannot_be_learned_is_refused_with_the_place(change, message, tmp_path):
    with pytest.raises(bsmkit.BsmkitError, match=message):
        data_of(change(events(600)), tmp_path)


@pytest.mark.parametrize("extension", ["csv", "tsv", "parquet"])
def test_predict_scores_every_row_in_order_whatever_the_order_of_columns(
    extension, trained, cli, tmp_path
):
    frame = events(BATCH_ROWS + 100, seed=1)
    frame.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    out = tmp_path / f"scores.{extension}"
    assert cli("predict", trained.folder, tmp_path / "new.csv", "--out", out).status == 0
    separator = {"csv": ",", "tsv": "\t"}.get(extension)
    scores = pd.read_csv(out, sep=separator) if separator else pd.read_parquet(out)
    assert list(scores.columns) == ["event", "model_version", "score", "in_training"]
    assert list(scores["event"]) == list(frame.index)
    assert list(scores["score"][:900]) == pytest.approx(
        trained.model().score(frame[:900]), abs=1e-5
    )
    assert roc_auc_score(frame["y"], scores["score"]) == pytest.approx(BEST_AUC, abs=0.01)


def test_predict_refuses_a_missing_column_by_name_or_goes_by_position(trained, cli, tmp_path):
    frame, out = events(20), tmp_path / "s.csv"
    frame.set_axis(["p", "q", "constant", "z"], axis=1).assign(tag="007").to_csv(
        tmp_path / "n.csv", index=False
    )
    given = "predict", trained.folder, tmp_path / "n.csv", "--out", out
    refused = cli(*given)
    assert (refused.status, out.exists()) == (2, False)
    assert "lacks the model's x, a b" in refused.err
    assert "5 columns for the model's 3" in cli(*given, "--by-position").err
    cli(*given, "--by-position", "--drop", "z", "--id", "tag")
    scores = pd.read_csv(out, dtype={"event": str})
    assert list(scores["score"]) == pytest.approx(trained.model().score(frame), abs=1e-6)
    assert set(scores["event"]) == {"007"}


def test_a_broken_last_row_leaves_the_earlier_scores_as_they_were(trained, cli, tmp_path):
    (tmp_path / "n.csv").write_text(events(50).to_csv(index=False) + "1,2\n")
    (out := tmp_path / "s.csv").write_text("event,model_version,score\n0,a,0.5\n")
    assert "line 52" in cli("predict", trained.folder, tmp_path / "n.csv", "--out", out).err
    assert out.read_text().endswith("0,a,0.5\n")


def test_another_process_and_onnxruntime_give_the_same_scores(trained, tmp_path):
    frame = events(300, seed=2)
    frame.to_parquet(tmp_path / "n.parquet")
    code = "import sys, bsmkit; bsmkit.predict(*sys.argv[1:])"
    paths = trained.folder, tmp_path / "n.parquet", tmp_path / "s.parquet"
    subprocess.run([sys.executable, "-c", code, *paths], check=True)
    scores = trained.model().score(frame)
    assert list(pd.read_parquet(paths[2])["score"]) == pytest.approx(scores, abs=1e-7)
    assert by_onnx(trained.folder, frame.iloc[:, :3], tmp_path) == pytest.approx(scores, abs=1e-5)
    schema = json.loads((tmp_path / "m.schema.json").read_text())
    assert schema["columns"] == ["x", "a b", "constant"]


def test_tuning_a_table_drops_noise_and_its_block_trains(cli, tmp_path, no_figures):
    events(3000).to_csv(tmp_path / "t.csv", index=False)
    given = tmp_path / "t.csv", "--label", "y", "--out"
    block = YAML(typ="safe").load(
        cli("tune", *given, tmp_path, "--recipe", "paper", "--trials", 4).out
    )
    trials = pd.read_csv(tmp_path / "tuning/trials.csv")
    assert (trials["layers"][0], trials["inputs"][0]) == ("[3]", 3)
    assert trials["inputs"].nunique() > 1 and trials["layers"].nunique() > 1
    assert "x" in block["inputs"]
    assert (
        cli("train", *given, tmp_path / "m", "--preset", tmp_path / "tuning/best.yaml").status == 0
    )
    model = bsmkit.load(tmp_path / "m").model()
    assert [feature.name for feature in model.features] == block["inputs"]
    assert (model.recipe.layers, model.recipe.optimizer) == (block["classifier"]["layers"], "lbfgs")


def test_the_higgs_presets_inputs_do_not_change_when_an_event_is_turned():
    config = table_config("t.csv", "y", "higgs", None)
    formulas = Formulas(config.columns, config.objects, config.features)
    frame = pd.DataFrame(
        np.random.default_rng(0).uniform(0.2, 1.7, (50, 28)), columns=config.columns
    )
    turned = frame.copy()
    turned[frame.filter(like="_eta").columns] *= -1
    turned[frame.filter(like="_phi").columns] = (2.9 - frame.filter(like="_phi")) % 3.486 - 1.743
    one, other = (formulas.inputs(table.to_numpy("f")) for table in (frame, turned))
    assert one == pytest.approx(other, rel=1e-3, abs=1e-3)
    assert np.all(one.std(axis=0)[np.array(list(config.features)) != "n_btags"] > 0)


def test_the_higgs_presets_jets_give_the_tables_own_mass_of_the_b_quarks(shared):
    data = read_table(table_config(shared / "higgs/no_header_500.tsv", 0, "higgs", None))
    inputs = pd.DataFrame(data.inputs, columns=data.input_names)
    assert (inputs["bb_mismatch"][inputs["n_btags"] == 2] < 0.016).mean() > 0.97


@pytest.mark.parametrize("formula", ["p", "p * 2", "x.mass", "p + x", "where(x, p, 1)", "count(x)"])
def test_a_formula_that_mixes_up_numbers_and_momenta_is_refused(formula):
    named = {"columns": ["x"], "objects": {"p": "momentum(x, 0, x)"}, "features": {"f": formula}}
    with pytest.raises(bsmkit.BsmkitError, match=r"features\.f: "):
        table_config("t.csv", "y", None, None, **named)


def test_correlated_columns_gain_their_ratio_or_difference(tmp_path):
    frame, noise = events(2000), np.random.default_rng(1).normal(0, 0.1, 2000)
    frame = frame.assign(scaled=frame["x"] * np.exp(noise), mirrored=noise - 3 * frame["a b"])
    data = data_of(frame, tmp_path).contrasted(24)
    ratio, difference = sorted(data.inputs[:, 5:].T, key=np.nanmean, reverse=True)
    assert np.log(ratio) == pytest.approx(-noise, abs=1e-5)
    assert np.nanstd(difference) == pytest.approx(0.1 / 3, rel=0.1)


def test_the_benchmarks_file_runs_as_a_study_and_its_model_takes_the_files_own_columns(
    shared, tmp_path, no_figures
):
    table = shared / "higgs/benchmark_10012.csv"
    config = {"extends": "higgs", "table": str(table), "label": "Event", "classifier": QUICK}
    results = bsmkit.run(config, tmp_path / "run")
    assert results.notes == [
        'benchmark_10012.csv has "jet_2_pT" twice. The later one is "jet_2_pT_13".'
    ]
    assert results.metrics["auc"][0] > 0.75
    model = tmp_path / "run/models/network"
    assert bsmkit.predict(model, table, tmp_path / "s.csv") == 10_012
    values = np.loadtxt(table, delimiter=";", skiprows=1)[:, :28]
    assert by_onnx(model, values, tmp_path) == pytest.approx(
        pd.read_csv(tmp_path / "s.csv")["score"].to_numpy(), abs=1e-5
    )


def test_a_tuned_block_keeps_its_preset(shared, tmp_path):
    table = shared / "higgs/no_header_500.tsv"
    tuned = bsmkit.tune(table_config(table, 0, "higgs", "paper"), tmp_path, trials=1)
    again = table_config(table, 0, str(tmp_path / "tuning/best.yaml"), None)
    assert read_table(again).input_names == tuned.config["inputs"]
    assert "n_btags" in again.inputs


def test_a_file_without_a_header_keeps_its_first_row(shared):
    data = read_table(table_config(shared / "higgs/no_header_500.tsv", 0, "higgs", None))
    assert len(data.inputs) == 500
    assert data.inputs[0, 0] == pytest.approx(0.644)


def test_the_papers_recipe_lands_in_the_benchmarks_interval(
    shared, tmp_path, no_figures, monkeypatch
):
    table = shared / "higgs/benchmark_10012.csv"
    monkeypatch.setattr(binary, "_baseline", lambda kind, data, seed: NO_BASELINE)
    runs = [
        bsmkit.train(table, "Event", tmp_path, recipe="paper", seed=seed) for seed in range(1, 6)
    ]
    assert 0.709 < np.mean([results.metrics["auc"][0] for results in runs]) < 0.745
    assert [array.shape for array in runs[-1].model().folds[0].trainable] == [
        (28, 3),
        (3,),
        (3, 1),
        (1,),
    ]
