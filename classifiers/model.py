"""A trained classifier, and its saved form: JSON and plain arrays, so loading runs no code."""

import json
import logging
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError, model_validator
from threadpoolctl import threadpool_limits

from bsmkit.classifiers.encoding import encoded
from bsmkit.classifiers.formulas import Formulas
from bsmkit.classifiers.forward import Tensor, Weights, forward, sigmoid
from bsmkit.classifiers.input_checks import (
    EVENT_COLUMN,
    EmptyColumnCheck,
    find_empty_rows,
    parse_event_ids,
)
from bsmkit.classifiers.schema import DESCRIPTION, WEIGHTS, Feature, Kind, Outputs
from bsmkit.classifiers.splits import split
from bsmkit.classifiers.training_record import TrainingRecord
from bsmkit.configs.arithmetic import check_formulas
from bsmkit.configs.classifier import MAX_REPEATS, Recipe
from bsmkit.support.digest import digest
from bsmkit.support.errors import InputError
from bsmkit.support.executor import Executor
from bsmkit.support.files import write_text, written_whole
from bsmkit.support.json_files import read_json
from bsmkit.support.table_names import match_names

FORMAT_VERSION = 2  # adds `repeats`; a model with one repeat is saved in format 1
WORTH_COMPILING = 600_000  # rows times networks: XLA takes seconds to start, and halves the rest
WORTH_THREADS = 2**16  # rows
ROWS_ENCODED = 8192
ROWS_AT_A_TIME = 1024  # so that the work stays in the cache
_DAMAGE = (OSError, EOFError, ValueError, KeyError, TypeError, MemoryError, BadZipFile, zlib.error)


@dataclass(frozen=True)
class Rows:
    """A batch of events to score."""

    features: np.ndarray
    """A row for each row, and a column for each of the model's features."""
    kept: dict[str, Any] = field(default_factory=dict)
    """The columns that go on to the output."""
    hashes: np.ndarray | None = None
    before: int = 0
    """How many rows the same job has scored, or is sure to."""


