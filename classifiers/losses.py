"""What training minimises."""

from math import log
from typing import Any

import numpy as np

from bsmkit.classifiers.examples import Examples
from bsmkit.classifiers.forward import Tensor, merged, sigmoid
from bsmkit.classifiers.schema import Kind
from bsmkit.configs.classifier import Recipe

# A negative weight rewards a wrong answer. Capping the reward keeps the loss bounded below.
NEGATIVE_LOSS_CAP = 5.0


def losses(xp: Any, recipe: Recipe, logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """The weighted loss of each yes-or-no answer, in Keras's operations or in numpy's.

    The prior odds are added here, so that `logits` learn the log of the likelihood ratio.
    """
    prior = log(recipe.signal_share / (1 - recipe.signal_share))
    wrong = xp.where(labels > 0, -1.0, 1.0) * (logits + prior)
    if recipe.loss == "squared":
        return weights * sigmoid(xp, wrong) ** 2
    entropy = xp.logaddexp(0.0, wrong)
    if recipe.loss == "focal":  # arXiv:1708.02002, eq. 4
        entropy = entropy * xp.exp(recipe.gamma * (wrong - entropy))
    return _weighted(xp, entropy, weights, NEGATIVE_LOSS_CAP - prior * labels)


def event_losses(
    xp: Any, recipe: Recipe, kind: Kind, logits: Tensor, process: Tensor, weights: Tensor
) -> Tensor:
    """Each event's weighted loss, given a column of `logits` for each output."""
    count, process, weights = logits.shape[1], process[:, None], weights[:, None]
    numbers = np.arange(count, dtype=np.int32)
    if kind == "labels":
        return xp.mean(losses(xp, recipe, logits, (process >> numbers) & 1, weights), axis=1)
    if kind == "classes":
        own = xp.sum(xp.where(process == numbers, logits, 0.0), axis=1)
        entropy = merged(xp, logits) + log(count) - own
        return _weighted(xp, entropy, weights[:, 0], NEGATIVE_LOSS_CAP + log(count))
    # Each head tells its own signal from the background, and ignores the other signals.
    own = process == numbers + 1
    return xp.sum(losses(xp, recipe, logits, own, weights * (own + (process == 0) / count)), axis=1)


def losses_of(recipe: Recipe, logits: np.ndarray, examples: Examples) -> np.ndarray:
    """Each example's weighted loss, given a trained network's log-odds."""
    if not examples.task:
        return losses(np, recipe, logits, examples.labels, examples.weights)
    return event_losses(np, recipe, examples.task.kind, logits, examples.process, examples.weights)


def _weighted(xp: Any, entropy: Tensor, weights: Tensor, cap: Tensor) -> Tensor:
    return weights * xp.where(weights < 0, xp.minimum(entropy, cap), entropy)


def weight_penalty(xp: Any, recipe: Recipe, trainable: list[Tensor]) -> Tensor:
    kernels = (array for array in trainable if len(array.shape) > 1)
    return sum(xp.sum(recipe.l1 * xp.abs(k) + recipe.l2 * k**2) for k in kernels)


def input_penalty(xp: Any, first_kernel: Tensor) -> Tensor:
    """The sum over inputs of the root of their weights' norm.

    It switches off an input that only fits noise, and hardly shrinks a useful one.
    """
    squares = xp.sum(xp.reshape(first_kernel, (first_kernel.shape[0], -1)) ** 2, axis=1)
    return xp.sum((squares + 1e-4) ** 0.25)
