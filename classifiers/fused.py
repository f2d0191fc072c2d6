"""The mean of a model's networks as one XLA program, which needs no Keras."""

from collections.abc import Callable, Sequence

import jax
import numpy as np

from bsmkit.classifiers.forward import Tensor, Weights, forward
from bsmkit.classifiers.schema import Kind
from bsmkit.configs.classifier import Recipe

# Work runs side by side, one piece a core. That beats sharing cores within small products.
XLA_OPTIONS = {"xla_cpu_multi_thread_eigen": False}


def fused(
    recipe: Recipe, folds: Sequence[Weights], kind: Kind, rows: int
) -> Callable[[np.ndarray], np.ndarray]:
    """From inputs to log-odds, for at most so many rows."""

    def mean(columns: Tensor) -> Tensor:
        return sum(forward(jax.numpy, recipe, own, columns.T, kind) for own in folds) / len(folds)

    program = jax.jit(mean, compiler_options=XLA_OPTIONS)

    def call(inputs: np.ndarray) -> np.ndarray:
        columns = np.zeros((inputs.shape[1], rows), np.float32)
        columns[:, : len(inputs)] = inputs.T
        return np.asarray(program(columns))[: len(inputs)]

    return call
