"""The one training loop."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import ceil

import numpy as np

from bsmkit.classifiers.backend import on_device
from bsmkit.classifiers.examples import Examples
from bsmkit.classifiers.forward import Weights
from bsmkit.classifiers.losses import losses_of
from bsmkit.classifiers.network import Batches, Network, network_for, padded
from bsmkit.classifiers.quasi_newton import descend
from bsmkit.classifiers.scaling import scaling
from bsmkit.classifiers.splits import split
from bsmkit.configs.classifier import Recipe
from bsmkit.support.errors import FitError, InputError
from bsmkit.support.stopping import stop_if_dropped

PLATEAU_FACTOR = 1 / 3
WARM_UP = 0.05  # of a cosine schedule
MIN_STEPS = 400  # of balanced sampling, however few the events
MONITORED_EVENTS = 4096
SCALING_EVENTS = 20_000
LEAST_SHARE = 0.01  # of a signal in a mixture, beside the largest
HARDNESS_POWER = 1.5
SWITCHED_OFF = 0.005  # the norm of an input's embedding; one in use has 0.1 or more


@dataclass
class History:
    """The loss at each epoch, on the training events and on others."""

    training: list[float] = field(default_factory=list)
    held_out: list[float] = field(default_factory=list)
    events_seen: int = 0
    watched: list[dict[str, dict[str, float]]] = field(default_factory=list)
    """At each epoch, further metrics on "training" and "held_out" events."""


class Trainer:
    """Trains any number of networks on rows of one table of inputs, which stays on the device."""

    def __init__(self, inputs: np.ndarray, recipe: Recipe) -> None:
        if inputs.shape[1] == 0:
            raise InputError("classifier.features: physical inputs leave azimuths out. Add others.")
        self.inputs, self.recipe = inputs, recipe
        self.table = on_device(inputs)

    def __reduce__(self) -> tuple[type, tuple]:
        """Another machine has its own device."""
        return Trainer, (self.inputs, self.recipe)

    def network(self, examples: Examples) -> Network:
        width = self.inputs.shape[1] + examples.parameters.shape[1]
        return network_for(self.recipe, width, examples.outputs)

    def fit(
        self,
        examples: Examples,
        fold: int,
        seed: int,
        on_epoch: Callable[[History], None] | None = None,
        *,
        start: Weights | None = None,
        attempt: int = 0,
        watch: Callable[[np.ndarray, Examples], dict[str, float]] | None = None,
    ) -> tuple[Weights, History]:
        """Train the network that will score one fold. Nothing it learns depends on that fold.

        A `fold` from `recipe.folds` upwards belongs to a later repeat of the cross-validation.
        It goes on from `start`, if given, and each `attempt` starts elsewhere.
        `watch` turns events' log-odds into metrics.
        """
        recipe, network = self.recipe, self.network(examples)
        random, monitoring = np.random.default_rng([seed, fold, attempt]).spawn(2)
        repeat, fold = divmod(fold, recipe.folds)
        parts = split(examples.events, recipe, seed, repeat)
        training, validation = examples[parts.training(fold)], examples[parts.validation(fold)]
        stops = len(np.unique(validation.process)) > 1
        monitored = self._monitored(validation, examples[parts.test(fold)], stops, monitoring)

        samples = {"held_out": monitored}
        if watch:
            samples["training"] = training.drawn(
                MONITORED_EVENTS, self._weights(training), monitoring
            )

        state = network.start(start or network.initial(self._scaling(training, random), random))
        history, best, stale = History(), state.weights, 0

        def goes_on(weights: Weights, loss: float) -> bool:
            """Take note of an epoch."""
            nonlocal best, stale
            stop_if_dropped()
            if not np.isfinite(loss):
                raise FitError("A network's training diverged. Lower classifier.learning_rate.")
            held_out = self._loss(network, weights, monitored)
            gains = not stops or held_out < min(history.held_out, default=np.inf)
            best, stale = (weights, 0) if gains else (best, stale + 1)
            history.training.append(loss)
            history.held_out.append(held_out)
            if watch:
                found = ((k, watch(self.logits(weights, v), v)) for k, v in samples.items() if v)
                history.watched.append(dict(found))
            if on_epoch:
                on_epoch(history)
            return stale < recipe.patience

        if recipe.optimizer == "lbfgs":
            whole = self._batches(training, np.zeros(1), len(training), random)
            batch = Batches(*(array[0] for array in whole))
            descend(network, state.weights, self.table, batch, recipe.epochs, goes_on)
            return self._mixed(network, best, training, random), history
        rate, steps = recipe.learning_rate, self._steps_an_epoch(training)
        for epoch in range(recipe.epochs):
            rates = self._rates(rate, epoch, steps)
            batches = self._batches(training, rates, recipe.batch_size, random)
            state, loss = network.train(state, self.table, batches)
            history.events_seen += int(np.count_nonzero(batches.weights))
            if not goes_on(state.weights, loss):
                break
            if recipe.schedule == "plateau" and stale and stale % recipe.plateau == 0:
                rate *= PLATEAU_FACTOR
        return self._mixed(network, self._pruned(best), training, random), history

    def _pruned(self, weights: Weights) -> Weights:
        """What the penalty has switched off becomes zero, and then costs no time."""
        if not (self.recipe.sparsity and self.recipe.embedding):
            return weights
        kernel, *others = map(np.asarray, weights.trainable)
        alive = np.linalg.norm(kernel, axis=(1, 2), keepdims=True) > SWITCHED_OFF
        return Weights([kernel * alive, *others], weights.fixed)

    def logits(self, weights: Weights, examples: Examples) -> np.ndarray:
        """For examples that have a task, or one signal."""
        return self.network(examples).logits(
            weights, self.table, examples.rows, examples.parameters
        )

    def _monitored(
        self, validation: Examples, scored: Examples, stops: bool, random: np.random.Generator
    ) -> Examples:
        """The events behind the held-out curve. The scored ones are watched, and decide nothing."""
        if stops:
            return validation.weighted(self._weights(validation) * len(validation), random)
        if not scored.weights.any():
            return scored
        return scored.drawn(MONITORED_EVENTS, self._weights(scored), random)

    def _weights(self, examples: Examples) -> np.ndarray:
        recipe = self.recipe
        return examples.balanced_weights(recipe.weight_power, recipe.signal_share)

    def _losses(self, network: Network, weights: Weights, examples: Examples) -> np.ndarray:
        logits = network.logits(weights, self.table, examples.rows, examples.parameters)
        return losses_of(self.recipe, logits, examples)

    def _loss(self, network: Network, weights: Weights, examples: Examples) -> float:
        return float(self._losses(network, weights, examples).sum() / max(len(examples), 1))

    def _mixed(
        self, network: Network, weights: Weights, training: Examples, random: np.random.Generator
    ) -> Weights:
        """Give a hard signal more of the merged output, where easy ones would take all the top."""
        if training.task or training.outputs.size == 1:
            return weights
        signals = training[training.labels > 0]
        sample = signals.drawn(MONITORED_EVENTS, self._weights(signals), random)
        *others, biases = weights.trainable
        each = self._losses(network, weights, sample)
        hardness = np.bincount(sample.process - 1, each, len(biases)).clip(min=1e-30)
        shares = np.maximum((hardness / hardness.max()) ** HARDNESS_POWER, LEAST_SHARE)
        offsets = np.log(shares / shares.mean()).astype(np.float32)
        return Weights([*others, biases + offsets], weights.fixed)

    def _scaling(self, training: Examples, random: np.random.Generator) -> tuple[np.ndarray, ...]:
        sample = training[random.permutation(len(training))[:SCALING_EVENTS]]
        values = np.hstack([self.inputs[sample.rows], sample.with_drawn_parameters(random)])
        return scaling(values, self.recipe)

    def _steps_an_epoch(self, training: Examples) -> int:
        recipe = self.recipe
        steps = ceil(len(training) / recipe.batch_size)
        if recipe.sampling == "all":
            return steps
        steps *= min(_signals(training), 2)  # several signals are more to learn
        fewest, most = (ceil(total / recipe.epochs) for total in (MIN_STEPS, recipe.max_steps))
        return min(max(steps, fewest), most)

    def _rates(self, rate: float, epoch: int, steps: int) -> np.ndarray:
        if self.recipe.schedule != "cosine":
            return np.full(steps, rate)
        done = (epoch + (np.arange(steps) + 0.5) / steps) / self.recipe.epochs
        return rate * np.minimum(done / WARM_UP, 1) * (1 + np.cos(np.pi * done)) / 2

    def _batches(
        self,
        training: Examples,
        rates: np.ndarray,
        size: int,
        random: np.random.Generator,
    ) -> Batches:
        steps = len(rates)
        if self.recipe.sampling == "balanced":
            chosen = training.drawn(steps * size, self._weights(training), random)
        else:
            chosen = training[random.permutation(len(training))]
            chosen = chosen.weighted(self._weights(chosen) * steps * size, random)
        process = chosen.process if training.task else chosen.process.clip(max=_signals(training))
        # Real rows fill the last batch, for the sake of batch normalisation, and weigh nothing.
        filled = np.arange(steps * size).reshape(steps, size) % len(chosen)
        rows, process = (column.astype(np.int32)[filled] for column in (chosen.rows, process))
        parameters = chosen.parameters.astype(np.float32)[filled]
        weights = padded(chosen.weights.astype(np.float32), steps * size).reshape(steps, size)
        # Noise shrinks as the root of the number of events, and so does the guard against it.
        # An input may serve only one of several signals, and must not be lost for that.
        penalty = self.recipe.sparsity / np.sqrt(len(training) * _signals(training))
        penalties = np.full(steps, penalty, np.float32)
        return Batches(rows, parameters, process, weights, rates.astype(np.float32), penalties)


def _signals(examples: Examples) -> int:
    return 1 if examples.task else examples.outputs.size
