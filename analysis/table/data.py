"""A user's table as a network's inputs, with its test part held out."""

import mmap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bsmkit.analysis.table.columns import Columns, columns_of
from bsmkit.analysis.table.kept_rows import SAMPLED_ROWS, infer_training_record
from bsmkit.analysis.table.labels import Label, Labels
from bsmkit.analysis.table.leakage import check_label_leakage
from bsmkit.analysis.table.update import Earlier
from bsmkit.classifiers.contrasts import with_contrasts
from bsmkit.classifiers.examples import Examples
from bsmkit.classifiers.formulas import Formulas
from bsmkit.classifiers.schema import Feature, Outputs
from bsmkit.classifiers.splits import TABLE_SAMPLE, TABLE_TEST, has_enough_events, uniform
from bsmkit.classifiers.training_record import TrainingRecord, hash_features
from bsmkit.configs import TableConfig
from bsmkit.configs.classifier import Recipe
from bsmkit.support.digest import mix, row_hashes
from bsmkit.support.errors import InputError, suggest
from bsmkit.support.tables import Table

CONTRAST_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class TableData:
    columns: Columns
    classes: list[list[Label]]
    """For each label, how the table writes no and yes."""
    features: tuple[Feature, ...]
    formulas: Formulas | None
    inputs: np.ndarray
    recipe: Recipe
    learning: Examples
    """All rows but the test part."""
    test: Examples
    sample: tuple[np.ndarray, Examples]
    """The features of some rows of both parts, and those rows as rows of that array."""
    own_rows: int
    """Any rows after so many are those that an updated model had kept."""
    training_record: TrainingRecord

    @property
    def input_names(self) -> list[str]:
        return list(self.formulas.features) if self.formulas else [f.name for f in self.features]

    def contrasted(self, count: int) -> TableData:
        """With further inputs, chosen without the test part whatever the order of the rows."""
        if not count:
            return self
        rows = self.learning.sampled(CONTRAST_ROWS).rows
        if not (formulas := with_contrasts(self.inputs[rows], count)):
            return self
        inputs = np.ascontiguousarray(formulas.inputs(self.inputs))
        return replace(self, formulas=formulas, inputs=inputs)


def read_table(config: TableConfig, earlier: Earlier | None = None) -> TableData:
    table = earlier.open_table(config) if earlier else Table(Path(config.table))
    context = earlier.model.context if earlier else {}
    columns = columns_of(
        table, config, context.get("features"), context.get("declared_features", ())
    )
    features, formulas = (
        (earlier.model.features, earlier.model.formulas) if earlier else _features(config, columns)
    )
    known = context.get("classes") or [()] * len(columns.labels)
    labels = [Labels(table, name, own) for name, own in zip(columns.labels, known, strict=True)]
    blocks, hashes, weights, sample = [], [], [], _Sample(len(features), config.seed)
    feature_hashes, missing_counts = [], np.zeros(len(features))
    for values, events, own in _batches(table, columns, labels):
        used = values[:, [columns.features.index(feature.name) for feature in features]]
        blocks.append(_block(used, formulas))
        sample.add(used, events)
        feature_hashes.append(hash_features(used))
        missing_counts += np.isnan(used).sum(axis=0)
        hashes.append(events)
        weights.append(own)
    if not blocks:
        raise InputError(f"{table.path}: has no rows.")

    count, bits = sum(map(len, hashes)), [own.is_signal(config.signal) for own in labels]
    task = Outputs("labels", len(bits)) if config.is_multilabel else None
    process = (
        (np.stack(bits, axis=1) @ (1 << np.arange(len(bits)))).astype(np.int32) if task else bits[0]
    )
    rows, no_parameters = np.arange(count, dtype=np.int32), np.empty((count, 0))
    examples = Examples(
        rows, np.concatenate(hashes), process, np.concatenate(weights), no_parameters, task
    )
    del hashes, weights
    if earlier:
        used, kept = earlier.kept_beside(examples)
        blocks.append(_block(used, formulas))
        sample.add(used, kept.events)
        examples = examples.joined(kept)

    is_test = in_test_part(examples.events, config)
    recipe = earlier.recipe(config) if earlier else config.recipe(len(examples))
    learning, test = examples[~is_test], examples[is_test]
    for number, name in enumerate(columns.labels):
        _check_enough(
            f'{table.path}, column "{name}"', (learning, test), number, recipe, config.seed
        )
    some = replace(examples[sample.rows], rows=np.arange(len(sample.rows)))
    classes = [own.classes(config.signal) for own in labels]
    record = TrainingRecord(is_complete=True)
    if earlier:
        record = infer_training_record(earlier.model, earlier.kept)
    record = record.with_rows(
        np.concatenate(feature_hashes)[~is_test[:count]], missing_counts / count
    )
    del feature_hashes
    data = TableData(
        *(columns, classes, features, formulas, _joined(blocks), recipe, learning, test),
        sample=(sample.values, some),
        own_rows=count,
        training_record=record,
    )
    _check_leakage(data, config)
    return data


