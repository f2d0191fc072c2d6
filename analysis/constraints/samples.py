"""A labelled table of any size, as exact counts of its joint classes and a sample of each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bsmkit.analysis.constraints.surrogates import requires_higgs_label
from bsmkit.constraints.classes import joint_classes
from bsmkit.constraints.exact import LABEL, UNPHYSICAL, label_columns
from bsmkit.constraints.surrogate import HIGGS
from bsmkit.support.errors import InputError
from bsmkit.support.tables import Table

SAMPLED = 20_000  # points of a class
MOST_LABELS = 12


@dataclass(frozen=True)
class Group:
    failing: int
    """The joint class, in which an empty label counts as passed."""
    is_complete: bool
    """Whether the points have every label."""
    count: int
    values: np.ndarray
    """A row for each sampled point."""


def sampled(
    table: Table, columns: Sequence[str], labels: Sequence[str] = ()
) -> tuple[list[str], list[Group]]:
    """Return the labels that apply, and the groups of the physical points.

    A label that is empty in every row does not apply, unless it is in `labels` or is the Higgs
    label of a model that has one.
    """
    required = [table.find(name, "a label") for name in labels]
    labels = required or label_columns(table.names)
    if not 0 < len(labels) <= MOST_LABELS:
        raise InputError(
            f"{table.path}: has {len(labels)} labels such as {LABEL}BFB. Add them with "
            f"`bsmkit constraints check`, or name 1 to {MOST_LABELS} columns with --label."
        )
    if not required and requires_higgs_label(table.names):
        required = [HIGGS]
    applicable = {*required, *_with_values(table, labels)}
    labels = [name for name in labels if name in applicable]
    random, counts = np.random.default_rng(0), Counter[int]()
    kept: dict[int, np.ndarray] = {}
    reasons = [UNPHYSICAL] if UNPHYSICAL in table.names else []
    for batch in table.batches([*labels, *columns], reasons, double=True):
        marks, values = np.hsplit(batch.numbers, [len(labels)])
        for row, place in np.argwhere((marks != 0) & (marks != 1) & ~np.isnan(marks))[:1]:
            problem = f"{marks[row, place]:g} is no label. Give 0, 1 or an empty cell."
            raise table.refusal(batch.first + row, labels[place], problem)
        filled = dict(zip(labels, np.nan_to_num(marks, nan=1).T, strict=True))
        keys = 2 * joint_classes(filled, labels) + np.isnan(marks).any(axis=1)
        physical = np.array(batch.stored[0].is_null()) if reasons else np.ones(len(keys), bool)
        # The rows with the smallest random numbers are a fair sample, however the file is sorted.
        drawn = np.column_stack([random.random(len(values)), values])
        for key in np.unique(keys[physical]).tolist():
            new = drawn[physical & (keys == key)]
            counts[key] += len(new)
            rows = np.vstack([kept.get(key, new[:0]), new])
            kept[key] = rows[np.argsort(rows[:, 0])[:SAMPLED]]
    if not kept:
        raise InputError(f"{table.path}: has no physical point. Scan other ranges.")
    return labels, [Group(k // 2, k % 2 == 0, counts[k], kept[k][:, 1:]) for k in sorted(kept)]


def _with_values(table: Table, labels: list[str]) -> list[str]:
    seen = np.zeros(len(labels), bool)
    for batch in table.batches(labels):
        if (seen := seen | np.isfinite(batch.numbers).any(axis=0)).all():
            break
    if not seen.any():
        raise InputError(f"{table.path}: has no labelled row. Run `bsmkit constraints check`.")
    return [name for name, has_values in zip(labels, seen, strict=True) if has_values]
