"""Training the classifiers of a study side by side, and scoring its events with them."""

import json
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from bsmkit.analysis.folds import trained_folds
from bsmkit.analysis.search.dataset import BLOCK, Dataset
from bsmkit.analysis.search.scoring import Job, model_context
from bsmkit.classifiers.backend import on_device
from bsmkit.classifiers.diagnostics import importance_among, importance_sample, overtraining
from bsmkit.classifiers.encoding import encoded
from bsmkit.classifiers.examples import Examples
from bsmkit.classifiers.forward import Tensor
from bsmkit.classifiers.model import Classifier, load_classifier
from bsmkit.classifiers.network import padded
from bsmkit.classifiers.splits import split
from bsmkit.classifiers.training import Trainer
from bsmkit.classifiers.training_record import TrainingRecord, hash_features
from bsmkit.support.executor import Executor
from bsmkit.support.files import write_text, written_whole
from bsmkit.support.progress import track

BLOCKS_AT_ONCE = 32  # about a gigabyte, and as many as one reader can supply
Scorer = Callable[[Tensor, np.ndarray], np.ndarray]
"""From a table of inputs and its events' hashes to log-odds of shape `(repeat, mass, event)`."""


def learn(dataset: Dataset, jobs: list[Job], executor: Executor) -> None:
    """Put each job's model and scores into the cache."""
    config = dataset.config
    encode = partial(encoded, features=dataset.features, inputs=config.classifier.inputs)
    with threadpool_limits(1):
        _score(dataset, jobs, encode, _trained(dataset, jobs, encode, executor), executor)


def _trained(
    dataset: Dataset, jobs: list[Job], encode: Callable, executor: Executor
) -> list[Scorer]:
    """Only the events that these jobs learn from are held in memory."""
    untrained = [job for job in jobs if not job.diagnostics.exists()]
    untrained.sort(key=lambda job: -len(job.examples))  # the longest first, so none runs alone
    baselines = {}
    if untrained:
        rows = np.unique(np.concatenate([job.examples.rows for job in untrained]))
        trainer = Trainer(dataset.values(rows, encode), dataset.config.classifier.training)
        examples = {
            job.model: replace(job.examples, rows=np.searchsorted(rows, job.examples.rows))
            for job in untrained
        }
        networks = [job for job in untrained if job.learner.kind == "network"]
        _train_networks(dataset, networks, trainer, examples, executor)
        tasks = {
            job.model: (job.learner.kind, examples[job.model])
            for job in untrained
            if job.learner.kind != "network"
        }
        fits = executor.as_done(
            partial(_baseline, trainer, dataset.config.seed), tasks, threads=True
        )
        baselines = dict(track(fits, "Training baselines", len(tasks)))
    return [
        baselines.get(job.model) or partial(_logits, load_classifier(job.model), job.learner.masses)
        for job in jobs
    ]


def _train_networks(
    dataset: Dataset, jobs: list[Job], trainer: Trainer, examples: dict, executor: Executor
) -> None:
    recipe, seed = trainer.recipe, dataset.config.seed
    models = {job.model.parent: examples[job.model] for job in jobs}
    network_count = dataset.config.classifier.repeats * recipe.folds
    trained = trained_folds(
        lambda own, fold: trainer.fit(own, fold, seed), models, network_count, executor
    )
    folds = {job.model: trained[job.model.parent] for job in jobs}

    samples = [
        importance_sample(
            job.examples[split(job.examples.events, recipe, seed).test(0)], recipe, seed
        )
        for job in jobs
    ]
    shown = np.unique(np.concatenate([np.zeros(0, int), *(sample.rows for sample in samples)]))
    values, tasks = dataset.values(shown), {}
    feature_hashes, missing_fractions = _summarise_features(dataset)
    for job, sample in zip(jobs, samples, strict=True):
        parameters, context = ("mass",) if job.learner.family else (), model_context(dataset)
        model = Classifier(dataset.features, recipe, seed, folds[job.model][0], parameters, context)
        record = TrainingRecord.from_events(
            feature_hashes=feature_hashes[job.examples.rows],
            event_ids=job.examples.events,
            parts=split(job.examples.events, recipe, seed),
            fold_count=recipe.folds,
            missing_fractions=missing_fractions,
        )
        replace(model, training_record=record).save(job.model)
        features = values[np.searchsorted(shown, sample.rows)]
        tasks[job.diagnostics] = model, examples[job.model], features, sample
    found = executor.as_done(partial(_diagnostics, trainer), tasks, threads=True)
    for path, diagnostics in track(found, "Checking networks", len(tasks)):
        write_text(path, json.dumps({"histories": folds[path.parent][1]} | diagnostics))


def _summarise_features(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's feature hash, and each feature's highest missing fraction in a part."""
    part_ends = np.array([part.rows.stop for part in dataset.parts.values()])
    hashes = np.empty(len(dataset.events), np.uint64)
    missing_counts = np.zeros((len(part_ends), len(dataset.features)))
    for rows, values in dataset.blocks():
        hashes[rows] = hash_features(values)
        part_indices = np.searchsorted(part_ends, rows, side="right")
        for index in np.unique(part_indices):
            missing_counts[index] += np.isnan(values[part_indices == index]).sum(axis=0)
    part_sizes = np.diff(part_ends, prepend=0).clip(min=1)
    return hashes, (missing_counts / part_sizes[:, None]).max(axis=0)


def _diagnostics(
    trainer: Trainer, task: tuple[Classifier, Examples, np.ndarray, Examples]
) -> dict[str, Any]:
    classifier, examples, features, sample = task
    return {
        "overtraining": asdict(overtraining(classifier, trainer.table, examples)),
        "importance": importance_among(classifier, features, sample),
    }


def _baseline(trainer: Trainer, seed: int, task: tuple[str, Examples]) -> Scorer:
    from bsmkit.classifiers.baselines import Baseline  # scikit-learn is slow to import

    kind, examples = task
    baseline = Baseline(kind, trainer.inputs, examples, trainer.recipe, seed)
    return lambda table, events: baseline.logits(np.asarray(table)[: len(events)], events)[
        None, None
    ]


def _logits(
    classifier: Classifier, masses: tuple[float, ...], table: Tensor, events: np.ndarray
) -> np.ndarray:
    points = [[mass] for mass in masses] or [[]]
    return np.stack([classifier.compute_repeat_logits(table, events, p) for p in points], axis=1)


def _score(
    dataset: Dataset, jobs: list[Job], encode: Callable, scorers: list[Scorer], executor: Executor
) -> None:
    """Every event passes through all classifiers, a block at a time."""

    def scored(block: tuple[np.ndarray, np.ndarray, np.ndarray]) -> tuple[np.ndarray, list]:
        rows, events, values = block
        table = on_device(padded(encode(values), BLOCK))  # one shape, so one compilation
        return rows, [scorer(table, events) for scorer in scorers]

    size = len(dataset.events)
    repeats = dataset.config.classifier.repeats
    scores = [
        np.empty(
            (repeats if job.learner.kind == "network" else 1, len(job.learner.masses) or 1, size),
            np.float32,
        )
        for job in jobs
    ]
    blocks = ((rows, dataset.events[rows], values) for rows, values in dataset.blocks())
    results = executor.map_in_threads(scored, blocks, at_most=BLOCKS_AT_ONCE)
    for rows, found in track(results, "Scoring events", -(-size // BLOCK)):
        for whole, part in zip(scores, found, strict=True):
            whole[..., rows] = part
    for job, values in zip(jobs, scores, strict=True):
        with written_whole(job.scores) as path:
            path.write_bytes(values.data)
