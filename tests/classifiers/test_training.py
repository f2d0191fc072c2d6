from dataclasses import replace
from itertools import chain

import numpy as np
import pytest
from scipy.stats import norm, yeojohnson
from sklearn.preprocessing import PowerTransformer

from bsmkit.analysis.run import table_config
from bsmkit.classifiers.backend import keras
from bsmkit.classifiers.forward import forward
from bsmkit.classifiers.layers import HashDropout
from bsmkit.classifiers.metrics import roc
from bsmkit.classifiers.network import Batches, Network
from bsmkit.classifiers.scaling import scaling
from bsmkit.classifiers.schema import Outputs
from bsmkit.classifiers.splits import split
from bsmkit.classifiers.training import Trainer
from bsmkit.configs.classifier import ClassifierSettings, Recipe
from bsmkit.configs.table import MULTILABEL_RECIPES

RECIPES = ["default", "paper"]


def same(one, other):
    pairs = zip([*one.trainable, *one.fixed], [*other.trainable, *other.fixed], strict=True)
    return all(np.array_equal(a, b) for a, b in pairs)


@pytest.mark.parametrize("name", RECIPES)
def test_a_network_reaches_the_best_auc_of_two_gaussians(name, recipe, gaussians, train):
    values, examples = gaussians()
    _, logits = train(values, examples, recipe(name))
    test = split(examples.events, recipe(name), 1).is_test
    auc = roc(logits[test], examples.labels[test], examples.weights[test]).auc
    assert auc == pytest.approx(norm.cdf(2 / np.sqrt(2)), abs=0.012)


def test_every_folds_output_is_the_log_likelihood_ratio(recipe, gaussians, train):
    values, examples = gaussians()
    classifier, _ = train(values, examples, recipe())
    x = np.array([0.0, 1.0, 2.0])
    for fold in range(len(classifier.folds)):
        alone = replace(classifier, folds=classifier.folds[fold : fold + 1])
        scores = alone.score({"x": x, "y": 0 * x, "eta": 0 * x + 0.5})
        assert np.log(scores / (1 - scores)) == pytest.approx(2 * x - 2, abs=0.5)


@pytest.mark.parametrize("name", RECIPES)
def test_nothing_in_a_network_depends_on_the_events_that_it_scores(name, recipe, gaussians, train):
    values, examples = gaussians()
    scored = split(examples.events, recipe(name), 1).test(0)
    spoiled = np.where(scored[:, None], 1000 - values, values)
    relabelled = replace(
        examples,
        process=np.where(scored, 1 - examples.process, examples.process),
        weights=np.where(scored, 50, examples.weights),
    )
    (clean, _), (other, _) = (
        train(values, examples, recipe(name)),
        train(spoiled, relabelled, recipe(name)),
    )
    assert same(clean.folds[0], other.folds[0])
    assert not any(map(same, clean.folds[1:], other.folds[1:], strict=True))


def test_a_signal_drawn_from_the_background_has_an_auc_of_one_half(recipe, gaussians, train):
    values, examples = gaussians(shift=0)
    _, logits = train(values, examples, recipe())
    noise = np.sqrt((1 / 4000 + 1 / 8000) / 12)
    assert roc(logits, examples.labels, examples.weights).auc == pytest.approx(0.5, abs=3.5 * noise)


@pytest.mark.parametrize("name", RECIPES)
def test_negative_weights_cancel_positive_ones_in_training(name, recipe, gaussians, train):
    """A bump of background on the signal's peak, of which as much is taken away again."""
    values, examples = gaussians()
    bump = (examples.process == 0) & (examples.rows < 4000)
    values[bump, 0] = 2 + 0.5 * values[bump, 0]
    signs = np.where(bump & (examples.rows % 3 == 1), -1.0, 1.0)
    peak = {"x": [2.0], "y": [0.0], "eta": [0.5]}
    signed, _ = train(values, replace(examples, weights=signs), recipe(name))
    unsigned, _ = train(values, replace(examples, weights=np.abs(signs)), recipe(name))
    assert signed.score(peak) == pytest.approx(1 / (1 + np.exp(-2)), abs=0.1)
    assert unsigned.score(peak) < 0.7


def test_the_papers_recipe_is_its_section_four():
    paper = ClassifierSettings(recipe="paper").training
    network = Network(paper, 64)
    dense = [layer for layer in network.model.layers if isinstance(layer, keras.layers.Dense)]
    assert [layer.units for layer in dense] == [352, 352, 352, 1]
    assert {layer.activation for layer in dense[:3]} == {keras.activations.selu}
    assert [x.rate for x in network.model.layers if isinstance(x, HashDropout)] == [0.1] * 3
    kernel = network.initial((np.zeros(64), np.ones(64)), np.random.default_rng(0)).trainable[2]
    reference = np.asarray(keras.initializers.LecunNormal(0)((352, 352)))
    assert (kernel.std(), kernel.max()) == pytest.approx(
        (reference.std(), reference.max()), rel=0.01
    )
    assert (paper.batch_size, paper.epochs, paper.patience, paper.plateau) == (2048, 1000, 15, 5)
    parts = split(np.arange(200_000, dtype=np.uint64), paper, 1)
    shares = [part(0).mean() for part in (parts.training, parts.validation, parts.test)]
    assert shares == pytest.approx([0.3, 0.2, 0.5], abs=0.005)


