"""How well scores separate two classes. Weights count, with their signs."""

from dataclasses import dataclass

import numpy as np

CURVE_POINTS = 200


@dataclass(frozen=True)
class Roc:
    """The efficiencies of each threshold, from none passing to all, and the area under them."""

    signal: np.ndarray
    background: np.ndarray
    auc: float

    def thinned(self) -> Roc:
        """Few enough points to draw, on a linear axis or a logarithmic one."""
        spaced = [space(1, len(self.signal), CURVE_POINTS) for space in (np.geomspace, np.linspace)]
        places = np.unique(np.round(spaced).astype(int)) - 1
        return Roc(self.signal[places], self.background[places], self.auc)


def roc(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Roc:
    """scikit-learn's curve will not do: it refuses the dips that negative weights make."""
    _, threshold = np.unique(-scores, return_inverse=True)

    def efficiency(chosen: np.ndarray) -> np.ndarray:
        passing = np.append(0.0, np.cumsum(np.bincount(threshold, weights * chosen)))
        return passing / passing[-1] if passing[-1] > 0 else np.full_like(passing, np.nan)

    signal, background = efficiency(labels > 0), efficiency(labels == 0)
    return Roc(signal, background, float(np.trapezoid(signal, background)))


def placements(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each event, the share of the other class that scores below it. A tie counts half."""
    _, rank = np.unique(scores, return_inverse=True)
    below = np.empty(len(scores))
    for own in (labels > 0, labels == 0):
        others = np.bincount(rank, weights * ~own)
        below[own] = ((np.cumsum(others) - others / 2) / others.sum())[rank[own]]
    return below
