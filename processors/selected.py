"""What a processor returns: selected events with their sums, which add up across chunks."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa

NOMINAL = "nominal"


@dataclass(frozen=True)
class Totals:
    """Sums of generator weights, before any normalisation.

    They are exact fractions, so that neither file order nor chunk size moves a bit of any result.
    """

    sum_of_weights: Fraction
    negative_weights: int
    cutflow: np.ndarray
    """Events, Σw and Σw² in a row for all events and for each cut."""
    unknown: frozenset[int] = frozenset()
    """The rows that lack events which a skim has dropped."""
    external_weight: Fraction = Fraction()
    """The part of `sum_of_weights` that another program dropped before a skim of bsmkit's."""
    gapped_file: str | None = None
    """The name of a file whose `Event.Number` has gaps that no recorded sum accounts for."""

    @staticmethod
    def over(weights: np.ndarray, cutflow: np.ndarray) -> Totals:
        (total,) = exact_sums(weights, np.zeros(len(weights), int), 1)
        return Totals(total, int(np.sum(weights < 0)), cutflow)

    @staticmethod
    def of(stored: dict[str, Any]) -> Totals:
        """The reverse of `as_json`."""
        return Totals(
            Fraction(stored["sum_of_weights"]),
            stored["negative_weights"],
            np.array([list(map(Fraction, row)) for row in stored["cutflow"]]),
            frozenset(stored["unknown"]),
            Fraction(stored["external_weight"]),
            stored["gapped_file"],
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "sum_of_weights": str(self.sum_of_weights),
            "negative_weights": self.negative_weights,
            "cutflow": self.cutflow.astype(str).tolist(),
            "unknown": sorted(self.unknown),
            "external_weight": str(self.external_weight),
            "gapped_file": self.gapped_file,
        }

    def __add__(self, other: Totals) -> Totals:
        return Totals(
            self.sum_of_weights + other.sum_of_weights,
            self.negative_weights + other.negative_weights,
            self.cutflow + other.cutflow,
            self.unknown | other.unknown,
            self.external_weight + other.external_weight,
            min(filter(None, (self.gapped_file, other.gapped_file)), default=None),
        )


@dataclass(frozen=True)
class Selected:
    totals: Totals
    tables: dict[str, pa.Table]
    """The nominal events, and those under each object variation, with generator weights."""
    entries: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    """The index in its chunk of each nominal event."""

    def __add__(self, other: Selected) -> Selected:
        tables = {
            name: pa.concat_tables([table, other.tables[name]])
            for name, table in self.tables.items()
        }
        return Selected(self.totals + other.totals, tables, np.append(self.entries, other.entries))


def exact_sums(values: np.ndarray, groups: np.ndarray, size: int) -> np.ndarray:
    """Each group's sum as a Fraction: mantissas are added in halves, for each exponent apart."""
    mantissas, exponents = np.frexp(values)
    lowest, highest = int(exponents.min(initial=0)), int(exponents.max(initial=0))
    span = highest - lowest + 1
    cells = groups * span + (exponents - lowest)
    upper = mantissas.astype(np.float32).astype(np.float64)
    sums = np.full(size, Fraction())
    for half in (upper, mantissas - upper):
        parts = np.bincount(cells, half)
        for cell in np.flatnonzero(parts).tolist():
            group, exponent = divmod(cell, span)
            sums[group] += Fraction(parts[cell]) * Fraction(2) ** (lowest + exponent)
    return sums


def cutflow_of(weights: np.ndarray, survived: np.ndarray, cuts: int) -> np.ndarray:
    """The rows of `Totals.cutflow`, given how many cuts in a row each event survived."""
    events = np.bincount(survived, minlength=cuts + 1).tolist()
    sums = (exact_sums(values, survived, cuts + 1) for values in (weights, weights**2))
    ends_here = np.column_stack([np.array(events, object), *sums])
    return np.cumsum(ends_here[::-1], axis=0)[::-1]
