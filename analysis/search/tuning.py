"""Rating a recipe for a search, on events that its limits will never see."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from bsmkit.analysis.events import build_events
from bsmkit.analysis.search.dataset import Dataset
from bsmkit.analysis.search.likelihoods import Likelihoods, roc_curves
from bsmkit.analysis.search.limits import build_cell_workspace
from bsmkit.analysis.search.plan import Learner, plan
from bsmkit.analysis.search.scoring import Scores
from bsmkit.analysis.workspaces import limit_of
from bsmkit.classifiers.encoding import encoded
from bsmkit.classifiers.model import Classifier
from bsmkit.classifiers.spaces import usual_space
from bsmkit.classifiers.splits import has_enough_events, split
from bsmkit.classifiers.training import History, Trainer
from bsmkit.classifiers.tuning import trial_recipe
from bsmkit.configs import Config
from bsmkit.configs.classifier import Recipe
from bsmkit.processors.files import find_files
from bsmkit.support.digest import code_digest, digest
from bsmkit.support.errors import InputError, suggest
from bsmkit.support.executor import Executor
from bsmkit.support.folder import RunFolder

TEST_AFTER_TUNING = 0.7  # for a recipe that would score every event
JUDGED = 0.4  # of the tuning events, as the paper's 0.2 is of its 0.3 + 0.2


def _chosen(config: Config, signals: Sequence[str] | None) -> list[str]:
    for signal in signals or ():
        if signal not in config.signals:
            raise InputError(
                f'--signal: "{signal}" is no signal. {suggest(signal, config.signals)}'
            )
    if not (chosen := signals or [name for name, s in config.signals.items() if s.train]):
        raise InputError("samples: every signal has train: false. Name one with --signal.")
    return sorted(set(chosen))


class SearchJudge:
    """Trains one network for the signals, and rates it on further events. None is a test event."""

    def __init__(
        self,
        config: Config,
        wanted: Sequence[str] | None,
        objective: str,
        folder: RunFolder,
        executor: Executor,
    ) -> None:
        config = config.model_copy(update={"unblind": False})  # model choice never looks at data
        plan(config)
        signals, recipe = _chosen(config, wanted), config.classifier.training
        dataset = Dataset(config, build_events(config, find_files(config), folder, executor).paths)
        self.test = recipe.test if recipe.test < 1 else TEST_AFTER_TUNING
        parts = split(dataset.events, recipe.model_copy(update={"test": self.test}), config.seed)
        is_spare = ~parts.is_test
        self.recipe = trial_recipe(recipe, JUDGED)
        self._seed = config.seed + 1  # the study's own seed would draw the same split again
        self._judged = is_spare & split(dataset.events, self.recipe, self._seed).is_test
        examples = dataset.examples({signal: [] for signal in signals})
        self._examples = examples[is_spare[examples.rows]]
        if not has_enough_events(self._examples, self.recipe, self._seed):
            raise InputError("Too few events are selected to tune on. Simulate more.")
        self.space = usual_space(self.recipe)
        encode = partial(encoded, features=dataset.features, inputs=recipe.inputs)
        self._inputs = dataset.values(np.arange(len(dataset.events)), encode)
        self._dataset, self._signals, self._objective = dataset, signals, objective
        self.key = digest(
            code_digest("classifiers", "stats", "analysis/search", libraries=("keras", "optuna")),
            [objective, signals, self.test, self.recipe.model_dump(), self._seed],
            [list(dataset.fingerprints.values()), [p.weights for p in dataset.parts.values()]],
            config.model_dump(include={"statistics", "systematics", "channels"}),
        )

    def __call__(self, changes: dict[str, Any], on_epoch: Callable[[History], None]) -> float:
        dataset, recipe = self._dataset, Recipe(**self.recipe.model_dump() | changes)
        trainer = Trainer(self._inputs, recipe)
        weights, _ = trainer.fit(self._examples, 0, self._seed, on_epoch)
        classifier = Classifier(dataset.features, recipe, self._seed, (weights,))
        logits = classifier.logits(trainer.table, dataset.events, [])
        scores = Scores(Learner("trial", "network"), logits[None], self._judged)
        if self._objective == "auc":
            values = [-curve.auc for curve in roc_curves(dataset, [scores], self._signals).values()]
        else:
            values = self._log_limits(Likelihoods(dataset, scores))
        if len(values) < len(self._signals):
            raise InputError("A signal has too few selected events to tune on. Simulate more.")
        return float(np.mean(values) if self._objective == "auc" else np.exp(np.mean(values)))

    def block(self, best: dict[str, Any]) -> dict[str, Any]:
        config = self._dataset.config
        settings = {"recipe": config.classifier.recipe, "test": self.test, **best}
        return {"seed": config.seed, "classifier": settings}

    def _log_limits(self, likelihoods: Likelihoods) -> list[float]:
        config = self._dataset.config
        workspaces = [
            build_cell_workspace(config, s, likelihoods.channels({s: 1.0})) for s in self._signals
        ]
        # A ranking needs no toys.
        options = {"cl": config.statistics.cl, "method": "asymptotic", "observed": False}
        limits = [limit_of(workspace, **options) for workspace in workspaces if workspace]
        return [np.log(limit.expected.median) for limit in limits]