def test_the_loops_steps_equal_those_of_keras_fit(recipe):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(320, 3)).astype("f"), rng.integers(2, size=320).astype("f")
    w = rng.uniform(0.5, 2, 320).astype("f")
    network = Network(recipe("paper", dropout=0), 3)
    state = network.start(network.initial((np.zeros(3), np.ones(3)), rng))
    plain = keras.Sequential(
        [
            keras.Input((3,)),
            *(keras.layers.Dense(16, "selu") for _ in range(2)),
            keras.layers.Dense(1),
        ]
    )
    plain.set_weights(state.weights.trainable)
    plain.compile(keras.optimizers.Nadam(1e-3), keras.losses.BinaryCrossentropy(from_logits=True))
    plain.fit(x, y[:, None], sample_weight=w, batch_size=8, shuffle=False, verbose=0)
    rows, labels, weights = (a.reshape(40, 8) for a in (np.arange(320, dtype="i"), y, w))
    batches = Batches(
        rows, np.empty((40, 8, 0), "f"), labels, weights, np.full(40, 1e-3, "f"), 0 * w[:40]
    )
    state, _ = network.train(state, x, batches)
    for ours, theirs in zip(state.weights.trainable, plain.get_weights(), strict=True):
        assert np.asarray(ours) == pytest.approx(theirs, abs=2e-5)


def test_training_stops_on_a_plateau_with_the_best_weights(recipe, gaussians, monkeypatch):
    values, examples = gaussians()
    losses, rates, seen = iter([3, 2, 1, *[1.5] * 100]), [], []

    def loss(self, network, weights, examples):
        seen.append(weights)
        return next(losses)

    def rate_of(self, rate, epoch, steps):
        rates.append(rate)
        return np.full(steps, rate)

    monkeypatch.setattr(Trainer, "_loss", loss)
    monkeypatch.setattr(Trainer, "_rates", rate_of)
    weights, history = Trainer(values, recipe("paper")).fit(examples, 0, 1)
    assert len(history.held_out) == 3 + 15
    assert rates == pytest.approx([1e-3] * 8 + [1e-3 / 3] * 5 + [1e-3 / 9] * 5)
    assert same(weights, seen[2])


def test_dropout_drops_its_share_anew_at_each_step_and_keeps_the_mean():
    layer, ones = HashDropout(0.1), np.ones((512, 352), "f")
    first, second = (np.asarray(layer(ones, training=True)) for _ in range(2))
    assert (first == 0).mean() == pytest.approx(0.1, abs=0.003)
    assert ((first == 0) & (second == 0)).mean() == pytest.approx(0.01, abs=0.001)
    assert first.mean() == pytest.approx(1, abs=0.004)
    assert np.array_equal(layer(ones), ones)


def test_the_multilabel_papers_steps_equal_those_of_keras_fit():
    """Batch normalisation, the focal loss and both penalties, on three labels."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(160, 3)).astype("f"), rng.integers(2, size=(160, 3))
    changes = {"layers": [8, 6], "dropout": 0, "l1": 1e-3, "l2": 1e-2, "activation": "leaky_relu"}
    recipe = Recipe(**MULTILABEL_RECIPES["paper"] | changes)
    network = Network(recipe, 3, Outputs("labels", 3))
    powers = np.array([0.5, 1.0, 1.7])
    state = network.start(network.initial((np.zeros(3), np.ones(3), powers), rng))
    penalised = {"kernel_regularizer": keras.regularizers.L1L2(1e-3, 1e-2)}
    plain = keras.Sequential([keras.Input((3,))])
    for units in recipe.layers:
        plain.add(keras.layers.Dense(units, "leaky_relu", **penalised))
        plain.add(keras.layers.BatchNormalization())
    plain.add(keras.layers.Dense(3, **penalised))
    for variable, value in zip(plain.trainable_variables, state.weights.trainable, strict=True):
        variable.assign(value)
    plain.compile(
        keras.optimizers.Adam(3e-4), keras.losses.BinaryFocalCrossentropy(from_logits=True)
    )
    gaussian = np.array([yeojohnson(*pair) for pair in zip(x.T, powers, strict=True)]).T
    plain.fit(gaussian, y, batch_size=16, shuffle=False, verbose=0)

    rows, process = (a.astype("i").reshape(10, 16) for a in (np.arange(160), y @ [1, 2, 4]))
    ones = np.ones((10, 16), "f")
    batches = Batches(
        rows, np.empty((10, 16, 0), "f"), process, ones, 3e-4 * ones[:, 0], 0 * ones[:, 0]
    )
    state, _ = network.train(state, x, batches)
    assert forward(np, recipe, state.weights, x, "labels") == pytest.approx(
        np.asarray(plain(gaussian)), abs=2e-4
    )


def test_the_multilabel_papers_recipe_is_its_table_five():
    config = table_config("t.csv", ["a", "b"], None, "paper")
    paper = config.recipe(10**6)
    assert (paper.layers, paper.dropout, paper.batch_size) == ([875, 938, 402], 0.117, 781)
    assert (paper.batch_norm, paper.yeo_johnson, paper.loss, paper.gamma) == (
        True,
        True,
        "focal",
        2,
    )
    assert (config.test_share, paper.validation * 0.85) == pytest.approx((0.15, 0.15))
    values = np.random.default_rng(0).gamma(2, size=(2000, 1)) - 1
    assert scaling(values, paper)[2] == pytest.approx(
        PowerTransformer().fit(values).lambdas_, abs=1e-3
    )


def test_network_of_a_later_repeat_ignores_the_fold_that_it_scores(gaussians, recipe):
    values, examples = gaussians()
    settings = recipe(folds=2, epochs=2)
    is_scored = split(examples.events, settings, 1, repeat=1).fold == 0
    changed = np.where(is_scored[:, None], -values, values)
    first, second = (Trainer(table, settings).fit(examples, 2, 1)[0] for table in (values, changed))
    for before, after in zip(chain(*first), chain(*second), strict=True):
        assert np.array_equal(before, after)
