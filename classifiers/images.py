"""Two-dimensional histograms of sets of events."""

from collections.abc import Sequence

import hist
import numpy as np


def pixels(
    x: np.ndarray, y: np.ndarray, bins: int, ranges: Sequence[tuple[float, float]]
) -> np.ndarray:
    """Each event's place in the flattened image.

    What lies outside a range goes to the nearest edge, and what is missing to the upper one.
    """
    row, column = (
        np.clip(hist.axis.Regular(bins, *limits).index(values), 0, bins - 1)
        for values, limits in zip((x, y), ranges, strict=True)
    )
    return row * bins + column


def images(sets: np.ndarray, bins: int) -> np.ndarray:
    """For each row of pixels, the image that adds up to 1. Networks never need these stored."""
    count, events = sets.shape
    flat = np.zeros(count * bins**2, np.float32)
    np.add.at(flat, (sets + bins**2 * np.arange(count)[:, None]).ravel(), np.float32(1 / events))
    return flat.reshape(count, bins, bins)
