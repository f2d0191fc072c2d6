"""Training and calibrating a table's networks, unless they are cached."""

import json
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bsmkit.analysis.folds import trained_folds
from bsmkit.analysis.table.data import TableData
from bsmkit.analysis.table.kept_rows import KEPT_ROWS, save_kept_rows
from bsmkit.analysis.table.update import Earlier
from bsmkit.classifiers.evaluation import calibration
from bsmkit.classifiers.examples import Examples
from bsmkit.classifiers.forward import Weights
from bsmkit.classifiers.model import Classifier, load_classifier
from bsmkit.classifiers.multilabel import metrics_of
from bsmkit.classifiers.schema import HISTORIES
from bsmkit.classifiers.splits import split
from bsmkit.classifiers.training import History, Trainer
from bsmkit.configs import TableConfig
from bsmkit.support.digest import code_digest, digest
from bsmkit.support.executor import Executor
from bsmkit.support.files import write_text, written_whole
from bsmkit.support.folder import RunFolder


@dataclass(frozen=True)
class Trained:
    model: Classifier
    trainer: Trainer
    histories: list[dict[str, Any]]
    cached: Path
    held_out_logits: np.ndarray
    """Of the `held_out` rows, each through a network that did not train on it."""

    def scores(self, examples: Examples, model: Classifier | None = None) -> np.ndarray:
        """Of rows that are new to all networks."""
        model = model or self.model
        return model.calibrated(model.mean_logits(self.trainer.table, examples.rows, []))


def trained(
    config: TableConfig,
    data: TableData,
    earlier: Earlier | None,
    folder: RunFolder,
    executor: Executor,
) -> Trained:
    trainer, context = Trainer(data.inputs, data.recipe), _context(config, data, earlier)
    key = digest(
        code_digest("classifiers", "analysis/table", libraries=("keras", "jax")),
        [data.recipe.model_dump(), config.seed, data.features, data.formulas, context],
        [data.inputs, data.learning, data.sample, earlier and earlier.model.version],
        data.training_record,
    )
    cached = folder.cached("models", key)
    learning, seed = data.learning, config.seed
    watch = partial(metrics_of, data.recipe) if config.is_multilabel else None

    def fit(start: Classifier | None, fold: int) -> tuple[Weights, History]:
        return trainer.fit(
            learning, fold, seed, start=start.folds[fold] if start else None, watch=watch
        )

    if is_cached := (cached / HISTORIES).exists():
        model = load_classifier(cached)
    else:
        starts = {cached: earlier.model if earlier else None}
        weights, histories = trained_folds(fit, starts, data.recipe.folds, executor)[cached]
        model = Classifier(
            data.features, data.recipe, config.seed, weights, (), context, data.formulas
        )
        model = replace(model, by_event=False, training_record=data.training_record)
        if config.is_multilabel:
            model = replace(model, kind="labels", outputs=tuple(data.columns.labels))
    unseen = held_out(model, learning)
    logits = model.logits(trainer.table, unseen.events, [], unseen.rows).astype(float)
    if not is_cached:
        replace(model, calibration=_calibration(model, logits, unseen)).save(cached)
        with written_whole(cached / KEPT_ROWS) as path:
            save_kept_rows(path, *data.sample)
        write_text(cached / HISTORIES, json.dumps(histories))
        model = load_classifier(cached)
    histories = json.loads((cached / HISTORIES).read_bytes())
    return Trained(model, trainer, histories, cached, logits)


def _context(config: TableConfig, data: TableData, earlier: Earlier | None) -> dict[str, Any]:
    """What `predict` and an update need to know of the table."""
    roles = {
        key: getattr(data.columns, key)
        for key in ("labels", "features", "declared_features", "weight", "id", "names")
    }
    rate = earlier.model.context["learning_rate"] if earlier else data.recipe.learning_rate
    own = {"classes": data.classes, "test": config.test_share, "learning_rate": rate}
    return roles | own | {"threshold": config.threshold}


def held_out(model: Classifier, learning: Examples) -> Examples:
    """The rows outside the test part that their own fold's network did not train on."""
    parts = split(learning.events, model.recipe, model.seed)
    return learning[parts.is_test | parts.validates]


def _calibration(model: Classifier, logits: np.ndarray, unseen: Examples) -> tuple[Any, Any]:
    columns = zip(logits.reshape(len(logits), -1).T, unseen.targets.T, strict=True)
    slopes, offsets = zip(*(calibration(*pair, unseen.weights) for pair in columns), strict=True)
    return (list(slopes), list(offsets)) if model.outputs else (slopes[0], offsets[0])
