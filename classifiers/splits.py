"""Which network may learn from an event and which scores it, from its hash and the seed alone."""

from dataclasses import dataclass

import numpy as np

from bsmkit.classifiers.examples import Examples
from bsmkit.configs.classifier import Recipe
from bsmkit.support.digest import mix

MIN_TRAINING_EVENTS = 5
# Independent streams of numbers. Saved models need their order unchanged.
FOLDS, STOPPING, TESTING, TABLE_TEST, TABLE_SAMPLE, THINNING, LEAKAGE_SAMPLE = range(7)
REPEAT_STRIDE = 100  # between the fold streams of successive repeats


@dataclass(frozen=True)
class Split:
    fold: np.ndarray
    """The network that scores each event."""
    is_test: np.ndarray
    """True where that network never learns from the event, so that its score may be used."""
    validates: np.ndarray
    """True where the networks use the event to stop, not to train."""

    def test(self, fold: int) -> np.ndarray:
        return self.is_test & (self.fold == fold)

    def training(self, fold: int) -> np.ndarray:
        return ~self.test(fold) & ~self.validates

    def validation(self, fold: int) -> np.ndarray:
        return ~self.test(fold) & self.validates


def uniform(events: np.ndarray, seed: int, stream: int) -> np.ndarray:
    """A number in [0, 1) for each event."""
    salt = mix(mix(np.array([seed % 2**64], np.uint64)) + np.uint64(stream))
    return (mix(events.astype(np.uint64) ^ salt) >> np.uint64(11)) * 2.0**-53


def split(events: np.ndarray, recipe: Recipe, seed: int, repeat: int = 0) -> Split:
    """Each `repeat` has folds of its own, and the same test and validation events."""
    stopping = recipe.validation / (1 - recipe.test / recipe.folds)
    return Split(
        fold=(uniform(events, seed, FOLDS + REPEAT_STRIDE * repeat) * recipe.folds).astype(int),
        is_test=uniform(events, seed, TESTING) < recipe.test,
        validates=uniform(events, seed, STOPPING) < stopping,
    )


def has_enough_events(examples: Examples, recipe: Recipe, seed: int, repeats: int = 1) -> bool:
    return all(
        np.sum(parts.training(fold) & (examples.labels == label) & (examples.weights > 0))
        >= MIN_TRAINING_EVENTS
        for parts in (split(examples.events, recipe, seed, repeat) for repeat in range(repeats))
        for fold in range(recipe.folds)
        for label in (0, 1)
    )
