"""What a network computes, in the operations that Keras, numpy and ONNX all have as `xp`."""

from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from bsmkit.classifiers.schema import Kind
from bsmkit.configs.classifier import Recipe

Tensor = Any

EMBEDDING_WIDTH = 3
BATCH_NORM_EPSILON = 1e-3
LEAK = 0.2  # as in Keras
_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


class Weights(NamedTuple):
    """One trained network. `fixed` starts with its inputs' offset and scale, and any powers."""

    trainable: list[Tensor]
    fixed: list[Tensor]


def standardised(xp: Any, inputs: Tensor, mean: Tensor, scale: Tensor) -> Tensor:
    """A missing input becomes the mean."""
    return xp.where(xp.isnan(inputs), 0.0, (inputs - mean) * scale)


def yeo_johnson(xp: Any, inputs: Tensor, powers: Tensor) -> Tensor:
    """Biometrika 87 (2000) 954, for powers other than 0 and 2."""
    power = xp.where(inputs < 0, 2 - powers, powers)
    return xp.sign(inputs) * (xp.exp(power * xp.log(1 + xp.abs(inputs))) - 1) / power


def embedded(xp: Any, inputs: Tensor, starts: Tensor, slopes: Tensor, kernel: Tensor) -> Tensor:
    """A few learned piecewise-linear functions of each input (arXiv:2203.05556).

    `starts` and `slopes` have a row for each piece. A missing input has values of its own.
    """
    pieces, width = starts.shape
    # With the events last, each input is one small matrix product, which is the fastest way.
    x, steps = inputs.T[:, None, :], xp.moveaxis(kernel, 1, 2)
    means = 1 - (np.arange(pieces, dtype=np.float32)[:, None] + 0.5) / pieces
    present = xp.where(xp.isnan(x), 0.0, x)
    rising = steps[:, :, :pieces]
    passed = present - starts.T[:, :, None]
    passed *= slopes.T[:, :, None]
    centred = xp.matmul(rising, xp.clip(passed, 0.0, 1.0))
    centred -= xp.matmul(rising, means)
    values = xp.where(xp.isnan(x), steps[:, :, pieces:], centred)
    return xp.reshape(values, (EMBEDDING_WIDTH * width, -1)).T


_ACTIVATIONS: dict[str, Callable[[Any, Tensor], Tensor]] = {
    "relu": lambda xp, x: xp.maximum(x, 0.0),
    "leaky_relu": lambda xp, x: xp.maximum(x, LEAK * x),
    "tanh": lambda xp, x: xp.tanh(x),
    "silu": lambda xp, x: x / (1 + xp.exp(xp.minimum(-x, 80.0))),
    "selu": lambda xp, x: (
        _SELU_SCALE * (xp.maximum(x, 0.0) + _SELU_ALPHA * (xp.exp(xp.minimum(x, 0.0)) - 1))
    ),
}


def sigmoid(xp: Any, x: Tensor) -> Tensor:
    return 1 / (1 + xp.exp(-xp.maximum(x, -80.0)))


def merged(xp: Any, heads: Tensor) -> Tensor:
    """The log-odds of a mixture of signals, from a column for each: the log of the mean odds."""
    highest = xp.max(heads, axis=1, keepdims=True)
    return highest[:, 0] + xp.log(xp.mean(xp.exp(heads - highest), axis=1))


def finished(xp: Any, kind: Kind, outputs: Tensor) -> Tensor:
    """From a network's outputs, its log-odds: for signals one number, otherwise a column each."""
    if kind == "signals":
        return merged(xp, outputs)
    return outputs - merged(xp, outputs)[:, None] if kind == "classes" else outputs


def _without_dead_inputs(weights: Weights) -> tuple[np.ndarray, Weights]:
    """The inputs whose embedding is not zero, and the network of those alone."""
    (kernel, first, *others), (starts, slopes, *rest) = (map(np.asarray, part) for part in weights)
    alive = kernel.any(axis=(1, 2))
    live = np.flatnonzero(alive) if alive.any() else np.zeros(1, int)
    rows = first.reshape(len(kernel), -1)[live].reshape(-1, first.shape[1])
    return live, Weights([kernel[live], rows, *others], [starts[:, live], slopes[:, live], *rest])


def forward(
    xp: Any, recipe: Recipe, weights: Weights, inputs: Tensor, kind: Kind = "signals"
) -> Tensor:
    """The Keras model's log-odds, without Keras."""
    if recipe.embedding:
        live, weights = _without_dead_inputs(weights)
        inputs = xp.take(inputs.T, xp.asarray(live), axis=0).T
    trainable, fixed = (
        (xp.asarray(array) for array in map(np.asarray, part) if array.dtype.kind == "f")
        for part in weights
    )
    offset, scale = next(fixed), next(fixed)
    if recipe.embedding:
        hidden = embedded(xp, inputs, offset, scale, next(trainable))
    else:
        values = yeo_johnson(xp, inputs, next(fixed)) if recipe.yeo_johnson else inputs
        hidden = standardised(xp, values, offset, scale)
    for _ in recipe.layers:
        hidden = _ACTIVATIONS[recipe.activation](
            xp, xp.matmul(hidden, next(trainable)) + next(trainable)
        )
        if recipe.batch_norm:
            gamma, beta, mean, variance = *islice(trainable, 2), *islice(fixed, 2)
            hidden = (hidden - mean) * (gamma / xp.sqrt(variance + BATCH_NORM_EPSILON)) + beta
    return finished(xp, kind, xp.matmul(hidden, next(trainable)) + next(trainable))