def _check_leakage(data: TableData, config: TableConfig) -> None:
    values, examples = data.inputs, data.learning
    if data.formulas:  # the inputs are then derived, and only the sample holds the columns
        values, sampled = data.sample
        examples = sampled[~in_test_part(sampled.events, config)]
    check_label_leakage(
        values,
        examples,
        feature_names=[feature.name for feature in data.features],
        label_names=data.columns.labels,
        exempt_names=data.columns.declared_features,
        origin=config.table,
        is_update=bool(config.update),
    )


def _features(config: TableConfig, columns: Columns) -> tuple[tuple[Feature, ...], Formulas | None]:
    known = list(config.features) or columns.features
    for name in config.inputs:
        if name not in known:
            raise InputError(f'inputs: "{name}" is no feature. {suggest(name, known)}')
    wanted = [name for name in known if name in (config.inputs or known)]
    if not config.features:
        return tuple(map(Feature, wanted)), None
    formulas = Formulas(config.columns, config.objects, {k: config.features[k] for k in wanted})
    return tuple(map(Feature, columns.features, config.columns, strict=True)), formulas


def _batches(
    table: Table, columns: Columns, labels: list[Labels]
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Features, hashes and weights. The labels are collected on the way."""
    numbers = [*columns.features, *([columns.weight] if columns.weight else [])]
    for batch in table.batches(numbers, columns.labels):
        for own, cells in zip(labels, batch.stored, strict=True):
            own.add(cells, batch.first)
        values = batch.numbers[:, : len(columns.features)]
        weights = batch.numbers[:, -1].copy() if columns.weight else np.ones(len(values), "f")
        for row in np.flatnonzero(np.isnan(weights)):
            problem = "the weight is missing. Fill it in, or remove the row."
            raise table.refusal(batch.first + int(row), str(columns.weight), problem)
        # From the features alone, so that equal rows are never split between training and test.
        hashes = row_hashes(values)
        if batch.first == 0:
            # Counts and flags make equal rows by chance. Those are separate events.
            discrete = _equal_by_chance(values)
        if discrete:
            hashes = mix(hashes ^ np.arange(len(values), dtype=np.uint64) + batch.first)
        yield values, hashes, weights


class _Sample:
    """A random part of the rows that pass by, whatever their order."""

    def __init__(self, width: int, seed: int) -> None:
        self.values, self.rows = np.empty((0, width), np.float32), np.empty(0, int)
        self._keys, self._seen, self._seed = np.empty(0), 0, seed

    def add(self, values: np.ndarray, hashes: np.ndarray) -> None:
        keys = uniform(hashes, self._seed, TABLE_SAMPLE)
        new = np.flatnonzero(keys < (self._keys[-1] if len(self.rows) == SAMPLED_ROWS else 1))
        keys = np.append(self._keys, keys[new])
        kept = np.argsort(keys, kind="stable")[:SAMPLED_ROWS]
        self.values = np.vstack([self.values, values[new]])[kept]
        self.rows, self._keys = np.append(self.rows, self._seen + new)[kept], keys[kept]
        self._seen += len(values)


def _check_enough(
    place: str, parts: tuple[Examples, Examples], label: int, recipe: Recipe, seed: int
) -> None:
    learning, test = (replace(p, process=(p.process >> label) & 1, task=None) for p in parts)
    sums = [np.bincount(part.process, part.weights, minlength=2) for part in (learning, test)]
    if not (np.min(sums) > 0 and has_enough_events(learning, recipe, seed)):
        signal = int(learning.process.sum() + test.process.sum())
        raise InputError(
            f"{place}: {signal} signal and {len(learning) + len(test) - signal} background rows "
            "are too few to train and to test on. Each class needs some dozens of distinct rows, "
            "with a positive sum of weights."
        )


def in_test_part(hashes: np.ndarray, config: TableConfig) -> np.ndarray:
    return uniform(hashes, config.seed, TABLE_TEST) < config.test_share


def _equal_by_chance(values: np.ndarray) -> bool:
    """Whether rows repeat about as often when each column is shuffled on its own."""
    shuffled = np.random.default_rng(0).permuted(values, axis=0)
    by_chance, found = (len(v) - len(np.unique(row_hashes(v))) for v in (shuffled, values))
    return by_chance > found / 2 > 0


def _mapped(rows: int, width: int) -> np.ndarray:
    """Memory that goes back to the system when it is dropped, and that JAX can share."""
    memory = mmap.mmap(-1, 4 * max(rows * width, 1), access=mmap.ACCESS_COPY)
    return np.frombuffer(memory, np.float32, rows * width).reshape(rows, width)


def _block(values: np.ndarray, formulas: Formulas | None) -> np.ndarray:
    inputs = formulas.inputs(values) if formulas else values
    block = _mapped(*inputs.shape)
    block[:] = inputs
    return block


def _joined(blocks: list[np.ndarray]) -> np.ndarray:
    """One table, never held twice: blocks go as they are copied."""
    rows = sum(map(len, blocks))
    table = _mapped(rows, blocks[0].shape[1])
    while blocks:
        rows -= len(block := blocks.pop())
        table[rows : rows + len(block)] = block
    return table
