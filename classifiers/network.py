"""A recipe's Keras model, compiled once for every fold and signal that it trains."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bsmkit.classifiers.architecture import build_model, build_optimizer
from bsmkit.classifiers.backend import TRACING, compiled, keras, on_device, value_and_grad
from bsmkit.classifiers.forward import Tensor, Weights, finished
from bsmkit.classifiers.layers import ops
from bsmkit.classifiers.losses import event_losses, input_penalty, weight_penalty
from bsmkit.classifiers.schema import ONE_SIGNAL, Outputs
from bsmkit.configs.classifier import Recipe

STEPS_A_CALL = 32
ROWS_A_CALL = 512  # so that the work stays in the cache
IMAGES_A_CALL = 96


class State(NamedTuple):
    weights: Weights
    optimizer: list[Tensor]


class Batches(NamedTuple):
    """A row of each array is one step of training."""

    rows: np.ndarray
    parameters: np.ndarray
    process: np.ndarray
    """As in `Examples`. A signal's is the number of its head."""
    weights: np.ndarray
    learning_rates: np.ndarray
    penalties: np.ndarray


class Network:
    """The model holds no trained values: those are passed in, so networks share nothing."""

    def __init__(self, recipe: Recipe, width: int, outputs: Outputs = ONE_SIGNAL) -> None:
        self.model = build_model(recipe, width, outputs.size)
        self._recipe, self._outputs = recipe, outputs
        self._optimizer = build_optimizer(recipe, self.model)
        self._rate = [v.name for v in self._optimizer.variables].index("learning_rate")
        self._train, self._logits = compiled(self._steps), compiled(self._forward)
        self.gradients = compiled(value_and_grad(self._loss, has_aux=True))

    def initial(self, scaling: Sequence[np.ndarray], random: np.random.Generator) -> Weights:
        trainable = [_initial(v, random) for v in self.model.trainable_variables]
        others = [_initial(v, random) for v in self.model.non_trainable_variables[len(scaling) :]]
        return Weights(trainable, [*(array.astype(np.float32) for array in scaling), *others])

    def start(self, weights: Weights) -> State:
        return State(weights, [v.value for v in self._optimizer.variables])

    def train(self, state: State, table: Tensor, batches: Batches) -> tuple[State, float]:
        """Take the batches' steps on rows of the table. Returns their mean loss too."""
        steps, total = len(batches.rows), 0.0
        for first in range(0, steps, STEPS_A_CALL):
            block = Batches(
                *(padded(a[first : first + STEPS_A_CALL], STEPS_A_CALL) for a in batches)
            )
            state, loss = self._train(
                state, table, block, np.int32(min(STEPS_A_CALL, steps - first))
            )
            total += float(loss)
        return state, total / steps

    def logits(
        self, weights: Weights, table: Tensor, rows: np.ndarray, parameters: np.ndarray
    ) -> np.ndarray:
        """The output for rows of the table, each with its row of parameters."""
        kind, size = self._outputs
        shape = (len(rows),) if kind == "signals" else (len(rows), size)
        result, table = np.empty(shape, np.float32), on_device(table)
        length = IMAGES_A_CALL if getattr(self._recipe, "filters", None) else ROWS_A_CALL
        for first in range(0, len(rows), length):
            part = slice(first, first + length)
            columns = rows[part].astype(np.int32), parameters[part].astype(np.float32)
            block = [padded(column, length) for column in columns]
            result[part] = np.asarray(self._logits(weights, table, *block))[: len(rows[part])]
        return result

    def _forward(self, weights: Weights, table: Tensor, rows: Tensor, parameters: Tensor) -> Tensor:
        outputs, _ = self.model.stateless_call(*weights, _inputs(table, rows, parameters))
        return finished(ops, self._outputs.kind, outputs)

    def _loss(
        self, trainable: list[Tensor], fixed: list[Tensor], table: Tensor, batch: Batches
    ) -> tuple[Tensor, tuple[Tensor, list[Tensor]]]:
        """What is minimised; then the loss without the penalties, and the new fixed weights."""
        recipe, inputs = self._recipe, _inputs(table, batch.rows, batch.parameters)
        logits, fixed = self.model.stateless_call(trainable, fixed, inputs, training=True)
        each = event_losses(ops, recipe, self._outputs.kind, logits, batch.process, batch.weights)
        penalty = batch.penalties * input_penalty(ops, trainable[0]) if recipe.sparsity else 0
        if recipe.l1 or recipe.l2:
            penalty += weight_penalty(ops, recipe, trainable)
        return ops.mean(each) + penalty, (ops.mean(each), fixed)

    def _steps(self, state: State, table: Tensor, batches: Batches, steps: Tensor) -> Tensor:
        gradients_of = value_and_grad(self._loss, has_aux=True)

        def step(number: Tensor, carried: tuple[State, Tensor]) -> tuple[State, Tensor]:
            ((trainable, fixed), optimizer), total = carried
            batch = Batches(*(array[number] for array in batches))
            (_, (value, fixed)), gradients = gradients_of(trainable, fixed, table, batch)
            optimizer[self._rate] = batch.learning_rates
            trainable, optimizer = self._optimizer.stateless_apply(optimizer, gradients, trainable)
            return State(Weights(trainable, fixed), optimizer), total + value

        return ops.fori_loop(0, steps, step, (state, ops.zeros(())))


_network = lru_cache(maxsize=32)(Network)


def network_for(recipe: Recipe, width: int, outputs: Outputs) -> Network:
    with TRACING:
        return _network(recipe, width, outputs)


def _inputs(table: Tensor, rows: Tensor, parameters: Tensor) -> Tensor:
    return ops.concatenate([table[rows], parameters], axis=1)


def _initial(variable: keras.Variable, random: np.random.Generator) -> np.ndarray:
    """Keras's LecunNormal for a kernel, without a compilation a shape."""
    shape = variable.shape
    if variable.dtype == "uint32":
        return np.asarray(random.integers(2**32, dtype=np.uint32))
    if len(shape) == 1:
        return np.asarray(variable.value)
    inputs = np.prod(shape[:-1]) if len(shape) == 4 else shape[-2]
    draws = random.standard_normal(2 * int(np.prod(shape)) + 100, np.float32)
    within_two_sigma = draws[np.abs(draws) < 2][: np.prod(shape)].reshape(shape)
    return within_two_sigma * np.float32(inputs**-0.5 / 0.87962566)  # restores the variance


def padded(array: np.ndarray, length: int) -> np.ndarray:
    """One shape for every call means one compilation."""
    if len(array) == length:
        return array
    return np.concatenate([array, np.zeros((length - len(array), *array.shape[1:]), array.dtype)])
