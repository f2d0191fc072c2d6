"""What describes a scalar model. The checks know a model only through this."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Columns = dict[str, np.ndarray]
"""Named arrays, with an element for each point."""
Number = Any
"""An array over the points, or one number for all of them."""
Matrix = Sequence[Sequence[Number]]
Ranges = dict[str, tuple[float, float]]

NO_ANGLES = "no_mixing_angles"
NO_MASS = "mass_squared_not_positive"
CHARGED_IS_LIGHTEST = "lightest_dark_scalar_charged"

ANY_ANGLE = (-1.57, 1.57)


@dataclass(frozen=True)
class Quartic:
    """The terms of a potential that decide at large fields and at high energies."""

    worst_direction: Matrix
    """The couplings between the fields' squared norms, with the relative angles at their worst."""
    channels: Sequence[Number]
    """The eigenvalues of the 2 → 2 scattering matrix that are known outright."""
    block: Matrix
    """The symmetric block of that matrix that holds the others."""


@dataclass(frozen=True)
class Scalars:
    """The physical scalars, as the W and the Z see them."""

    aligned: Sequence[tuple[Number, Number]]
    """A neutral state's mass, and its real component along the doublet that has the vev."""
    orthogonal: Sequence[tuple[Number, Number]] = ()
    """A neutral state's mass, and its complex component along the other doublet."""
    charged: Number = None
    """The charged state's mass, if there is one."""


@dataclass(frozen=True)
class Spectrum:
    columns: dict[str, Number]
    """Masses, angles and the potential's parameters, as ScannerS names and orders them."""
    quartic: Quartic
    scalars: Scalars
    faults: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Where a point is unphysical, by the reason. Of several reasons the first counts."""


@dataclass(frozen=True)
class Model:
    name: str
    inputs: tuple[str, ...]
    """The columns that ScannerS's `check` reads. Their masses may come in any order."""
    spectrum: Callable[[Columns], Spectrum] = field(repr=False)
    ranges: Ranges
    """The parameters of ScannerS's `scan`, each with its default range."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The input that a parameter of `scan` becomes, where their names differ."""
    angles: Callable[[Columns], Columns] | None = field(default=None, repr=False)
    """The mixing angles, where `scan` takes couplings in their place."""
    further: Mapping[str, Callable[[Columns], np.ndarray]] = field(default_factory=dict, repr=False)
    """The exact constraints that not every model has."""

    @property
    def constraints(self) -> tuple[str, ...]:
        """ScannerS's names of those that are computed exactly."""
        return ("BFB", "Uni", "STU", *self.further)

    def inputs_from(self, points: Columns) -> Columns:
        """Take either the names of `check` or those of `scan`."""
        if all(name in points for name in self.inputs):
            return points
        inputs = {self.renamed.get(name, name): points[name] for name in self.ranges}
        return inputs | (self.angles(points) if self.angles else {})


def picked(columns: Columns, names: str) -> Columns:
    return {name: columns[name] for name in names.split()}


def length(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def rows_of(columns: Columns, rows: np.ndarray | slice) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def joined(blocks: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
