import numpy as np
import pytest
from sklearn import metrics

from bsmkit.classifiers.backend import on_device
from bsmkit.classifiers.evaluation import Scored, calibration
from bsmkit.classifiers.metrics import roc


def drawn(seed, size=4000):
    """Unit Gaussians one apart, with their exact probabilities of signal."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(2, size=size)
    logits = rng.normal(labels) - 0.5
    return Scored(1 / (1 + np.exp(-logits)), labels, rng.lognormal(0, 0.7, size))


def test_rates_and_the_brier_score_are_scikit_learns():
    scored = drawn(0)
    given, weights = (scored.labels, scored.scores >= 0.6), {"sample_weight": scored.weights}
    assert scored.confusion(0.6) == pytest.approx(metrics.confusion_matrix(*given, **weights))
    assert scored.rates(0.6) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(*given, **weights),
            "precision": metrics.precision_score(*given, **weights),
            "efficiency": metrics.recall_score(*given, **weights),
            "rejection": metrics.recall_score(*given, pos_label=0, **weights),
            "f1": metrics.f1_score(*given, **weights),
        }
    )
    brier = metrics.brier_score_loss(scored.labels, scored.scores, **weights)
    assert scored.brier == pytest.approx(brier)


def test_the_aucs_error_is_its_scatter_over_samples():
    samples = [drawn(seed, 600) for seed in range(500)]
    scatter = np.std([roc(s.scores, s.labels, s.weights).auc for s in samples])
    assert np.mean([s.auc_error for s in samples]) == pytest.approx(scatter, rel=0.08)


@pytest.mark.parametrize("wanted", ["efficiency", "rejection"])
@pytest.mark.parametrize("share", [0.1, 0.5, 0.99])
def test_a_working_point_just_reaches_what_was_wanted(wanted, share):
    scored = drawn(1)
    assert 0 <= scored.rates(scored.threshold_for(wanted, share))[wanted] - share < 0.005


def test_exact_probabilities_lie_on_the_diagonal():
    scores, fractions, errors = drawn(2, 50_000).reliability()
    assert np.all(np.abs(scores - fractions) < 3.5 * errors)


@pytest.mark.parametrize("odds", [0.1, 1e-7])
def test_calibration_undoes_a_wrong_scale_and_learns_the_share_of_signal(odds):
    scored = drawn(3, 100_000)
    logits, rarer = np.log(scored.scores / (1 - scored.scores)), np.where(scored.labels, odds, 1)
    line = calibration(2 * logits + 1, scored.labels, scored.weights * rarer)
    assert line == pytest.approx((0.5, np.log(odds) - 0.5), abs=0.03)


@pytest.mark.parametrize(("activation", "embedding"), [("selu", 0), ("relu", 0), ("tanh", 3)])
def test_numpy_computes_what_keras_does(activation, embedding, recipe, gaussians, train):
    values, examples = gaussians()
    values[::5, 0] = np.nan
    settings = recipe(activation=activation, embedding=embedding, folds=2)
    classifier, _ = train(values, examples, settings)
    inputs, rows = classifier.encoded(values), np.arange(500)
    in_keras = classifier.fold_logits(0, on_device(inputs), rows, [])
    assert classifier.fold_logits(0, inputs, rows, []) == pytest.approx(in_keras, abs=1e-4)
