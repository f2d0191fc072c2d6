"""Label leakage: detecting a feature that alone determines a label."""

from collections.abc import Collection, Sequence

import numpy as np

from bsmkit.classifiers.examples import Examples
from bsmkit.classifiers.splits import LEAKAGE_SAMPLE, uniform
from bsmkit.support.errors import InputError

MAX_ROWS_PER_CLASS = 10_000
MAX_BALANCED_ERROR = 0.005  # two unit Gaussians reach this at a separation of about 5σ
MIN_ROWS_PER_VALUE = 10  # from which a repeated value is evidence without its neighbours
# With fewer rows in a class, an ordinary feature can separate the classes by chance.
MIN_CLASS_ROWS_CATEGORICAL, MIN_CLASS_ROWS_CONTINUOUS = 10, 50


def check_label_leakage(
    features: np.ndarray,
    examples: Examples,
    *,
    feature_names: Sequence[str],
    label_names: Sequence[str],
    exempt_names: Collection[str],
    origin: str,
    is_update: bool,
) -> None:
    """Raise InputError if a feature outside `exempt_names` determines a label.

    Args:
        features: Shape `(row_count, feature_count)`, indexed by `examples.rows`.
        examples: The rows outside the test part.
        feature_names: The name of each column of `features`.
        label_names: The name of each bit of `examples.process`.
        exempt_names: Features that are known to be legitimate.
        origin: The table's path, for the message.
        is_update: Whether the features are fixed by a saved model.
    """
    priorities = uniform(examples.events, 0, LEAKAGE_SAMPLE)
    for bit, label_name in enumerate(label_names):
        labels = (examples.process >> bit) & 1
        is_sampled = priorities * np.bincount(labels)[labels] < MAX_ROWS_PER_CLASS
        # Copies of a row would confirm each other's label.
        _, distinct = np.unique(examples.events[is_sampled], return_index=True)
        indices = np.flatnonzero(is_sampled)[distinct]
        columns = features[examples.rows[indices]].T
        leaking = [
            name
            for name, values in zip(feature_names, columns, strict=True)
            if name not in exempt_names and determines_label(values, labels[indices])
        ]
        if leaking:
            raise InputError(_format_leakage_error(origin, leaking, label_name, is_update))


def determines_label(values: np.ndarray, labels: np.ndarray) -> bool:
    """Return whether a lookup table on `values` predicts the 0 or 1 `labels` almost exactly.

    Each distinct value, NaN included, predicts its majority class. To exclude memorisation, a
    rare value counts as correct only if an adjacent value predicts the same class.
    """
    distinct, indices = np.unique(values, return_inverse=True)
    counts = np.array([np.bincount(indices[labels == k], minlength=len(distinct)) for k in (0, 1)])
    class_sizes = counts.sum(axis=1, keepdims=True)
    is_categorical = len(distinct) * MIN_ROWS_PER_VALUE <= len(values)
    min_class_size = MIN_CLASS_ROWS_CATEGORICAL if is_categorical else MIN_CLASS_ROWS_CONTINUOUS
    if class_sizes.min() < min_class_size:
        return False
    fractions = counts / class_sizes
    predictions = fractions.argmax(axis=0)
    agrees_with_next = predictions[:-1] == predictions[1:]
    is_supported = counts.sum(axis=0) >= MIN_ROWS_PER_VALUE
    is_supported[:-1] |= agrees_with_next
    is_supported[1:] |= agrees_with_next
    balanced_accuracy = fractions.max(axis=0)[is_supported].sum() / 2
    return bool(1 - balanced_accuracy <= MAX_BALANCED_ERROR)


def _format_leakage_error(origin: str, names: list[str], label: str, is_update: bool) -> str:
    first, quoted = names[0], ", ".join(f'"{name}"' for name in names)
    subject = f"column {quoted}" if len(names) == 1 else f"each of the columns {quoted}"
    new_model = "train a new model without --update and " if is_update else ""
    return (
        f'{origin}: {subject} alone determines the label "{label}", as a weight or a sample '
        f'identifier would. If it is a genuine feature, give --also "{first}". Otherwise '
        f'{new_model}give --weight "{first}" if it holds the weights, or --drop "{first}".'
    )
