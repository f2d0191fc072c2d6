"""Hashes of the rows that a model learned from, and how often each feature was missing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from bsmkit.classifiers.splits import Split
from bsmkit.support.digest import row_hashes
from bsmkit.support.errors import InputError

FORMAT_VERSION = 1
NO_FOLD = -1
_KEY_PREFIX = "training/"


@dataclass(frozen=True, eq=False)
class TrainingRecord:
    """Identifies the training rows. The default instance stands for an unknown training set."""

    feature_hashes: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    """Sorted, distinct `hash_features` of the rows that any network learned from."""
    held_out_folds: np.ndarray = field(default_factory=lambda: np.empty(0, np.int8))
    """For each feature hash, the fold whose network did not learn from it, or `NO_FOLD`."""
    event_ids: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    """Sorted `event` values of a study's training set. Varied copies of an event share one."""
    missing_fractions: np.ndarray = field(default_factory=lambda: np.empty(0))
    """For each feature, the highest fraction of missing values in a sample; empty if unknown."""
    is_complete: bool = False
    """False if the model may have learned from rows that are not recorded."""

    @classmethod
    def from_events(
        cls,
        feature_hashes: np.ndarray,
        event_ids: np.ndarray,
        parts: Split,
        fold_count: int,
        missing_fractions: np.ndarray,
    ) -> Self:
        """Record a study's training set, which `parts` assigns to `fold_count` networks."""
        is_learned = ~parts.is_test | (fold_count > 1)
        folds = np.where(parts.is_test, parts.fold, NO_FOLD).astype(np.int8)[is_learned]
        hashes, indices = np.unique(feature_hashes[is_learned], return_inverse=True)
        held_out_folds = np.empty(len(hashes), np.int8)
        held_out_folds[indices] = folds
        # Equal rows in different folds are held out from no network.
        held_out_folds[indices[held_out_folds[indices] != folds]] = NO_FOLD
        return cls(hashes, held_out_folds, np.sort(event_ids), missing_fractions, is_complete=True)

    def with_rows(self, feature_hashes: np.ndarray, missing_fractions: np.ndarray) -> Self:
        """Return the record of a table's model after it has also learned from these rows."""
        hashes = np.sort(np.concatenate([self.feature_hashes, feature_hashes]))
        hashes = np.delete(hashes, np.flatnonzero(hashes[1:] == hashes[:-1]))
        if len(self.missing_fractions):
            missing_fractions = np.maximum(self.missing_fractions, missing_fractions)
        folds = np.full(len(hashes), NO_FOLD, np.int8)
        return type(self)(hashes, folds, self.event_ids, missing_fractions, self.is_complete)

    def match_rows(
        self, features: np.ndarray, event_ids: np.ndarray | None, parts: Split | None
    ) -> np.ma.MaskedArray:
        """Return whether a network that scores each row learned from it; masked if unknown.

        Args:
            features: Shape `(row_count, feature_count)`.
            event_ids: The rows' `event` values, or None if all networks are averaged.
            parts: The split of `event_ids`, which selects each row's network.
        """
        is_learned, indices = _search_sorted(self.feature_hashes, hash_features(features))
        if event_ids is None or parts is None:
            return np.ma.masked_array(is_learned, ~is_learned & (not self.is_complete))
        # The features still identify a training event whose `event` value was replaced.
        is_learned[is_learned] = self.held_out_folds[indices[is_learned]] != parts.fold[is_learned]
        is_recorded, _ = _search_sorted(self.event_ids, event_ids)
        is_learned = np.where(is_recorded, ~parts.is_test, is_learned)
        return np.ma.masked_array(is_learned, ~parts.is_test & (not self.is_complete))

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the entries that are stored beside the weights."""
        values = {"format_version": FORMAT_VERSION, **vars(self)}
        return {_KEY_PREFIX + name: np.asarray(value) for name, value in values.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], feature_count: int) -> Self:
        """Invert `to_arrays`. Raises ValueError or KeyError if the entries are inconsistent."""
        if (version_key := f"{_KEY_PREFIX}format_version") not in arrays:
            return cls()
        if arrays[version_key] > FORMAT_VERSION:
            raise InputError("A newer bsmkit saved this model's training record. Upgrade bsmkit.")
        record = cls(
            feature_hashes=_read_vector(arrays, "feature_hashes", np.uint64),
            held_out_folds=_read_vector(arrays, "held_out_folds", np.int8),
            event_ids=_read_vector(arrays, "event_ids", np.uint64),
            missing_fractions=_read_vector(arrays, "missing_fractions", np.float64),
            is_complete=bool(arrays[f"{_KEY_PREFIX}is_complete"]),
        )
        has_valid_fractions = len(record.missing_fractions) in (0, feature_count)
        if len(record.feature_hashes) != len(record.held_out_folds) or not has_valid_fractions:
            raise ValueError("the arrays of its training record have inconsistent lengths")
        return record


def hash_features(features: np.ndarray) -> np.ndarray:
    """Return a 64-bit hash for each row, at single precision and with infinities as missing."""
    values = np.asfortranarray(features, np.float32)
    return row_hashes(np.where(np.isinf(values), np.float32(np.nan), values))


def compute_missing_fractions(samples: Sequence[np.ndarray]) -> np.ndarray:
    """Return each feature's highest fraction of missing values among the non-empty `samples`."""
    fractions = [(~np.isfinite(values)).mean(axis=0) for values in samples if len(values)]
    return np.max(fractions, axis=0)


def _read_vector(arrays: Mapping[str, np.ndarray], name: str, dtype: type) -> np.ndarray:
    return np.asarray(arrays[_KEY_PREFIX + name], dtype).ravel()


def _search_sorted(known: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each query is in the sorted array `known`, and its index if so."""
    indices = np.searchsorted(known, queries)
    is_found = indices < len(known)
    is_found[is_found] = known[indices[is_found]] == queries[is_found]
    return is_found, indices
