import numpy as np
import pytest

from bsmkit.classifiers.encoding import encoded
from bsmkit.classifiers.examples import Examples
from bsmkit.classifiers.model import Classifier
from bsmkit.classifiers.schema import Feature
from bsmkit.classifiers.training import Trainer
from bsmkit.configs.classifier import ClassifierSettings

FEATURES = (Feature("x", "jets[0].pt"), Feature("y"), Feature("eta", kind="pseudorapidity"))
SIZE = 12_000


@pytest.fixture(scope="session")
def recipe():
    """A named recipe with a small network."""

    def small(name="default", **changes):
        return ClassifierSettings(recipe=name, **{"layers": [16, 16]} | changes).training

    return small


@pytest.fixture(scope="session")
def gaussians():
    """Unit Gaussians, with the signal `shift` further in x: a table, and its examples."""

    def draw(shift=2.0, seed=0):
        rng = np.random.default_rng(seed)
        process = (np.arange(SIZE) % 3 == 0).astype(int)
        values = rng.normal(size=(SIZE, 3)).astype(np.float32)
        values[:, 0] += shift * process
        events = rng.integers(2**63, size=SIZE).astype(np.uint64)
        weights = rng.uniform(0.5, 2, SIZE)
        return values, Examples(np.arange(SIZE), events, process, weights, np.empty((SIZE, 0)))

    return draw


@pytest.fixture(scope="session")
def train():
    """The classifier of a table, with its out-of-fold log-odds."""

    def trained(values, examples, recipe, seed=1):
        trainer = Trainer(encoded(values, FEATURES, recipe.inputs), recipe)
        folds = tuple(trainer.fit(examples, fold, seed)[0] for fold in range(recipe.folds))
        classifier = Classifier(FEATURES, recipe, seed, folds)
        return classifier, classifier.logits(trainer.table, examples.events, [])

    return trained
