from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from bsmkit.classifiers.encoding import encoded
from bsmkit.classifiers.metrics import roc
from bsmkit.classifiers.schema import Feature
from bsmkit.classifiers.splits import split


def test_physical_inputs_are_those_of_the_rotated_and_mirrored_event():
    kinds = ["number", "pseudorapidity", "pseudorapidity", "azimuth", "azimuth"]
    features = [Feature(str(i), kind=kind) for i, kind in enumerate(kinds)]
    values = np.random.default_rng(0).normal(size=(200, 5)).astype("f")
    values[::3, 2] = np.nan
    moved = (values * [1, -1, -1, 1, 1] + [0, 0, 0, 0.7, 0.7]).astype("f")
    one, other = (encoded(v, features, "physical") for v in (values, moved))
    np.testing.assert_array_equal(one, other)


def test_the_auc_is_scikit_learns_with_weights_and_ties():
    rng = np.random.default_rng(1)
    labels, weights = rng.integers(2, size=2000), rng.lognormal(size=2000)
    scores = np.round(rng.normal(labels), 1)
    curve = roc(scores, labels, weights)
    assert curve.auc == pytest.approx(roc_auc_score(labels, scores, sample_weight=weights))
    assert (curve.thinned().signal[[0, -1]] == [0, 1]).all()


def test_a_negative_weight_cancels_its_twin_in_the_auc():
    scores, labels = np.array([0.1, 0.4, 0.35, 0.8, 0.9, 0.9]), np.array([0, 0, 1, 1, 0, 0])
    assert roc(scores, labels, np.array([1, 1, 1, 1, 3, -3.0])).auc == 0.75


def test_folds_are_even_and_follow_from_the_event_and_the_seed(recipe):
    events = np.arange(40_000, dtype=np.uint64)
    folds, count = split(events, recipe(), 1).fold, recipe().folds
    assert np.bincount(folds) / len(events) == pytest.approx(1 / count, abs=0.01)
    assert np.array_equal(split(events[::-7], recipe(), 1).fold, folds[::-7])
    assert (split(events, recipe(), 2).fold == folds).mean() == pytest.approx(1 / count, abs=0.01)


def test_each_class_weighs_one_half_and_signals_share_theirs_equally(gaussians):
    _, examples = gaussians()
    process = np.where(examples.rows < 900, 2, 1) * examples.process
    weights = replace(examples, process=process).balanced_weights(1.0)
    assert np.bincount(process, weights) == pytest.approx([0.5, 0.25, 0.25])
    assert np.ptp((weights / examples.weights)[process == 0]) < 1e-15
