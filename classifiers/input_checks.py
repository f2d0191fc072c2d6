"""Validation of the rows that a saved model scores."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bsmkit.support.errors import InputError

EVENT_COLUMN = "event"
MIN_EMPTY_COLUMN_PROBABILITY = 1e-6
# A random hash above 2**60 survives a round trip through float64 with a probability below 2**-8.
_LARGE_ID, _MIN_ROUNDED_ID_COUNT = 2**60, 4


def find_empty_rows(features: np.ndarray) -> np.ndarray:
    """Return a mask of the rows in which every feature is missing."""
    return ~np.isfinite(features).any(axis=1)


def parse_event_ids(column: pa.Array, is_empty_row: np.ndarray, origin: str) -> np.ndarray:
    """Return the `event` column as uint64. Only an empty row may lack its value.

    Raises:
        InputError: If the values are not integers, or were rounded by a cast to floating point.
    """
    error = InputError(
        f"{origin}, column \"{EVENT_COLUMN}\": a study's model selects each event's network by the "
        "exact 64-bit integers of the event table, but these values are missing, are not "
        "integers, or were cast to floating point. Restore them, or rename the column."
    )
    if pa.types.is_floating(column.type) or np.any(np.array(column.is_null()) & ~is_empty_row):
        raise error
    try:
        # A cast to int64 wraps around and loses nothing.
        cast = column.cast("uint64", safe=not pa.types.is_signed_integer(column.type))
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        raise error from None
    event_ids = pc.fill_null(cast, 0).to_numpy()
    large_ids = np.unique(event_ids[event_ids > _LARGE_ID][:64]).tolist()
    if len(large_ids) >= _MIN_ROUNDED_ID_COUNT and all(float(i) == i for i in large_ids):
        raise error
    return event_ids


class EmptyColumnCheck:
    """Detects a feature that has no value in any batch of rows."""

    def __init__(self, feature_names: Sequence[str], missing_fractions: np.ndarray) -> None:
        """`missing_fractions` are those of the training set, or empty if unknown."""
        self._feature_names, self._missing_fractions = feature_names, missing_fractions
        self._has_value = np.zeros(len(feature_names), bool)
        self._row_count = 0

    def add_batch(self, features: np.ndarray) -> None:
        if not self._has_value.all():
            self._has_value |= np.isfinite(features).any(axis=0)
            self._row_count += int(np.sum(~find_empty_rows(features)))

    def raise_if_empty(self, origin: str) -> None:
        """Reject an empty column, unless its missing fraction in training makes that plausible."""
        if not len(self._missing_fractions):
            return
        is_improbable = self._missing_fractions**self._row_count < MIN_EMPTY_COLUMN_PROBABILITY
        if len(indices := np.flatnonzero(~self._has_value & is_improbable)):
            names = ", ".join(f'"{self._feature_names[index]}"' for index in indices.tolist())
            raise InputError(
                f"{origin}, column {names}: is empty in all {self._row_count:,} rows, but had "
                "values in training. Restore the values, or train a model without that feature."
            )
