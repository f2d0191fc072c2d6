"""Scoring with a study's model: training events, and a damaged `event` column."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bsmkit
from bsmkit.classifiers.splits import split
from bsmkit.classifiers.training_record import TrainingRecord

SMALL_NETWORK = {"layers": [4], "epochs": 1, "max_steps": 4, "embedding": 0, "folds": 2}


@pytest.fixture(scope="module")
def search(config, tmp_path_factory):
    """Two folds over half of the events, so that the other half trains both networks."""
    settings = config({"light": None, "middle": None, "z": None}, SMALL_NETWORK | {"test": 0.5})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bsmkit.analysis.search.study.report", lambda *arguments: None)
        return bsmkit.run(settings, tmp_path_factory.mktemp("search"), workers=1)


@pytest.fixture
def model(search):
    return search.model("heavy")


def predict_frame(model, frame, path):
    frame.to_parquet(path) if path.suffix == ".parquet" else frame.to_csv(path, index=False)
    bsmkit.predict(model, path, path.with_name("scores.parquet"))
    return pd.read_parquet(path.with_name("scores.parquet"))


def split_events(model, frame):
    return split(frame["event"].to_numpy(), model.recipe, model.seed)


def test_events_outside_test_fraction_are_marked(search, model, files, tmp_path):
    events = search.events("heavy")
    expected = (~split_events(model, events).is_test).tolist()
    assert predict_frame(model, events, tmp_path / "t.csv")["in_training"].tolist() == expected
    assert model.in_training(events.assign(ht=1.1 * events["ht"])).tolist() == expected
    bsmkit.predict(model, files / "heavy.root", tmp_path / "s.parquet")
    scores = pd.read_parquet(tmp_path / "s.parquet")
    assert scores["in_training"][scores["selected"]].tolist() == expected


def test_new_events_are_not_marked(model, files, tmp_path):
    bsmkit.predict(model, files / "data.root", tmp_path / "s.parquet")
    assert not pd.read_parquet(tmp_path / "s.parquet")["in_training"].any()


def test_averaged_networks_mark_every_event_of_the_study(search, model):
    assert model.in_training(search.events("top").drop(columns="event")).all()


def test_renumbered_events_are_marked_unless_their_own_network_scores_them(search, model):
    events = search.events("top")
    renumbered = events.assign(event=np.arange(len(events)))
    original, changed = split_events(model, events), split_events(model, renumbered)
    expected = ~original.is_test | (original.fold != changed.fold)
    first_repeat = replace(model, folds=model.folds[:2])
    assert first_repeat.in_training(renumbered).tolist() == expected.tolist()
    assert model.in_training(renumbered).all()


def test_model_without_record_leaves_possible_training_events_unknown(search, model):
    events = search.events("top")
    marks = replace(model, training_record=TrainingRecord()).in_training(events)
    assert marks.mask.tolist() == (~split_events(model, events).is_test).tolist()


@pytest.mark.parametrize("casts", [["float64"], ["float32"], ["float64", "uint64"]])
def test_event_column_cast_to_float_is_rejected(casts, search, model, tmp_path):
    events = search.events("top")
    for dtype in casts:
        events = events.astype({"event": dtype})
    with pytest.raises(bsmkit.BsmkitError, match="cast to floating point"):
        model.score(events)
    for name in ("t.csv", "t.parquet"):
        with pytest.raises(bsmkit.BsmkitError, match=f'{name}, column "event"'):
            predict_frame(model, events, tmp_path / name)


def test_signed_or_upper_case_event_column_selects_same_network(search, model, tmp_path):
    events = search.events("top")
    changed = events.astype({"event": "int64"}).rename(columns=str.upper)
    scores = predict_frame(model, changed, tmp_path / "t.parquet")["score"]
    assert scores.tolist() == pytest.approx(model.score(events), abs=1e-6)


def test_table_option_is_rejected_for_delphes_file(model, files, tmp_path):
    with pytest.raises(bsmkit.BsmkitError, match="--id does not apply"):
        bsmkit.predict(model, files / "data.root", tmp_path / "s.csv", id="event")


def test_monojet_model_marks_training_events_and_validates_tables(tmp_path, monkeypatch):
    monkeypatch.setattr("bsmkit.analysis.monojet.study.report", lambda *arguments: None)
    rng, samples = np.random.default_rng(0), {}
    for name in ("a", "b"):
        frame = pd.DataFrame(rng.uniform(-2, 2, (400, 3)), columns=["PTJ1", "Etaj1", "phij1"])
        frame.assign(PTJ1=200 + frame["PTJ1"]).to_csv(tmp_path / f"{name}.csv", index=False)
        samples[name] = {"kind": "signal", "files": tmp_path / f"{name}.csv"}
    sizes = {"events_per_sample": [2], "scan_events": [2], "scan_shares": []}
    settings = {"extends": "monojet", "samples": samples, "methods": ["pooled"]} | sizes
    results = bsmkit.run(settings | {"classifier": SMALL_NETWORK}, tmp_path / "run", workers=1)
    model, events = results.model("pooled"), results.events("a")
    assert not predict_frame(model, events, tmp_path / "t.parquet")["in_training"].any()
    assert model.in_training(events.drop(columns="event")).all()
    with pytest.raises(bsmkit.BsmkitError, match="cast to floating point"):
        predict_frame(model, events.astype({"event": float}), tmp_path / "t.parquet")
    events.assign(jet1_eta=np.nan).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(bsmkit.BsmkitError, match='"jet1_eta": is empty'):
        bsmkit.identify(results.folder, tmp_path / "t.parquet")
