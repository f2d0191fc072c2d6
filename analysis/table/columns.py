"""What each column of a user's table is for."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from bsmkit.configs import TableConfig
from bsmkit.constraints.catalogue import MODELS
from bsmkit.support.errors import InputError
from bsmkit.support.tables import Table

_INDEX_NAME = re.compile(
    r"level_\d+|(.*[_ .])?(index|idx|id)"
    r"|(row|entry|event|run)s?[_ .]?(id|no|nr|num|number)?",
    re.IGNORECASE,
)
_NO_FEATURE = re.compile(r"weight(?!ed)|^unnamed(: |_)\d+$|^__index_level_\d+__$", re.IGNORECASE)
_ADD = "--also adds a column to the features."
_ROWS_THAT_SHOW_AN_INDEX = 1000  # with fewer, whole numbers can all differ by chance


@dataclass(frozen=True)
class Columns:
    names: list[str]
    labels: list[str]
    weight: str | None
    id: str | None
    features: list[str]
    declared_features: list[str]
    """Features that may determine a label: those named explicitly, and ScannerS's inputs."""
    notes: list[str]


def columns_of(
    table: Table,
    config: TableConfig,
    fixed: list[str] | None = None,
    declared_features: Sequence[str] = (),
) -> Columns:
    """`fixed` and `declared_features` are those of a model that is updated."""
    labels, notes = [table.find(name, "the label") for name in config.label], list(table.notes)
    if len(set(labels)) < len(labels):
        raise InputError(f"{table.path}: one column is given as a label twice. Give each once.")
    weight = table.find(config.weight, "the weight") if config.weight else None
    ids = table.find(config.id, "the identifier") if config.id else None
    kept, also, dropped = (
        _matching(table, getattr(config, k), k) for k in ("keep", "also", "drop")
    )
    # A column that is asked for by itself is a feature, whatever it looks like.
    named = {*also, *_matching(table, [k for k in config.keep if not set(k) & set("*?[")], "keep")}
    named |= set(config.keep)
    _check_roles(table, config.also, labels, weight, [ids, *dropped])
    scanners_inputs = _scanners_inputs(table.names, labels)
    declared = sorted({*named, *scanners_inputs, *declared_features})
    if not (kept or fixed or config.columns) and (kept := scanners_inputs):
        notes.append(f"The features are ScannerS's inputs: {', '.join(kept)}. {_ADD}")
    chosen = [name for name in table.names if name in (*(kept or table.names), *also)]
    features = [name for name in chosen if name not in (*labels, weight, ids, *dropped)]
    usable = [name for name in table.names if name not in (*labels, ids, *dropped, *named)]
    if not weight and (weight := next((name for name in usable if name.lower() == "weight"), None)):
        notes.append(f'"{weight}" is taken as the weight. Drop it to count every row as 1.')
    if not weight and "weight_power" in config.classifier:
        raise InputError(
            f"{table.path}: has no weight column, so classifier.weight_power has no effect. "
            "Give --weight, or remove the setting."
        )
    if fixed:
        for name in [name for name in fixed if name not in table.names]:
            raise table.lacks(name, "the model that is updated")
        return Columns(table.names, labels, weight, ids, fixed, declared, notes)
    # As a feature, a weight would give the sample, and so the label, away.
    for name in [name for name in features if name in usable and _NO_FEATURE.search(name)]:
        features.remove(name)
        if name != weight:
            notes.append(f'"{name}" is no feature, by its name. {_ADD}')
    if not features:
        raise InputError(f"{table.path}: no column is left as a feature. Keep or add one.")
    indices = [name for name in _indices(table, features) if name not in named]
    notes += [f'"{name}" only numbers the rows, so it is no feature.' for name in indices]
    features = [name for name in features if name not in indices]
    if not features or len(features) != len(config.columns or features):
        raise InputError(
            f"{table.path}: has {len(features)} feature columns, where "
            f"{len(config.columns) or 'some'} are needed. Keep exactly those, or drop the others."
        )
    return Columns(table.names, labels, weight, ids, features, declared, notes)


def _check_roles(
    table: Table, also: list[str], labels: list[str], weight: str | None, excluded: list[str | None]
) -> None:
    """Reject a column with two roles, since only one could take effect.

    `excluded` are the identifier and the dropped columns. A wildcard in `also` may match any role.
    """
    if weight in labels:
        raise InputError(f'{table.path}: "{weight}" is given to --label and --weight. Remove one.')
    literals = [pattern for pattern in also if not set(pattern) & set("*?[")]
    for name in _matching(table, literals, "also"):
        if name in (*labels, weight, *excluded):
            raise InputError(
                f'{table.path}: "{name}" is a label, the weight, the identifier or dropped, so '
                "--also cannot make it a feature. Give it one role."
            )


def _scanners_inputs(names: list[str], labels: list[str]) -> list[str]:
    """What ScannerS computed from them would give its labels away, even if an input is absent."""
    choices = [own for model in MODELS.values() for own in (model.inputs, tuple(model.ranges))]
    nearest = min(choices, key=lambda own: (len(set(own) - set(names)), -len(own)))
    present = [name for name in nearest if name in names]
    its_label = any(label.startswith("valid_") for label in labels)
    return present if len(present) > (len(nearest) / 2 if its_label else len(nearest) - 1) else []


def _matching(table: Table, patterns: list[str], what: str) -> list[str]:
    """The columns with these names, positions or patterns, in the table's order."""
    found = set()
    for pattern in patterns:
        matches = [name for name in table.names if fnmatchcase(name, pattern)]
        found |= (
            {*matches} if matches and pattern not in table.names else {table.find(pattern, what)}
        )
    return [name for name in table.names if name in found]


def _indices(table: Table, names: list[str]) -> list[str]:
    """In a table that is sorted by class, a row's number would tell its label."""
    with closing(table.batches(names, double=True)) as batches:
        head = next(batches, None)
    if head is None:
        raise InputError(f"{table.path}: has no rows.")
    return [
        name for name, values in zip(names, head.numbers.T, strict=True) if _is_index(name, values)
    ]


def _is_index(name: str, values: np.ndarray) -> bool:
    values = values[~np.isnan(values)]
    if len(values) < 2 or not np.all(values == np.round(values)):
        return False
    # An index starts again where tables were joined, and has gaps where rows were cut.
    counts_up = np.mean(np.diff(values, prepend=-np.inf) > 0) > 0.9 and len(values) > 10
    distinct = len(np.unique(values))
    all_differ = distinct == len(values) >= min(_ROWS_THAT_SHOW_AN_INDEX, np.ptp(values))
    # A particle's id has few values.
    named = _INDEX_NAME.fullmatch(name) and distinct > len(values) / 20
    return bool(counts_up or all_differ or named)
