"""Mixing angles and matrices in ScannerS's conventions. The points are the last axis."""

from dataclasses import dataclass

import numpy as np

from bsmkit.constraints.model import Columns, Number


@dataclass(frozen=True)
class Mixing:
    """Three states, from the lightest: state i is Σ_j rotation[i, j] φ_j."""

    masses: np.ndarray
    rotation: np.ndarray

    @property
    def mass_matrix(self) -> np.ndarray:
        weighted = self.rotation * self.masses[:, None] ** 2
        return np.einsum("kin,kjn->ijn", weighted, self.rotation)

    @property
    def states(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return list(zip(self.masses, self.rotation, strict=True))

    def angle_columns(self, names: str) -> Columns:
        r = self.rotation
        first, third = np.arctan2(r[0, 1], r[0, 0]), np.arctan2(r[1, 2], r[2, 2])
        second = np.arctan2(r[0, 2], np.sqrt(r[0, 0] ** 2 + r[0, 1] ** 2))
        return dict(zip(names.split(), (first, second, third), strict=True))

    @property
    def mass_columns(self) -> Columns:
        return dict(zip(("mH1", "mH2", "mH3"), self.masses, strict=True))


def rotation(first: np.ndarray, second: np.ndarray, third: np.ndarray) -> np.ndarray:
    (c1, c2, c3), (s1, s2, s3) = np.cos([first, second, third]), np.sin([first, second, third])
    return np.array(
        [
            [c1 * c2, s1 * c2, s2],
            [-c1 * s2 * s3 - s1 * c3, c1 * c3 - s1 * s2 * s3, c2 * s3],
            [-c1 * s2 * c3 + s1 * s3, -c1 * s3 - s1 * s2 * c3, c2 * c3],
        ]
    )


def ordered(masses: list[np.ndarray], rows: np.ndarray) -> Mixing:
    """Sort the states by mass, and choose the signs for which the angles lie within ±π/2."""
    order = np.argsort(masses, axis=0, kind="stable")
    r = np.take_along_axis(rows, order[:, None], axis=0)
    r[0] *= np.where(r[0, 0] < 0, -1, 1)
    r[2] *= np.where(r[2, 2] < 0, -1, 1)
    determinant = (r[1] * np.cross(r[2], r[0], axis=0)).sum(axis=0)
    r[1] *= np.where(determinant < 0, -1, 1)
    return Mixing(np.take_along_axis(np.array(masses), order, axis=0), r)


def third_mass(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The mass for which Σ weight · mass² vanishes; NaN where there is none."""
    squared = -(first**2 * weights[0] + second**2 * weights[1]) / weights[2]
    return np.sqrt(np.where((squared > 0) & np.isfinite(squared), squared, np.nan))


def ordered_pair(
    lighter: np.ndarray, heavier: np.ndarray, angle: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Exchange two states that came in the wrong order. The angle ends in [−π/2, π/2)."""
    turned = angle + (lighter > heavier) * (np.pi / 2)
    reduced = turned - np.pi * np.floor(turned / np.pi + 0.5)
    return np.minimum(lighter, heavier), np.maximum(lighter, heavier), reduced


def pair_matrix(
    first: np.ndarray, second: np.ndarray, cos: np.ndarray, sin: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """M11, M22 and M12 for states of these masses along (cos, sin) and (−sin, cos)."""
    a, b, cos2, sin2 = first**2, second**2, cos**2, sin**2
    return a * cos2 + b * sin2, a * sin2 + b * cos2, (a - b) * sin * cos


def angles_from_row(first: np.ndarray, second: np.ndarray, points: Columns) -> Columns:
    """The angles for given Ra1 and Ra2, with the points' sign_Ra3 and Rb3; NaN if none exist."""
    third = np.where(points["sign_Ra3"] < 0, -1, 1) * np.sqrt(1 - first**2 - second**2)
    a2 = np.arcsin(third)
    return {"a1": np.arctan(second / first), "a2": a2, "a3": np.arcsin(points["Rb3"] / np.cos(a2))}


def matrix_columns(rows: Number, fields: str = "123") -> Columns:
    return {
        f"R{number}{field}": element
        for number, row in enumerate(rows, start=1)
        for field, element in zip(fields, row, strict=True)
    }
