"""Whether the vacuum of two doublets is the deepest. An imaginary root counts as no."""

import numpy as np

from bsmkit.constraints.constants import VEV
from bsmkit.constraints.model import Columns


def real_vacuum_is_deepest(c: Columns) -> np.ndarray:
    """The discriminant of arXiv:1303.5098."""
    k = np.sqrt(np.sqrt(c["L1"] / c["L2"]))
    return c["m12sq"] * (c["m11sq"] - k**2 * c["m22sq"]) * (c["tbeta"] - k) > 0


def complex_vacuum_is_deepest(c: Columns) -> np.ndarray:
    """The discriminant of arXiv:1507.05100."""
    z = (c["mHp"] / VEV) ** 2
    neutral = (z + c["L4"] / 2) ** 2 - (c["L5r"] ** 2 + c["L5i"] ** 2) / 4
    return neutral * (z + (np.sqrt(c["L1"] * c["L2"]) - c["L3"]) / 2) > 0
