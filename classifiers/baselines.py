"""scikit-learn's classifiers, on the networks' inputs and folds. They are reported, not saved."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from bsmkit.classifiers.examples import Examples
from bsmkit.classifiers.splits import split
from bsmkit.configs.classifier import Recipe

SGD_PENALTY = 1e-5


def _estimator(kind: str, seed: int) -> Pipeline:
    steps: list[tuple[str, Any]] = [("impute", SimpleImputer(keep_empty_features=True))]
    if kind == "logistic":
        steps += [("scale", StandardScaler()), ("fit", LogisticRegression(max_iter=1000))]
    elif kind == "sgd":
        descent = SGDClassifier(
            "log_loss", alpha=SGD_PENALTY, average=True, random_state=seed % 2**32
        )
        steps += [("scale", StandardScaler()), ("fit", descent)]
    else:
        trees = HistGradientBoostingClassifier(
            learning_rate=0.05,
            max_iter=200,
            max_features=0.5,
            l2_regularization=1.0,
            early_stopping=False,
            random_state=seed % 2**32,
        )
        steps += [("fit", trees)]
    return Pipeline(steps)


def fitted_baseline(
    kind: str, inputs: np.ndarray, examples: Examples, recipe: Recipe, seed: int
) -> Pipeline:
    training = examples[examples.weights > 0]  # neither estimator can take a negative weight
    weights = training.balanced_weights(min(recipe.weight_power, 1)) * len(training)
    estimator = _estimator(kind, seed)
    return estimator.fit(inputs[training.rows], training.labels, fit__sample_weight=weights)


def forest_answers(
    inputs: np.ndarray, learning: Examples, rows: np.ndarray, seed: int, workers: int
) -> np.ndarray:
    """The labels of some rows, by scikit-learn's random forest with its default settings."""
    training = learning[learning.weights > 0]
    forest = RandomForestClassifier(random_state=seed % 2**32, n_jobs=workers)
    forest.fit(inputs[training.rows], training.targets, training.weights)
    return forest.predict(inputs[rows])


class Baseline:
    """An estimator for each fold."""

    def __init__(
        self, kind: str, inputs: np.ndarray, examples: Examples, recipe: Recipe, seed: int
    ) -> None:
        self._recipe, self._seed, parts = recipe, seed, split(examples.events, recipe, seed)
        self._folds = [
            fitted_baseline(kind, inputs, examples[~parts.test(fold)], recipe, seed)
            for fold in range(recipe.folds)
        ]

    def logits(self, inputs: np.ndarray, events: np.ndarray) -> np.ndarray:
        """The log-odds of every row, each from the estimator that never saw its event."""
        fold_of = split(events, self._recipe, self._seed).fold
        logits = np.empty(len(inputs), np.float32)
        for fold in np.unique(fold_of):
            logits[fold_of == fold] = self._folds[fold].decision_function(inputs[fold_of == fold])
        return logits
