"""Training the one network over all processes, whose outputs are their log-likelihoods."""

import json
from pathlib import Path

import numpy as np
from scipy.special import softmax

from bsmkit.analysis.folds import Folds, trained_folds
from bsmkit.analysis.monojet.processes import Processes, backgrounds
from bsmkit.classifiers.examples import Examples
from bsmkit.classifiers.formulas import Formulas
from bsmkit.classifiers.forward import Weights
from bsmkit.classifiers.model import Classifier, load_classifier
from bsmkit.classifiers.schema import HISTORIES, Feature, Outputs
from bsmkit.classifiers.splits import split
from bsmkit.classifiers.training_record import (
    TrainingRecord,
    compute_missing_fractions,
    hash_features,
)
from bsmkit.configs import MonojetConfig
from bsmkit.configs.definitions import as_written
from bsmkit.support.digest import code_digest, digest
from bsmkit.support.executor import Executor
from bsmkit.support.files import write_text
from bsmkit.support.folder import RunFolder

BALANCING_ROUNDS = 10


def pooled_model(
    config: MonojetConfig, processes: Processes, folder: RunFolder, executor: Executor
) -> tuple[Classifier, Path]:
    """The model, and its folder in the cache."""
    ordered = dict(sorted(processes.items()))
    context = config.model_dump(include={"collections", "objects", "cuts", "features", "columns"})
    context["backgrounds"] = backgrounds(ordered)
    context["signals"] = [name for name, p in ordered.items() if p.sample.kind == "signal"]
    context["levels"] = sorted({process.sample.simulated_to for process in ordered.values()})
    context["fewest_events"] = min(len(process.table) for process in ordered.values())
    recipe, formulas = config.recipe("pooled"), Formulas(config.inputs, {}, config.pooled_formulas)
    key = digest(
        code_digest("classifiers", "analysis/monojet", libraries=("keras", "jax")),
        [recipe.model_dump(), config.seed, formulas, context],
        {name: process.fingerprint for name, process in ordered.items()},
    )
    cached = folder.cached("models", key)
    if not (cached / HISTORIES).exists():
        folds, histories = _fits(config, ordered, formulas, cached, executor)
        features = tuple(
            Feature(name, str(as_written(config.features[name]))) for name in config.inputs
        )
        Classifier(
            *(features, recipe, config.seed, folds, (), context, formulas),
            kind="classes",
            outputs=tuple(ordered),
            training_record=_build_training_record(config, ordered),
        ).save(cached)
        write_text(cached / HISTORIES, json.dumps(histories))
    return load_classifier(cached), cached


def _build_training_record(config: MonojetConfig, processes: Processes) -> TrainingRecord:
    recipe = config.recipe("pooled")
    samples = [process.values(config.inputs) for process in processes.values()]
    event_ids = np.concatenate([process.events for process in processes.values()])
    return TrainingRecord.from_events(
        feature_hashes=np.concatenate(list(map(hash_features, samples))),
        event_ids=event_ids,
        parts=split(event_ids, recipe, config.seed),
        fold_count=recipe.folds,
        missing_fractions=compute_missing_fractions(samples),
    )


def _fits(
    config: MonojetConfig,
    processes: Processes,
    formulas: Formulas,
    cached: Path,
    executor: Executor,
) -> Folds:
    from bsmkit.classifiers.training import History, Trainer  # a cached run needs no Keras

    each, recipe = list(processes.values()), config.recipe("pooled")
    inputs = np.concatenate([formulas.inputs(process.values(config.inputs)) for process in each])
    examples = Examples(
        rows=np.arange(len(inputs)),
        events=np.concatenate([process.events for process in each]),
        process=np.repeat(np.arange(len(each)), [len(process.table) for process in each]),
        weights=np.concatenate([process.shares for process in each]),
        parameters=np.empty((len(inputs), 0)),
        task=Outputs("classes", len(each)),
    )
    trainer, parts = Trainer(inputs, recipe), split(examples.events, recipe, config.seed)

    def fit(seed: int, fold: int) -> tuple[Weights, History]:
        (trainable, fixed), history = trainer.fit(examples, fold, seed)
        training = examples[parts.training(fold)]
        logits = trainer.logits(Weights(trainable, fixed), training)
        biases = trainable[-1] + _offsets(logits, training.balanced_weights(1.0))
        return Weights([*trainable[:-1], biases], fixed), history

    return trained_folds(fit, {cached: config.seed}, recipe.folds, executor)[cached]


def _offsets(logits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """What gives each class its even share. A set of r events would feel any offset r times."""
    odds, factors = softmax(logits.astype(float), axis=1), np.ones(logits.shape[1])
    for _ in range(BALANCING_ROUNDS):
        factors = 1 / ((weights / (odds @ factors)) @ odds).clip(min=1e-12)
    return np.log(factors / factors.mean()).astype(np.float32)
