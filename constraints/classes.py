"""Joint classes: which of several labels a point fails, as a number with a bit for each."""

from collections.abc import Sequence

import numpy as np

from bsmkit.constraints.exact import LABEL
from bsmkit.constraints.model import Columns

ALLOWED, NO_CLASS = 0, -1


def joint_classes(columns: Columns, labels: Sequence[str]) -> np.ndarray:
    """A point with an empty label has no class."""
    bits = sum((1 - columns[name]) * 2**place for place, name in enumerate(labels))
    return np.nan_to_num(np.asarray(bits), nan=NO_CLASS).astype(np.int64)


def failed(joint: int, labels: Sequence[str]) -> list[str]:
    return [name.removeprefix(LABEL) for place, name in enumerate(labels) if joint >> place & 1]


def class_name(joint: int, labels: Sequence[str]) -> str:
    return f"fails {' + '.join(failed(joint, labels))}" if joint else "passes all"
