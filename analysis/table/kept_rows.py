"""The sample of a table's rows that is stored beside its model, for later updates."""

from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from bsmkit.classifiers.examples import Examples
from bsmkit.classifiers.model import Classifier
from bsmkit.classifiers.splits import TABLE_TEST, uniform
from bsmkit.classifiers.training_record import (
    TrainingRecord,
    compute_missing_fractions,
    hash_features,
)
from bsmkit.support.errors import InputError

KEPT_ROWS = "kept_rows.npz"
KEPT_VERSION = 1
SAMPLED_ROWS = 40_000
EXAMPLE_COLUMNS = ("events", "process", "weights")


def save_kept_rows(path: Path, values: np.ndarray, examples: Examples) -> None:
    columns = {name: getattr(examples, name) for name in EXAMPLE_COLUMNS}
    np.savez_compressed(path, format_version=KEPT_VERSION, values=values, **columns)


def load_kept_rows(model_directory: Path) -> dict[str, np.ndarray]:
    """Return the arrays of `save_kept_rows`, or an empty mapping if the file does not exist."""
    if not (path := model_directory / KEPT_ROWS).exists():
        return {}
    try:
        with np.load(path, allow_pickle=False) as arrays:
            if arrays["format_version"] > KEPT_VERSION:
                raise InputError(f"{path}: a newer bsmkit saved this. Upgrade bsmkit.")
            return {name: arrays[name] for name in ("values", *EXAMPLE_COLUMNS)}
    except (OSError, EOFError, ValueError, KeyError, BadZipFile) as error:
        raise InputError(f"{path}: is damaged ({error}). Copy it again, or remove it.") from None


def infer_training_record(model: Classifier, kept: dict[str, np.ndarray]) -> TrainingRecord:
    """Return the model's training record, rebuilt from the `kept` rows if it has none."""
    if len(model.training_record.missing_fractions) or not kept:
        return model.training_record
    is_test = uniform(kept["events"], model.seed, TABLE_TEST) < model.context["test"]
    return TrainingRecord(is_complete=len(is_test) < SAMPLED_ROWS).with_rows(
        hash_features(kept["values"][~is_test]), compute_missing_fractions([kept["values"]])
    )
