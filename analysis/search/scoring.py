"""The second stage: every classifier's score for every event, trained only where not cached."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bsmkit.analysis.search.dataset import Dataset
from bsmkit.analysis.search.plan import Learner
from bsmkit.classifiers.examples import Examples
from bsmkit.classifiers.schema import DESCRIPTION, WEIGHTS
from bsmkit.classifiers.splits import MIN_TRAINING_EVENTS, has_enough_events, split
from bsmkit.processors.selected import NOMINAL
from bsmkit.support.digest import code_digest, digest
from bsmkit.support.executor import Executor
from bsmkit.support.files import file_name
from bsmkit.support.folder import RunFolder

_TRAINING_CODE = (
    *("classifiers", "analysis/search/dataset.py"),
    *("analysis/search/learning.py", "analysis/search/scoring.py"),
)


@dataclass(frozen=True)
class Scores:
    """What is fitted, for each row of the dataset: a classifier's log-odds, or a feature."""

    learner: Learner
    values: np.ndarray
    """One row, or one for each mass of a parameterised network."""
    usable: np.ndarray
    """False for simulated events that the classifier's recipe keeps for training."""
    diagnostics: dict[str, Any] = field(default_factory=dict)
    cached: Path | None = None
    repeats: np.ndarray | None = None
    """Shape `(repeat_count, *values.shape)`: what `values` is the mean of, if it is one."""


@dataclass(frozen=True)
class Job:
    """A classifier with its events and its places in the cache."""

    learner: Learner
    examples: Examples
    model: Path
    """Its parent holds the single networks, which a larger number of repeats uses again."""
    scores: Path

    @property
    def diagnostics(self) -> Path:
        """Written last, so it marks the model as whole."""
        return self.model / "diagnostics.json"


def score(
    dataset: Dataset, learners: list[Learner], folder: RunFolder, executor: Executor
) -> tuple[dict[str, Scores], list[str]]:
    """The scores by classifier, and a note on each classifier that could not be trained."""
    config, settings = dataset.config, dataset.config.classifier
    jobs = [_job(dataset, learner, folder) for learner in learners if learner.kind != "feature"]
    enough = partial(has_enough_events, recipe=settings, seed=config.seed, repeats=settings.repeats)
    skipped = [job.learner.name for job in jobs if not enough(job.examples)]
    by_name = {job.learner.name: job for job in jobs if job.learner.name not in skipped}
    if missing := [job for job in by_name.values() if not job.scores.exists()]:
        from bsmkit.analysis.search.learning import learn  # a cached run needs no Keras

        learn(dataset, missing, executor)

    usable = held_out(dataset)
    scores = {}
    for learner in learners:
        if learner.kind == "feature":
            scores[learner.name] = feature_scores(dataset, learner.name)
        elif job := by_name.get(learner.name):
            diagnostics = _publish(job, folder) if learner.kind == "network" else {}
            shape = (-1, len(learner.masses) or 1, len(usable))
            repeats = np.asarray(np.memmap(job.scores, np.float32, "r")).reshape(shape)
            values = repeats.mean(axis=0)
            scores[learner.name] = Scores(learner, values, usable, diagnostics, job.scores, repeats)
    notes = [
        f"{name} was not trained: it needs {MIN_TRAINING_EVENTS} selected events of signal and "
        f"of background to train each of its {config.classifier.folds} networks."
        for name in skipped
    ]
    return scores, notes


def forget_other_scores(kept: Iterable[Scores], folder: RunFolder) -> None:
    """Models are small and slow to make, so they stay in the cache. Scores are neither."""
    folder.prune("scores", keep={scores.cached for scores in kept}.__contains__)


def feature_scores(dataset: Dataset, feature: str) -> Scores:
    usable = np.ones(len(dataset.events), bool)
    return Scores(Learner(feature, "feature"), dataset.column(feature)[None], usable)


def held_out(dataset: Dataset) -> np.ndarray:
    config = dataset.config
    usable = split(dataset.events, config.classifier, config.seed).is_test
    for (sample, _), part in dataset.parts.items():
        if config.samples[sample].kind == "data":  # nothing is trained on data
            usable[part.rows] = True
    return usable


def _job(dataset: Dataset, learner: Learner, folder: RunFolder) -> Job:
    config = dataset.config
    masses = config.families[learner.family] if learner.family else {}
    examples = dataset.examples({s: [masses[s]] if masses else [] for s in learner.signals})
    groups = [*sorted(config.groups("background")), *learner.signals]
    key = digest(
        code_digest(*_TRAINING_CODE, libraries=("keras", "jax", "scikit-learn")),
        [learner.kind, config.classifier.training.model_dump(), config.seed],
        [dataset.features, model_context(dataset)],
        [dataset.fingerprints[s, NOMINAL] for group in groups for s in dataset.samples_of(group)],
        [examples.events, examples.process, examples.weights, examples.parameters],
    )
    repeats = config.classifier.repeats if learner.kind == "network" else 1
    scores = digest(key, repeats, list(dataset.fingerprints.values()), learner.masses)
    model = folder.cached("models", key) / f"repeats-{repeats}"
    return Job(learner, examples, model, folder.cached("scores", scores))


def model_context(dataset: Dataset) -> dict[str, Any]:
    """What a saved model needs, beside its features' definitions, to be used on new files."""
    return dataset.config.model_dump(include={"collections", "objects", "cuts", "features"})


def _publish(job: Job, folder: RunFolder) -> dict[str, Any]:
    for file in (DESCRIPTION, WEIGHTS):
        folder.copy(f"models/{file_name(job.learner.name)}/{file}", job.model / file)
    return json.loads(job.diagnostics.read_bytes())
