"""What shows whether a classifier can be trusted, and what it looks at."""

from dataclasses import dataclass

import numpy as np

from bsmkit.classifiers.examples import Examples
from bsmkit.classifiers.forward import Tensor
from bsmkit.classifiers.losses import losses_of
from bsmkit.classifiers.metrics import roc
from bsmkit.classifiers.model import Classifier
from bsmkit.classifiers.splits import split
from bsmkit.configs.classifier import Recipe

SCORE_BINS = 25
SHUFFLED_EVENTS = 2048


@dataclass(frozen=True)
class Overtraining:
    """The log-odds of the events that each network learned from, beside those that it scores."""

    edges: list[float]
    shapes: dict[str, dict[str, list[float]]]
    """For "training" and "test", the fraction of "signal" and "background" in each bin."""
    auc: dict[str, float]


def overtraining(classifier: Classifier, inputs: Tensor, examples: Examples) -> Overtraining:
    parts = split(examples.events, classifier.recipe, classifier.seed)
    parameters = examples.with_drawn_parameters(np.random.default_rng(classifier.seed))
    folds = classifier.recipe.folds  # of the first repeat
    # Under k-fold, an event stands once among the training events: for the next fold's network.
    shown_for = (parts.fold + 1) % folds
    logits = {part: np.full(len(examples), np.nan) for part in ("training", "test")}
    for fold in range(folds):
        trained_on = parts.training(fold) & (shown_for == fold)
        for part, chosen in (("training", trained_on), ("test", parts.test(fold))):
            rows, point = examples.rows[chosen], parameters[chosen]
            logits[part][chosen] = classifier.fold_logits(fold, inputs, rows, point)

    both = np.concatenate(list(logits.values()))
    edges = np.histogram_bin_edges(np.nanquantile(both, [0.002, 0.998]), SCORE_BINS)
    shapes, auc = {}, {}
    for part, values in logits.items():
        some, values = examples[~np.isnan(values)], values[~np.isnan(values)]
        weights, inside = 2 * some.balanced_weights(1.0), values.clip(edges[0], edges[-1])
        shapes[part] = {
            name: np.histogram(inside, edges, weights=weights * (some.labels == label))[0].tolist()
            for name, label in (("signal", 1), ("background", 0))
        }
        auc[part] = roc(values, some.labels, weights).auc
    return Overtraining(edges.tolist(), shapes, auc)


def permutation_importance(
    classifier: Classifier, values: np.ndarray, held_out: Examples
) -> dict[str, float]:
    """How much the first network's loss, on events that are new to it, grows with each shuffle."""
    sample = importance_sample(held_out, classifier.recipe, classifier.seed)
    return importance_among(classifier, values[sample.rows], sample)


def importance_sample(held_out: Examples, recipe: Recipe, seed: int) -> Examples:
    if not held_out.weights.any():
        return held_out[:0]
    weights = held_out.balanced_weights(recipe.weight_power, recipe.signal_share)
    return held_out.drawn(SHUFFLED_EVENTS, weights, np.random.default_rng(seed))


def importance_among(
    classifier: Classifier, features: np.ndarray, sample: Examples
) -> dict[str, float]:
    """`features` has a row for each event of the sample, which is in random order."""
    if not len(sample):
        return {}
    recipe, order = classifier.recipe, np.roll(np.arange(len(sample)), 1)

    def loss(shuffled: list[int]) -> float:
        changed = features.copy()
        changed[:, shuffled] = features[:, shuffled][order]
        inputs = classifier.encoded(changed)
        logits = classifier.fold_logits(0, inputs, np.arange(len(sample)), sample.parameters)
        return float(losses_of(recipe, logits, sample).mean())

    intact = loss([])
    return {feature.name: loss([i]) - intact for i, feature in enumerate(classifier.features)}
