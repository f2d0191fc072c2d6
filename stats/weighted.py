"""Weighted events, and their histograms."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import hist
import numpy as np

from bsmkit.stats.arrays import Floats
from bsmkit.support.digest import mix

BLOCK_COUNT = 32  # of the jackknife


class Provenance(NamedTuple):
    """Where each event comes from. A varied copy of an event has the same."""

    samples: np.ndarray
    """The index of its sample."""
    ids: np.ndarray
    """Its 64-bit hash, which selects its jackknife block under every classifier."""
    nominal_weights: np.ndarray


@dataclass(frozen=True)
class Weighted:
    """The value that is fitted, for each event. A missing one counts in the first bin."""

    values: np.ndarray
    weights: np.ndarray
    provenance: Provenance | None = None

    def scaled(self, factor: float) -> Weighted:
        provenance = self.provenance and self.provenance._replace(
            nominal_weights=self.provenance.nominal_weights * factor
        )
        return replace(self, weights=self.weights * factor, provenance=provenance)

    def select(self, mask: np.ndarray) -> Weighted:
        provenance = Provenance(*(column[mask] for column in self.get_provenance()))
        return Weighted(self.values[mask], self.weights[mask], provenance)

    def get_provenance(self) -> Provenance:
        """Without one of their own, the events are one sample, identified by their values."""
        if self.provenance:
            return self.provenance
        ids = fill_missing(self.values).view(np.uint64) ^ mix(
            np.arange(len(self.values), dtype=np.uint64)
        )
        return Provenance(np.zeros(len(self.values), int), ids, self.weights)

    def find_bins(self, edges: Floats) -> np.ndarray:
        return np.searchsorted(edges, fill_missing(self.values), side="right")

    def find_blocks(self) -> np.ndarray:
        return (mix(self.get_provenance().ids) % np.uint64(BLOCK_COUNT)).astype(np.intp)


@dataclass(frozen=True)
class Process:
    """A process's events in one channel, with those under each systematic, up and down."""

    nominal: Weighted
    variations: Mapping[str, tuple[Weighted, Weighted]] = field(default_factory=dict)


def joined(parts: Iterable[Weighted]) -> Weighted:
    parts, provenance = list(parts), None
    if all(part.provenance for part in parts):
        columns = zip(*(part.get_provenance() for part in parts), strict=True)
        provenance = Provenance(*map(np.concatenate, columns))
    return Weighted(
        np.concatenate([part.values for part in parts]),
        np.concatenate([part.weights for part in parts]),
        provenance,
    )


def mixture(parts: Sequence[tuple[Process, float]]) -> Process:
    """The events of several processes, each times a factor."""

    def varied(name: str, side: int) -> Weighted:
        return joined(
            (part.variations[name][side] if name in part.variations else part.nominal).scaled(k)
            for part, k in parts
        )

    names = dict.fromkeys(name for part, _ in parts for name in part.variations)
    return Process(
        joined(part.nominal.scaled(k) for part, k in parts),
        {name: (varied(name, 0), varied(name, 1)) for name in names},
    )


def fill_missing(values: np.ndarray) -> Floats:
    return np.nan_to_num(values.astype(np.float64), nan=np.finfo(np.float64).min)


def build_histogram(
    edges: Floats, values: Floats | float = 0, variances: Floats | float = 0
) -> hist.Hist:
    """Return a histogram with inner `edges`, whose outer bins are open."""
    axis = hist.axis.Variable([-np.inf, *edges, np.inf], underflow=False, overflow=False)
    histogram = hist.Hist(axis, storage=hist.storage.Weight())
    histogram.view().value, histogram.view().variance = values, variances
    return histogram


def filled(edges: Floats, events: Weighted) -> hist.Hist:
    return build_histogram(edges).fill(fill_missing(events.values), weight=events.weights)


def sum_cells(
    indices: Sequence[np.ndarray], shape: tuple[int, ...], weights: Floats | None = None
) -> Floats:
    """Return the sum of `weights`, or the event count, in each cell of an array of `shape`."""
    cells = np.ravel_multi_index(indices, shape)
    return np.bincount(cells, weights, int(np.prod(shape))).reshape(shape).astype(float)


def leave_blocks_out(block_sums: Floats) -> Floats:
    """Return the sums without each block in turn, scaled up to the whole. Blocks are axis 0."""
    return (block_sums.sum(axis=0) - block_sums) * (BLOCK_COUNT / (BLOCK_COUNT - 1))


def compute_jackknife_variance(replicas: Floats) -> Floats:
    return (BLOCK_COUNT - 1) * replicas.var(axis=0)
