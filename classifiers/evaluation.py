"""What a classifier achieves at a threshold, and how far its scores are probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from bsmkit.classifiers.metrics import placements

RELIABILITY_BINS = 10


@dataclass(frozen=True)
class Scored:
    """Events with a score, a label of 0 or 1, and a weight that counts with its sign."""

    scores: np.ndarray
    labels: np.ndarray
    weights: np.ndarray

    def confusion(self, threshold: float) -> np.ndarray:
        """Sums of weights: a row for each true class, a column for each predicted one."""
        cell = 2 * self.labels.astype(int) + (self.scores >= threshold)
        return np.bincount(cell, self.weights, minlength=4).reshape(2, 2)

    def rates(self, threshold: float) -> dict[str, float]:
        (rejected, leaked), (lost, kept) = self.confusion(threshold)
        with np.errstate(invalid="ignore", divide="ignore"):
            return {
                "accuracy": (kept + rejected) / (kept + rejected + lost + leaked),
                "precision": kept / (kept + leaked),
                "efficiency": kept / (kept + lost),
                "rejection": rejected / (rejected + leaked),
                "f1": 2 * kept / (2 * kept + lost + leaked),
            }

    @property
    def brier(self) -> float:
        return float(np.average((self.scores - self.labels) ** 2, weights=self.weights))

    @property
    def auc_error(self) -> float:
        """The standard error of DeLong et al., Biometrics 44 (1988) 837, with weights."""
        below, variance = placements(self.scores, self.labels, self.weights), 0.0
        for own in (self.labels == 0, self.labels == 1):
            shares = self.weights[own] / self.weights[own].sum()
            variance += np.sum(shares**2 * (below[own] - shares @ below[own]) ** 2)
        return float(np.sqrt(variance))

    def threshold_for(self, wanted: str, share: float) -> float:
        """The tightest one with this "efficiency", or the loosest with this "rejection"."""
        keeps = wanted == "efficiency"
        own = self.labels == keeps
        scores = self.scores[own]
        order = np.argsort(-scores if keeps else scores, kind="stable")
        reached = np.cumsum(self.weights[own][order]) / self.weights[own].sum()
        last = scores[order][np.argmax(reached >= share - 1e-12)]
        return float(last if keeps else np.nextafter(last, np.inf))

    def reliability(self) -> np.ndarray:
        """Rows of the mean score, the fraction of signal and its error, in bins of equal counts."""
        edges = np.quantile(self.scores, np.arange(1, RELIABILITY_BINS) / RELIABILITY_BINS)
        place = np.searchsorted(edges, self.scores)
        signal_weights = self.weights * self.labels
        columns = (self.weights, self.weights * self.scores, signal_weights)
        squared = (signal_weights**2, (self.weights - signal_weights) ** 2)
        sums = np.array([np.bincount(place, column) for column in (*columns, *squared)])
        total, scores, signal, signal_squares, other_squares = sums[:, sums[0] > 0]
        fraction = signal / total
        error = np.sqrt((1 - fraction) ** 2 * signal_squares + fraction**2 * other_squares) / total
        return np.array([scores / total, fraction, error])


def calibration(logits: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The slope and offset that make held-out log-odds those of the signal's probability.

    This is Platt's scaling. His targets, just inside 0 and 1, keep the slope finite when the
    classes are fully apart.
    """
    signal, background = labels.sum(), (1 - labels).sum()
    targets = np.where(labels > 0, (signal + 1) / (signal + 2), 1 / (background + 2))
    # The targets go by counts, so the fit must too; the weights' own odds are put back after it.
    factors = np.array([background, signal]) / np.bincount(labels.astype(int), weights)
    shares = weights * factors[labels.astype(int)] / len(labels)
    terms = np.array([logits, np.ones_like(logits)], float)

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        odds = line @ terms
        value = shares @ (np.logaddexp(0, odds) - targets * odds)
        return value, terms @ (shares * (expit(odds) - targets))

    # The slope stays positive, so that calibration never changes the order of events.
    found = minimize(loss, [1.0, 0.0], jac=True, bounds=[(1e-2, 20), (-50, 50)], tol=1e-12)
    return float(found.x[0]), float(found.x[1] + np.log(factors[0] / factors[1]))
