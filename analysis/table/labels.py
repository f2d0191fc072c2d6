"""From a column of two labels, written in any way, to 0 and 1."""

from collections.abc import Sequence
from math import isnan

import numpy as np
import pyarrow as pa

from bsmkit.support.errors import InputError
from bsmkit.support.tables import Table

_SIGNAL_WORDS = {"s", "sig", "signal", "true", "yes"}
_MISSING = {"", "na", "n/a", "#n/a", "null"}  # "none" may well be a class
Label = float | str


def _label(cell: object) -> Label | None:
    text = "" if cell is None else str(cell).strip().lower()
    try:
        return None if isnan(number := float(text)) else number
    except ValueError:
        return None if text in _MISSING else text


def _shown(label: Label) -> str:
    return f'"{label}"' if isinstance(label, str) else f"{label:g}"


class Labels:
    """Takes the column a batch at a time."""

    def __init__(self, table: Table, column: str, known: Sequence[Label] = ()) -> None:
        """`known` are the background's label and the signal's, if a model has fixed them."""
        self._table, self._column, self._known = table, column, known
        self._seen = list(known)
        self._codes: list[np.ndarray] = []

    def add(self, cells: pa.Array, first_row: int) -> None:
        distinct = cells.cast("string").dictionary_encode(null_encoding="encode")
        places, codes = distinct.indices.to_numpy(), []
        for place, label in enumerate(map(_label, distinct.dictionary.to_pylist())):
            if label is None or (label not in self._seen and len(self._seen) == 2):
                row = first_row + int(np.argmax(places == place))
                raise self._table.refusal(row, self._column, self._problem(label))
            self._seen += [] if label in self._seen else [label]
            codes.append(self._seen.index(label))
        self._codes.append(np.array(codes, np.int8)[places])

    def _problem(self, label: Label | None) -> str:
        if label is None:
            return "the label is missing. Fill it in, or remove the row."
        return (
            f"{_shown(label)} is a third class, after {' and '.join(map(_shown, self._seen))}. "
            "Correct it, or name the right column as the label; positions count from 0."
        )

    def is_signal(self, signal: str | None) -> np.ndarray:
        return (np.concatenate(self._codes) == self._seen.index(self.classes(signal)[1])).astype(
            np.int8
        )

    def classes(self, signal: str | None) -> list[Label]:
        """The signal is last: the label given, or the larger number, or a word such as "signal"."""
        if self._known:
            return list(self._known)
        place, seen = f'{self._table.path}, column "{self._column}"', self._seen
        if len(seen) < 2:
            raise InputError(
                f"{place}: every row has the label {_shown(seen[0])}, so there is a single class. "
                "Add rows of the other, or name the right column as the label."
            )
        if signal is not None:
            chosen = [label for label in seen if label == _label(signal)]
        elif all(isinstance(label, float) for label in seen):
            chosen = [max(seen)]
        else:
            chosen = [label for label in seen if label in _SIGNAL_WORDS]
        if len(chosen) != 1:
            both = " and ".join(map(_shown, seen))
            raise InputError(f"{place}: the labels are {both}. Say which is the signal: --signal.")
        return sorted(seen, key=lambda label: label == chosen[0])