@dataclass(frozen=True)
class Classifier:
    """A network for each fold, with all that is needed to use them."""

    features: tuple[Feature, ...]
    recipe: Recipe
    seed: int
    folds: tuple[Weights, ...] = field(repr=False)
    parameters: tuple[str, ...] = ()
    context: dict[str, Any] = field(default_factory=dict, repr=False)
    """What the features' definitions refer to, such as a study's objects and cuts."""
    formulas: Formulas | None = None
    """The networks' inputs, if they are not the features themselves."""
    calibration: tuple[Any, Any] = (1.0, 0.0)
    """The slope and the offset that turn the output into the score's log-odds, or lists of them."""
    by_event: bool = True
    """Whether an `event` column picks the network, as it does in a study."""
    kind: Kind = "signals"
    outputs: tuple[str, ...] = ()
    """The names of the classes or labels. Each then has a column of scores."""
    training_record: TrainingRecord = field(default_factory=TrainingRecord, repr=False)

    @property
    def repeats(self) -> int:
        """How often the cross-validation was repeated; `folds` holds one repeat after another."""
        return len(self.folds) // self.recipe.folds

    @property
    def version(self) -> str:
        """A fingerprint of what was learned."""
        arrays = [list(map(np.asarray, part)) for fold in self.folds for part in fold]
        return digest(arrays, self.calibration)[:12]

    def score(self, table: Any, parameters: Mapping[str, float] | None = None) -> np.ndarray:
        """The output, from 0 to 1, for each row of a DataFrame or a mapping of columns.

        A study's model scores each `event` by its own fold's network, as the study did. Without
        that column the networks are averaged. A row without any feature value scores NaN. Logs a
        warning if `in_training` is true for any row.
        """
        rows = self._read_rows(table)
        values, events = rows.features, rows.hashes
        column_check = self.create_empty_column_check()
        column_check.add_batch(values)
        column_check.raise_if_empty("The table")
        if trained_count := np.count_nonzero(self.match_training_rows(rows).filled(False)):
            logging.getLogger(__name__).warning(
                "%d of %d rows are scored by a network that learned from them, which biases their "
                "scores. Classifier.in_training(table) marks them.",
                trained_count,
                len(values),
            )
        if len(values) <= WORTH_THREADS:
            return self.score_rows(rows, parameters)

        def scored(first: int) -> np.ndarray:
            part = slice(first, first + ROWS_ENCODED)
            hashes = None if events is None else events[part]
            return self.score_rows(Rows(values[part], {}, hashes, len(values)), parameters)

        with threadpool_limits(1):
            starts = range(0, len(values), ROWS_ENCODED)
            return np.concatenate(list(Executor().map_in_threads(scored, starts)))

    def score_rows(self, rows: Rows, parameters: Mapping[str, float] | None = None) -> np.ndarray:
        scores = self.calibrated(self.log_odds(rows, parameters))
        scores[find_empty_rows(rows.features)] = np.nan
        return scores

    def in_training(self, table: Any) -> np.ma.MaskedArray:
        """Return for each row whether `score` uses a network that learned from it.

        A row is masked if the model has no complete record of its training rows.
        """
        return self.match_training_rows(self._read_rows(table))

    def match_training_rows(self, rows: Rows) -> np.ma.MaskedArray:
        parts = None if rows.hashes is None else split(rows.hashes, self.recipe, self.seed)
        if parts and self.repeats > 1:
            # The record has only the first repeat's folds. Under another `event` value, a
            # training event is unlikely to be held out in every repeat.
            parts = replace(parts, fold=np.full(len(parts.fold), self.recipe.folds))
        return self.training_record.match_rows(rows.features, rows.hashes, parts)

    def create_empty_column_check(self) -> EmptyColumnCheck:
        names = [feature.name for feature in self.features]
        return EmptyColumnCheck(names, self.training_record.missing_fractions)

    def _read_rows(self, table: Any) -> Rows:
        names = [feature.name for feature in self.features]
        columns = match_names(
            [*names, EVENT_COLUMN], [key for key in table if isinstance(key, str)]
        )
        if missing := [name for name in names if name not in columns]:
            raise InputError(f"The table lacks {', '.join(missing)}, which the model needs.")
        values = np.array([np.asarray(table[columns[name]], np.float32) for name in names]).T
        if not (self.by_event and EVENT_COLUMN in columns):
            return Rows(values)
        events = pa.array(np.asarray(table[columns[EVENT_COLUMN]]))
        return Rows(values, hashes=parse_event_ids(events, find_empty_rows(values), "The table"))

    def log_odds(self, rows: Rows, parameters: Mapping[str, float] | None = None) -> np.ndarray:
        """The networks' output, before calibration."""
        point, values, events = self.point(parameters), rows.features, rows.hashes
        logits = self._empty(len(values), np.float64)
        for part, inputs in self._blocks(values):
            if events is not None:
                logits[part] = self.logits(inputs, events[part], point)
            elif (rows.before + len(values)) * len(self.folds) > WORTH_COMPILING and not point:
                logits[part] = self._fused(inputs)
            else:
                logits[part] = self.mean_logits(inputs, np.arange(len(inputs)), point)
        return logits

    @cached_property
    def _fused(self) -> Callable[[np.ndarray], np.ndarray]:
        from bsmkit.classifiers.fused import fused

        return fused(self.recipe, self.folds, self.kind, ROWS_AT_A_TIME)

    def __getstate__(self) -> dict[str, Any]:
        """A compiled program cannot go to another process."""
        return {name: value for name, value in vars(self).items() if name != "_fused"}

    def _blocks(self, values: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        for first in range(0, len(values), ROWS_ENCODED):
            some = values[first : first + ROWS_ENCODED]
            inputs = self.encoded(np.where(np.isinf(some), np.nan, some))
            for start in range(0, len(inputs), ROWS_AT_A_TIME):
                block = inputs[start : start + ROWS_AT_A_TIME]
                yield slice(first + start, first + start + len(block)), block

    def _empty(self, rows: int, dtype: type) -> np.ndarray:
        return np.empty((rows, len(self.outputs)) if self.outputs else rows, dtype)

    def point(self, parameters: Mapping[str, float] | None) -> list[float]:
        """The values of a parameterised network's parameters, in its order."""
        if set(parameters or {}) != set(self.parameters):
            wanted = ", ".join(f"{name}=VALUE" for name in self.parameters) or "none"
            raise InputError(f"The model's parameters are: {wanted}. Give exactly those.")
        values = [(parameters or {})[name] for name in self.parameters]
        if not np.isfinite(values).all():
            raise InputError(f"The model's parameters must be finite numbers, not {parameters}.")
        return values

    def encoded(self, values: Tensor, xp: Any = np) -> Tensor:
        if self.formulas:
            return self.formulas.inputs(values, xp)
        return encoded(values, self.features, self.recipe.inputs, xp)

    def calibrated(self, logits: Tensor, xp: Any = np) -> Tensor:
        if self.kind == "classes":
            return xp.exp(logits) / xp.sum(xp.exp(logits), axis=1, keepdims=True)
        slope, offset = (xp.asarray(part, dtype=logits.dtype) for part in self.calibration)
        return sigmoid(xp, slope * logits + offset)

    def mean_logits(self, inputs: Tensor, rows: np.ndarray, point: list[float]) -> np.ndarray:
        each = [self.fold_logits(fold, inputs, rows, point) for fold in range(len(self.folds))]
        return np.array(each, np.float64).mean(axis=0)

    def logits(
        self, inputs: Tensor, events: np.ndarray, point: list[float], rows: np.ndarray | None = None
    ) -> np.ndarray:
        """The log-odds of some rows of inputs, or all, each from its event's own networks."""
        return self.compute_repeat_logits(inputs, events, point, rows).mean(axis=0)

    def compute_repeat_logits(
        self, inputs: Tensor, events: np.ndarray, point: list[float], rows: np.ndarray | None = None
    ) -> np.ndarray:
        """Return `logits` before averaging, with a first axis of length `repeats`."""
        fold_count = self.recipe.folds
        logits = np.array([self._empty(len(events), np.float32)] * self.repeats)
        for repeat in range(self.repeats):
            fold_of = split(events, self.recipe, self.seed, repeat).fold
            for fold in range(fold_count):
                own = np.flatnonzero(fold_of == fold)
                logits[repeat, own] = self.fold_logits(
                    repeat * fold_count + fold, inputs, own if rows is None else rows[own], point
                )
        return logits

    def fold_logits(
        self, fold: int, inputs: Tensor, rows: np.ndarray, point: list[float] | np.ndarray
    ) -> np.ndarray:
        """`inputs` are a table on the device, or a block of rows in numpy."""
        shape = len(rows), len(self.parameters)
        parameters = np.broadcast_to(np.asarray(point, np.float32), shape)
        if isinstance(inputs, np.ndarray):  # Keras would take seconds to start
            columns = np.vstack([inputs.T[:, rows], parameters.T])
            return forward(np, self.recipe, self.folds[fold], columns.T, self.kind)
        from bsmkit.classifiers.network import network_for

        outputs = Outputs(self.kind, len(self.folds[fold].trainable[-1]))
        network = network_for(self.recipe, inputs.shape[1] + shape[1], outputs)
        return network.logits(self.folds[fold], inputs, rows, parameters)

    def save(self, folder: str | PathLike[str]) -> None:
        arrays = {
            f"{fold}/{part}/{number}": np.asarray(array)
            for fold, weights in enumerate(self.folds)
            for part, values in weights._asdict().items()
            for number, array in enumerate(values)
        } | self.training_record.to_arrays()
        with written_whole(Path(folder, WEIGHTS)) as path:
            np.savez(path, allow_pickle=False, **arrays)
        description = {
            "format_version": FORMAT_VERSION if self.repeats > 1 else 1,
            "model_version": self.version,
            "bsmkit": version("bsmkit"),
            "features": [asdict(feature) for feature in self.features],
            "parameters": self.parameters,
            "recipe": self.recipe.model_dump(),
            **({"repeats": self.repeats} if self.repeats > 1 else {}),
            "seed": self.seed,
            "context": self.context,
            "formulas": self.formulas and asdict(self.formulas),
            "calibration": self.calibration,
            "by_event": self.by_event,
            **({"kind": self.kind, "outputs": self.outputs} if self.outputs else {}),
        }
        write_text(Path(folder, DESCRIPTION), json.dumps(description, indent=1))


class _Description(BaseModel, allow_inf_nan=False):
    """What `save` writes. A model may come from anyone, so it is checked like a config."""

    model_version: str
    features: tuple[Feature, ...] = Field(min_length=1)
    parameters: tuple[str, ...]
    recipe: Recipe
    repeats: int = Field(default=1, ge=1, le=MAX_REPEATS)
    seed: NonNegativeInt
    context: dict[str, Any]
    formulas: Formulas | None
    calibration: tuple[Any, Any]
    by_event: bool
    kind: Kind = "signals"
    outputs: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _formulas_are_arithmetic(self) -> Self:
        if formulas := self.formulas:
            check_formulas(formulas.columns, formulas.objects, formulas.features)
        return self


def load_classifier(folder: str | PathLike[str]) -> Classifier:
    """Load a saved classifier, such as `models/tt_1200` of a run."""
    try:
        if not Path(folder, DESCRIPTION).is_file():
            raise ValueError(f"it has no {DESCRIPTION}")
        written = read_json(Path(folder, DESCRIPTION))
        if written["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder}: a newer bsmkit saved this model. Upgrade bsmkit.")
        saved = _Description.model_validate(written)
        with np.load(Path(folder, WEIGHTS), allow_pickle=False) as arrays:
            folds = tuple(
                Weights(*(_series(arrays, f"{fold}/{part}/") for part in Weights._fields))
                for fold in range(saved.repeats * saved.recipe.folds)
            )
            record = TrainingRecord.from_arrays(arrays, len(saved.features))
        fields = {name: value for name, value in saved if name not in ("model_version", "repeats")}
        classifier = Classifier(folds=folds, training_record=record, **fields)
        if classifier.version != saved.model_version:
            raise ValueError(f"{WEIGHTS} does not belong to {DESCRIPTION}")
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise _no_model(folder, f"{DESCRIPTION} {place}: {first['msg']}") from None
    except _DAMAGE as error:
        raise _no_model(folder, str(error)) from None
    return classifier


def _no_model(folder: str | PathLike[str], cause: str) -> InputError:
    return InputError(
        f"{folder}: is no whole bsmkit model ({cause}). "
        f"Give the folder that holds {DESCRIPTION} and {WEIGHTS}, as they were saved."
    )


def _series(arrays: Any, prefix: str) -> list[np.ndarray]:
    return [arrays[f"{prefix}{i}"] for i in range(sum(key.startswith(prefix) for key in arrays))]
