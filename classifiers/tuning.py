"""A Bayesian search over recipes, on Optuna. It can stop after any trial, and go on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import optuna
from optuna.trial import TrialState

from bsmkit.classifiers.spaces import Space, settings_at
from bsmkit.classifiers.training import History
from bsmkit.configs.classifier import Recipe
from bsmkit.support.errors import FitError

Objective = Callable[[dict[str, Any], Callable[[History], None]], float]
"""Trains with some settings changed, calling back after each epoch. Lower is better."""

RANDOM_TRIALS = 8
MOST_VALIDATION = 0.2  # of a trial's events


@dataclass(frozen=True)
class Trial:
    point: dict[str, Any]
    value: float | None
    """None if it was pruned, or diverged."""
    losses: list[float] = field(repr=False)

    @property
    def settings(self) -> dict[str, Any]:
        return settings_at(self.point)


def trial_recipe(recipe: Recipe, judged: float) -> Recipe:
    """A trial trains one network, and is judged on this share of the events."""
    stopping = min(recipe.validation, MOST_VALIDATION)
    return recipe.model_copy(update={"folds": 1, "test": judged, "validation": stopping})


def further_trials(
    objective: Objective, space: Space, earlier: list[Trial], seed: int
) -> Iterator[Trial]:
    """Trials without end. The first is the recipe itself; a hopeless one is pruned early."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(pruner=optuna.pruners.MedianPruner(n_warmup_steps=2))
    for trial in earlier:
        study.add_trial(
            optuna.trial.create_trial(
                state=TrialState.PRUNED if trial.value is None else TrialState.COMPLETE,
                value=trial.value,
                params=trial.point,
                distributions=space.ranges,
                intermediate_values=dict(enumerate(trial.losses)),
            )
        )
    if not earlier:
        study.enqueue_trial({key: space.start[key] for key in space.ranges})
    while True:
        # A seed for each trial makes a resumed search equal to an unbroken one.
        own_seed = (seed + 1000 * len(study.trials)) % 2**32
        study.sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=own_seed)
        yield _run(objective, study, study.ask(space.ranges))


def _run(objective: Objective, study: optuna.Study, trial: optuna.Trial) -> Trial:
    losses: list[float] = []

    def on_epoch(history: History) -> None:
        losses.append(history.held_out[-1])
        trial.report(losses[-1], len(losses) - 1)
        if trial.should_prune():
            raise optuna.TrialPruned

    try:
        value = objective(settings_at(trial.params), on_epoch)
    except optuna.TrialPruned, FitError:
        study.tell(trial, state=TrialState.PRUNED)
        return Trial(trial.params, None, losses)
    study.tell(trial, value)
    return Trial(trial.params, value, losses)
