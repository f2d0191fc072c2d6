"""Training a study's networks side by side. Each is cached as it finishes, so a kill loses few."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bsmkit.classifiers.forward import Weights
from bsmkit.support.executor import Executor
from bsmkit.support.files import written_whole
from bsmkit.support.progress import track

if TYPE_CHECKING:
    from bsmkit.classifiers.training import History

Folds = tuple[tuple[Weights, ...], list[dict[str, Any]]]
"""A model's networks, and the history of each."""


def trained_folds[Task](
    fit: Callable[[Task, int], tuple[Weights, History]],
    models: Mapping[Path, Task],
    folds: int,
    executor: Executor,
) -> dict[Path, Folds]:
    """Call `fit(task, fold)` for each fold that a model's folder in the cache lacks."""

    def in_numpy(task: tuple[Task, int]) -> tuple[Weights, dict[str, Any]]:
        weights, history = fit(*task)
        return Weights(*(list(map(np.asarray, part)) for part in weights)), asdict(history)

    paths = {model: [model / f"fold-{fold}.npz" for fold in range(folds)] for model in models}
    missing = {
        path: (task, fold)
        for model, task in models.items()
        for fold, path in enumerate(paths[model])
        if not path.exists()
    }
    fits = executor.as_done(in_numpy, missing, threads=True)
    for path, ((trainable, fixed), history) in track(fits, "Training networks", len(missing)):
        with written_whole(path) as partial:
            np.savez(partial, *trainable, *fixed, json.dumps([len(trainable), history]))
    return {model: _read(own) for model, own in paths.items()}


def _read(paths: list[Path]) -> Folds:
    networks, histories = [], []
    for path in paths:
        with np.load(path) as stored:
            *arrays, notes = stored.values()
        trainable, history = json.loads(str(notes))
        networks.append(Weights(arrays[:trainable], arrays[trainable:]))
        histories.append(history)
    return tuple(networks), histories
