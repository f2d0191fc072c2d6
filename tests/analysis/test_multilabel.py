"""Several labels at once, and updating a model."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn import metrics as reference

import bsmkit
from bsmkit.analysis.run import table_config
from bsmkit.analysis.table import study
from bsmkit.analysis.table.data import read_table
from bsmkit.analysis.table.update import Earlier, load_earlier
from bsmkit.classifiers.multilabel import Answers, custom_score
from bsmkit.classifiers.spaces import multilabel_papers_space, settings_at
from bsmkit.configs import load_study
from bsmkit.constraints import MODELS, draw

LABELS = ["inside", "above"]
QUICK = {"folds": 1, "epochs": 15, "layers": [24, 24], "embedding": 0}


def points(size, seed=0, left=-2.0):
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(left, left + 4, size), rng.uniform(-2, 2, size)
    above = np.where(x > 2, y < 0, y > 0.5 * x)
    return pd.DataFrame(
        {
            "x": x,
            "y": y,
            "inside": 1 * (np.hypot(x, y) < 1.2),
            "above": np.where(above, "yes", "no"),
        }
    )


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("multilabel")
    points(6000).to_csv(folder / "t.csv", index=False)
    return bsmkit.train(folder / "t.csv", LABELS, folder / "model", classifier=QUICK, workers=1)


def test_the_metrics_are_scikit_learns():
    rng = np.random.default_rng(0)
    true, weights = rng.integers(2, size=(500, 3)), rng.uniform(0.5, 2, 500)
    predicted = true ^ (rng.random((500, 3)) < 0.2)
    answers, given = Answers(predicted, true, weights), {"sample_weight": weights}
    assert answers.summary() == pytest.approx(
        {
            "subset_accuracy": reference.accuracy_score(true, predicted, **given),
            "hamming_loss": reference.hamming_loss(true, predicted, **given),
            "mcc": reference.matthews_corrcoef(
                true.ravel(), predicted.ravel(), sample_weight=weights.repeat(3)
            ),
            "macro_f1": reference.f1_score(true, predicted, average="macro", **given),
        }
    )
    matrices = reference.multilabel_confusion_matrix(true, predicted, **given)
    assert answers.by_label().iloc[:, -4:].to_numpy() == pytest.approx(matrices.reshape(3, 4))
    joint = reference.precision_recall_fscore_support(
        true @ [4, 2, 1], predicted @ [4, 2, 1], **given
    )
    assert pytest.approx(np.array(joint)) == answers.powerset()[0].iloc[:, 1:].to_numpy().T
    assert custom_score({"subset_accuracy": 0.9, "loss": 0.25, "mcc": 0.5}) == pytest.approx(0.83)


def test_the_report_has_the_network_beside_the_forest_and_the_histories(trained):
    accuracy = trained.metrics.set_index("classifier")["subset_accuracy"]
    assert accuracy["network"] > 0.98 and 0.95 < accuracy["forest"] < 1
    assert list(trained.powerset["joint_class"]) == ["0_0", "0_1", "1_0", "1_1"]
    last = trained.history.groupby("part").last()
    assert list(last.index) == ["held_out", "training"] and (last["macro_f1"] > 0.97).all()
    assert (trained.folder / "report.html").read_text(encoding="utf-8").count("data:image/png") == 4


def test_predict_and_onnx_give_each_label_with_its_probability(trained, cli, tmp_path):
    (new := points(500, seed=1)).to_csv(tmp_path / "n.csv", index=False)
    assert (
        cli("predict", trained.folder, tmp_path / "n.csv", "--out", tmp_path / "s.csv").status == 0
    )
    found = pd.read_csv(tmp_path / "s.csv")
    assert list(found.columns[2:-1]) == [
        "inside",
        "inside_probability",
        "above",
        "above_probability",
    ]
    assert np.mean(found["above"] == (new["above"] == "yes")) > 0.98
    bsmkit.export(trained.folder, tmp_path / "m.onnx")
    (scores,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(
        None, {"features": new[["x", "y"]].to_numpy("f")}
    )
    assert scores == pytest.approx(found.filter(like="_probability").to_numpy(), abs=1e-5)


def test_an_update_learns_the_new_points_and_shows_what_it_forgot(
    trained, cli, tmp_path, monkeypatch
):
    monkeypatch.setattr(study, "report", lambda *arguments: None)
    points(3000, seed=2, left=2.5).iloc[:, ::-1].to_csv(tmp_path / "n.csv", index=False)
    given = tmp_path / "n.csv", "--label", "above", "--label", "inside", "--update", trained.folder
    assert "before the update" in cli("train", *given, "--out", tmp_path / "m").out
    earlier, new = bsmkit.load(tmp_path / "m").forgetting.to_dict("records")
    assert earlier["right_before"] == pytest.approx(trained.metrics["subset_accuracy"][0])
    assert earlier["forgotten"] < 0.05 * earlier["rows"]
    assert new["right_before"] < 0.6 and new["right_after"] > 0.95
    updated = bsmkit.load(tmp_path / "m").model()
    for frame in (points(6000), points(3000, seed=2, left=2.5)):
        assert updated.in_training(frame).mean() == pytest.approx(0.85, abs=0.03)
    assert not updated.in_training(points(100, seed=3)).any()
    assert "Remove seed" in cli("train", *given, "--seed", 2, "--out", tmp_path / "o").err
    assert "another output folder" in cli("train", *given, "--out", trained.folder).err


def test_no_row_that_trained_a_model_tests_its_update(trained, tmp_path):
    points(6000).iloc[::-1, ::-1].to_csv(tmp_path / "n.csv", index=False)
    earlier = load_earlier(trained.folder, tmp_path)
    config = earlier.inherited(table_config(tmp_path / "n.csv", LABELS, None, None))
    first = read_table(table_config(trained.folder.parent / "t.csv", LABELS, None, None))
    again = read_table(config, earlier)
    assert len(again.inputs) == 6000 and set(again.test.events) == set(first.test.events)


def test_tuning_maximises_the_custom_score_in_the_papers_space(tmp_path):
    points(1500).to_csv(tmp_path / "t.csv", index=False)
    small = {"layers": [8, 8], "epochs": 3}
    config = table_config(tmp_path / "t.csv", LABELS, None, "paper", classifier=small)
    tuned = bsmkit.tune(config, tmp_path, trials=1)
    assert 0.4 < tuned.trials["score"][0] < 1
    assert tuned.config["classifier"]["layers"] == [8, 8]
    space = multilabel_papers_space(table_config("t.csv", LABELS, None, "paper").recipe(0))
    assert (space.ranges["units_2"].low, space.ranges["units_2"].high) == (128, 1024)
    assert settings_at({key: space.start[key] for key in space.ranges})["layers"] == [875, 938, 402]


def test_empty_row_gets_no_labels(trained, tmp_path):
    (tmp_path / "n.csv").write_text("x,y\n0,0.5\n,\n")
    bsmkit.predict(trained.folder, tmp_path / "n.csv", tmp_path / "s.csv")
    assert pd.read_csv(tmp_path / "s.csv").iloc[:, 2:-1].isna().sum(axis=1).tolist() == [0, 4]


def test_tune_rejects_column_that_determines_one_label(tmp_path):
    points(600).assign(wgt=lambda frame: 0.5 + frame["inside"]).to_csv(tmp_path / "t.csv")
    with pytest.raises(bsmkit.BsmkitError, match='"wgt" alone determines the label "inside"'):
        bsmkit.tune(table_config(tmp_path / "t.csv", LABELS, None, None), tmp_path)


def test_scanners_input_may_determine_label(tmp_path):
    frame = pd.DataFrame(draw("CxSMDark", 600))
    frame.assign(valid_Uni=1 * (frame["vs"] > frame["vs"].median())).to_csv(tmp_path / "t.csv")
    assert "vs" in read_table(table_config(tmp_path / "t.csv", "valid_Uni", None, None)).input_names


def test_update_rejects_leaking_feature_until_it_is_declared(trained, tmp_path):
    frame = points(600).assign(y=lambda frame: 0.5 + frame["inside"])
    frame.rename(columns=str.upper).to_csv(tmp_path / "t.csv", index=False)
    earlier = Earlier(trained.model(), {})

    def read_update(**settings):
        config = table_config(tmp_path / "t.csv", LABELS, None, None, update="m", **settings)
        return read_table(earlier.inherited(config), earlier)

    with pytest.raises(bsmkit.BsmkitError, match=r'"y" alone determines .* without --update'):
        read_update()
    assert read_update(also="y").columns.declared_features == ["y"]
    with pytest.raises(bsmkit.BsmkitError, match="patience: has no effect"):
        read_update(also="y", classifier={"patience": 3})


@pytest.mark.parametrize("settings", [{"rejections": 0.5}, {"classifier": {"signal_share": 0.1}}])
def test_binary_setting_is_rejected_with_several_labels(settings):
    with pytest.raises(bsmkit.BsmkitError, match="no effect with several labels"):
        table_config("t.csv", LABELS, None, None, **settings)


def test_stored_config_loads(trained):
    assert load_study(trained.record["config"]).label == LABELS


def test_signal_selects_positive_class_of_every_label(tmp_path):
    frame = points(600).assign(inside=lambda frame: np.where(frame["inside"], "yes", "no"))
    frame.to_csv(tmp_path / "t.csv", index=False)
    data = read_table(table_config(tmp_path / "t.csv", LABELS, None, None, signal="no"))
    assert data.classes == [["yes", "no"]] * 2


def test_a_label_with_one_class_is_named(tmp_path):
    points(600).assign(inside=1).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(bsmkit.BsmkitError, match='"inside": every row'):
        read_table(table_config(tmp_path / "t.csv", LABELS, None, None))


@pytest.mark.parametrize("file", ["higgs_labelled.tsv.gz", "genuine_N2HDMDarkD.tsv"])
def test_on_a_scanners_table_the_features_are_the_models_inputs(file, shared):
    data = read_table(
        table_config(shared / "scanners" / file, ["valid_BFB", "valid_Higgs"], None, None)
    )
    assert data.input_names == [
        name for name in data.columns.names if name in MODELS["N2HDMDarkD"].inputs
    ]
    assert len(data.input_names) == 10


def test_a_scanners_table_that_lacks_an_input_still_hides_its_computed_columns(shared, tmp_path):
    frame = pd.read_table(shared / "scanners/genuine_N2HDMDarkD.tsv", index_col=0)
    frame.drop(columns="mH1").to_csv(tmp_path / "t.csv", index=False)
    data = read_table(table_config(tmp_path / "t.csv", "valid_BFB", None, None, also="maxEV"))
    assert set(data.input_names) == {*MODELS["N2HDMDarkD"].inputs[1:], "maxEV"}


def test_an_update_keeps_the_weights_and_the_threshold_and_takes_positions(trained, tmp_path):
    points(600).assign(w=0.001).to_csv(tmp_path / "t.csv", index=False)
    model = trained.model()
    model.context.update(weight="w", threshold=0.3)
    config = Earlier(model, {}).inherited(table_config(tmp_path / "t.csv", [3, 2], None, None))
    assert (config.label, config.weight, config.threshold) == (LABELS, "w", 0.3)


def test_scanners_own_output_updates_the_packaged_surrogate(shared, tmp_path, monkeypatch):
    monkeypatch.setattr(study, "report", lambda *arguments: None)
    monkeypatch.setattr(study, "judge_binary", lambda *arguments: {})
    genuine, short = shared / "scanners/genuine_N2HDMDarkD.tsv", {"epochs": 2}
    results = bsmkit.train(
        genuine, "valid_Higgs", tmp_path / "m", update="N2HDMDarkD", classifier=short
    )
    assert results.forgetting["right_after"].min() > 0.98
    found = bsmkit.check("N2HDMDarkD", genuine, tmp_path / "out.csv", surrogate=tmp_path / "m")
    assert found.empty["Higgs"] == 94 and found.passed["Higgs"] == pytest.approx(53, abs=3)
    assert "HiggsBounds 5.10.1" in found.notes[0] and "updated" in found.notes[0]
