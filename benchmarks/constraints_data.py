"""The one split of the labelled N2HDMDarkD points, shared by all that learn from them."""

from pathlib import Path

import numpy as np
import pandas as pd

LABELS = ["valid_BFB", "valid_Uni", "valid_STU", "valid_Higgs"]
SEED = 7


def read_scanners(path: Path) -> pd.DataFrame:
    return pd.read_table(path, index_col=0)


def split_points(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The points to learn from, and a random half of the `balanced` stream that is held out."""
    points = read_scanners(path)
    balanced = np.flatnonzero(points["stream"] == "balanced")
    held_out = np.zeros(len(points), bool)
    held_out[np.random.default_rng(SEED).permutation(balanced)[: len(balanced) // 2]] = True
    return points[~held_out], points[held_out]
