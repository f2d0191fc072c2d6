import json
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from bsmkit.classifiers import load_classifier
from bsmkit.classifiers.model import WORTH_COMPILING, Rows
from bsmkit.support.errors import InputError


@pytest.fixture(scope="module", params=["default", "paper"])
def trained(request, recipe, gaussians, train):
    values, examples = gaussians()
    values = 300 + 100 * values
    values[::7, 1] = np.nan
    classifier, logits = train(values, examples, recipe(request.param))
    table = pd.DataFrame(values, columns=["x", "y", "eta"]).assign(event=examples.events)
    return classifier, table, logits


@pytest.fixture
def saved(trained, tmp_path):
    trained[0].save(tmp_path)
    return tmp_path


def test_a_saved_model_gives_the_same_scores_whatever_the_order_of_columns(trained, saved):
    _, table, logits = trained
    assert load_classifier(saved).score(table.iloc[:, ::-1]) == pytest.approx(
        expit(logits), abs=1e-6
    )


def test_a_saved_model_is_json_and_plain_arrays(saved):
    assert {path.name for path in saved.iterdir()} == {"model.json", "weights.npz"}
    description = json.loads((saved / "model.json").read_text())
    assert description["format_version"] == 1
    assert [feature["name"] for feature in description["features"]] == ["x", "y", "eta"]
    assert description["features"][0]["definition"] == "jets[0].pt"
    with np.load(saved / "weights.npz", allow_pickle=False) as arrays:
        assert {arrays[name].dtype.kind for name in arrays} <= set("fuib")


def test_pickled_weights_are_refused(saved):
    np.savez(saved / "weights.npz", **{"0/trainable/0": np.array([{}], object)})
    with pytest.raises(InputError, match="no whole bsmkit model"):
        load_classifier(saved)


@pytest.mark.parametrize("file", ["model.json", "weights.npz"])
def test_a_truncated_model_is_refused_by_name(saved, file):
    (saved / file).write_bytes((saved / file).read_bytes()[:200])
    with pytest.raises(InputError, match=str(saved)):
        load_classifier(saved)


def test_a_model_of_a_later_format_asks_for_an_upgrade(saved):
    description = json.loads((saved / "model.json").read_text())
    (saved / "model.json").write_text(json.dumps(description | {"format_version": 3}))
    with pytest.raises(InputError, match="Upgrade"):
        load_classifier(saved)


@pytest.mark.parametrize(
    ("objects", "feature", "message"),
    [
        ({}, "open('made', 'w')", "which is no function"),
        ({}, "x.__class__", "underscore"),
        ({"a": "a + x"}, "a", "in a circle"),
    ],
)
def test_the_formulas_of_a_model_are_checked_as_it_loads(saved, objects, feature, message):
    formulas = {"columns": ["x", "y", "eta"], "objects": objects, "features": {"f": feature}}
    description = json.loads((saved / "model.json").read_text())
    (saved / "model.json").write_text(json.dumps(description | {"formulas": formulas}))
    with pytest.raises(InputError, match=f"no whole bsmkit model.*{message}"):
        load_classifier(saved)


def test_a_missing_column_is_named(trained):
    classifier, table, _ = trained
    with pytest.raises(InputError, match="lacks y"):
        classifier.score(table.drop(columns="y"))


def test_a_table_that_is_shared_among_threads_keeps_its_order(trained):
    classifier, table, _ = trained
    assert classifier.score(pd.concat([table] * 6)) == pytest.approx(
        np.tile(classifier.score(table), 6), abs=1e-6
    )


def test_a_long_file_gets_the_scores_of_a_short_one(trained):
    classifier, table, _ = trained
    values = table.to_numpy("f")[:1500, :3]
    late = classifier.score_rows(Rows(values, before=WORTH_COMPILING))
    assert "_fused" in vars(classifier)
    assert late == pytest.approx(deepcopy(classifier).score_rows(Rows(values)), abs=1e-6)
