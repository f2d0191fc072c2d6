"""The paper's methods: each pair of processes gets a classifier of its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby

import numpy as np
from threadpoolctl import threadpool_limits

from bsmkit.analysis.monojet.contests import TEST_SETS, Contest, Outcome, dealt, judged
from bsmkit.analysis.monojet.processes import Processes, backgrounds, pools_among
from bsmkit.classifiers.baselines import fitted_baseline
from bsmkit.classifiers.evaluation import calibration
from bsmkit.classifiers.examples import Examples
from bsmkit.classifiers.forward import Weights
from bsmkit.classifiers.images import pixels
from bsmkit.classifiers.metrics import roc
from bsmkit.classifiers.sets import Pool, Sets
from bsmkit.classifiers.splits import split
from bsmkit.classifiers.training import Trainer
from bsmkit.configs import MonojetConfig
from bsmkit.configs.monojet import IMAGE_METHODS, Method
from bsmkit.support.executor import Executor

VALIDATION_SETS = 250  # at least
MOST_VALIDATION_SETS = 2000
ATTEMPTS = 4
NARROW = 4  # units, with which even a live network may learn nothing
ALIVE = 0.53  # an AUC on the validation events
Key = tuple[str, float]


@dataclass(frozen=True)
class Dealt:
    """One process's sets. No event is in two of the three parts."""

    training: Sets
    validation: Sets
    test: Sets
    first: int
    """Where they begin in their table, in that order."""

    @property
    def members(self) -> np.ndarray:
        return np.concatenate(
            [part.members for part in (self.training, self.validation, self.test)]
        )

    @property
    def test_rows(self) -> np.ndarray:
        return self.first + len(self.training) + len(self.validation) + np.arange(len(self.test))


class PaperMethods:
    def __init__(self, config: MonojetConfig, processes: Processes) -> None:
        self._config, self._processes = config, processes
        self._events = np.concatenate([process.events for process in processes.values()])
        self._pools = cache(self._split)

    def outcomes(
        self, contests: list[Contest], executor: Executor
    ) -> Iterator[tuple[Contest, Outcome]]:
        """Contests with one kind of input share a table, so each network is compiled once."""

        def kind(contest: Contest) -> tuple[bool, int]:
            return contest.method in IMAGE_METHODS, contest.events_per_sample

        with threadpool_limits(1):
            for (of_images, _), group in groupby(sorted(contests, key=kind), kind):
                own = list(group)
                sets, inputs = self._dealt(own), self._inputs(of_images)
                table = np.concatenate(
                    [inputs[d.members].reshape(len(d.members), -1) for d in sets.values()]
                )
                trainers = {
                    m: Trainer(table, self._config.recipe(m)) for m in {c.method for c in own}
                }
                held = partial(_held, trainers, sets, self._events, self._config.seed)
                yield from executor.as_done(held, {c: c for c in own}, threads=True)

    def _inputs(self, of_images: bool) -> np.ndarray:
        """A row for each event: its pixel, or its features."""
        image = self._config.image
        features = [image.x, image.y] if of_images else self._config.inputs
        values = np.concatenate([process.values(features) for process in self._processes.values()])
        if not of_images:
            return values
        ranges = [image.ranges[name] for name in features]
        return pixels(values[:, 0], values[:, 1], image.bins, ranges).astype(np.float32)

    def _split(self, name: str) -> list[Pool]:
        """The events for training, for validation and for the test."""
        process, config = self._processes[name], self._config
        parts = split(process.events, config.recipe("dnn"), config.seed)
        chosen = parts.training(0), parts.validation(0), parts.test(0)
        return pools_among(self._processes, name, chosen, config.inputs)

    def _dealt(self, contests: list[Contest]) -> dict[Key, Dealt]:
        found, first, shares = {}, 0, backgrounds(self._processes)
        for contest in contests:
            for name in (contest.a, contest.b):
                if (key := (name, contest.signal_fraction)) in found:
                    continue
                random = self._processes[name].random(self._config.seed, contest.events_per_sample)
                training, validation, test = (
                    dealt(
                        self._pools(name)[part],
                        [(self._pools(other)[part], share) for other, share in shares.items()],
                        contest,
                        random,
                        at_least,
                    )
                    for part, at_least in enumerate((0, VALIDATION_SETS, TEST_SETS))
                )
                found[key] = Dealt(training, validation, test, first)
                first += len(training) + len(validation) + len(test)
        return found


def _examples(sets: Dealt, hashes: np.ndarray, process: int, share: float) -> Examples:
    """A set has the hash of its first event, which puts it in the part of all its events."""
    training = np.arange(round(share * len(sets.training)))
    validation = np.arange(min(len(sets.validation), MOST_VALIDATION_SETS))
    parts = (sets.training, training), (sets.validation, validation)
    rows = sets.first + np.concatenate([training, len(sets.training) + validation])
    events = np.concatenate([hashes[part.members[some, 0]] for part, some in parts])
    weights = np.concatenate([part.weights[some] for part, some in parts])
    return Examples(rows, events, np.full(len(rows), process), weights, np.empty((len(rows), 0)))


def _held(
    trainers: dict[Method, Trainer],
    sets: dict[Key, Dealt],
    hashes: np.ndarray,
    seed: int,
    contest: Contest,
) -> Outcome:
    a, b = (sets[name, contest.signal_fraction] for name in (contest.a, contest.b))
    examples = Examples.joined(
        _examples(a, hashes, 1, contest.share), _examples(b, hashes, 0, contest.share)
    )
    trainer, tested = trainers[contest.method], (a.test_rows, b.test_rows)
    if contest.method == "logistic":
        estimator = fitted_baseline("sgd", trainer.inputs, examples, trainer.recipe, seed)
        first, second = (estimator.decision_function(trainer.inputs[rows]) for rows in tested)
        return judged([((first, second), (a.test, b.test))])

    checked = examples[split(examples.events, trainer.recipe, seed).validates]
    weights, logits = _fitted(trainer, examples, checked, seed)
    # Adadelta's steps swing the output's offset, which the accuracy would feel.
    slope, offset = calibration(logits, checked.labels, checked.balanced_weights(1.0))
    network = trainer.network(examples)
    first, second = (
        slope * network.logits(weights, trainer.table, rows, np.empty((len(rows), 0))) + offset
        for rows in tested
    )
    return judged([((first, second), (a.test, b.test))])


def _fitted(
    trainer: Trainer, examples: Examples, checked: Examples, seed: int
) -> tuple[Weights, np.ndarray]:
    """The network and its validation log-odds. Narrow ReLU layers may die, and then start again."""
    attempts = []
    for attempt in range(ATTEMPTS):
        weights, _ = trainer.fit(examples, 0, seed, attempt=attempt)
        logits = trainer.logits(weights, checked)
        attempts.append((roc(logits, checked.labels, checked.weights).auc, weights, logits))
        commonest = np.unique(logits, return_counts=True)[1].max() / len(logits)
        if attempts[-1][0] > ALIVE or (commonest < 0.5 and min(trainer.recipe.layers) > NARROW):
            break
    return max(attempts, key=lambda found: found[0])[1:]
