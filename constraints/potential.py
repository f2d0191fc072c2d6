"""Boundedness from below and tree-level unitarity, for any potential's quartic terms."""

from functools import reduce

import numpy as np

from bsmkit.constraints.model import Columns, Matrix, Number, Quartic

UNITARITY_BOUND = 8 * np.pi


def is_bounded(quartic: Quartic) -> np.ndarray:
    """Whether the couplings are strictly copositive (arXiv:1205.3781)."""
    m = quartic.worst_direction
    roots = [np.sqrt(m[i][i]) for i in range(len(m))]
    pairs = [m[i][j] + roots[i] * roots[j] for j in range(len(m)) for i in range(j)]
    positive = [*roots, *pairs]
    if len(m) == 3:
        a, b, c = roots
        crossed = m[0][1] * c + m[0][2] * b + m[1][2] * a
        positive.append(a * b * c + crossed + np.sqrt(2 * pairs[0] * pairs[1] * pairs[2]))
    return reduce(np.minimum, positive) > 0


def largest_eigenvalue(quartic: Quartic) -> np.ndarray:
    """The largest modulus among the eigenvalues of the scattering matrix."""
    return reduce(np.maximum, map(np.abs, quartic.channels), _spectral_radius(quartic.block))


def _spectral_radius(m: Matrix) -> np.ndarray:
    """Of a symmetric matrix of size 2 or 3, in closed form, which is far faster than LAPACK."""
    mean = sum(m[i][i] for i in range(len(m))) / len(m)
    if len(m) == 2:
        return np.abs(mean) + np.sqrt((m[0][0] - mean) ** 2 + m[0][1] ** 2)
    a, b, c = (m[i][i] - mean for i in range(3))
    x, y, z = m[1][2] ** 2, m[0][2] ** 2, m[0][1] ** 2
    spread = np.sqrt((a * a + b * b + c * c + 2 * (x + y + z)) / 6)
    determinant = a * (b * c - x) - b * y - c * z + 2 * m[0][1] * m[0][2] * m[1][2]
    # fmin also turns the 0/0 of three equal eigenvalues into a number.
    cosine = np.maximum(np.fmin(determinant / (2 * spread * spread * spread), 1), -1)
    angle = np.arccos(cosine) / 3
    highest = mean + 2 * spread * np.cos(angle)
    return np.maximum(highest, 2 * spread * np.cos(np.pi / 3 - angle) - mean)


def doublet_quartic(couplings: Columns, l5_modulus: Number) -> Quartic:
    """For two doublets with L1 to L4, and for a real singlet too if there are L6 to L8."""
    l1, l2, l3, l4 = (couplings[f"L{i}"] for i in range(1, 5))
    worst, mixed = l3 + np.minimum(0, l4 - l5_modulus), 2 * l3 + l4
    channels = [l3 - l4, np.abs(l3 + 2 * l4) + 3 * l5_modulus]
    if "L6" not in couplings:
        return Quartic([[l1, worst], [worst, l2]], channels, [[3 * l1, mixed], [mixed, 3 * l2]])
    l6, l7, l8 = (couplings[f"L{i}"] for i in range(6, 9))
    return Quartic(
        [[l1, worst, l7], [worst, l2, l8], [l7, l8, l6]],
        channels,
        [[3 * l1, mixed, l7], [mixed, 3 * l2, l8], [l7, l8, 1.5 * l6]],
    )
