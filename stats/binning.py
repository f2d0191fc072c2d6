"""Bin edges that look at no data and do not chase the background's fluctuations."""

import hist
import numpy as np

# The fractions of the signal below each edge.
LADDER = np.array([0.01, 0.02, *np.arange(1, 20) / 20, 0.98, 0.99])

RANK_RATIO = 2.0  # between the event counts above successive edges
BULK_FRACTIONS = (0.25, 0.5, 0.75)  # of the events above the edges that end the ladder of ranks
EDGE_OFFSET = 1e-4  # relative
MAX_REGION_LABELS = 20
MIN_REFINEMENT_GAIN = 1.5  # in Σ s² / n, from which a feature gets the signal's quantiles as edges


def compute_rank_edges(values: np.ndarray, min_events: float) -> np.ndarray:
    """Return inner edges at fixed ranks of the simulated background events, whatever they weigh.

    Args:
        values: The background's scores, in ascending order.
        min_events: The number of events in the last bin, and the minimum in any.
    """
    bulk = np.array(BULK_FRACTIONS) * len(values)
    ladder = np.cumsum(max(min_events, 1) * RANK_RATIO ** np.arange(40))
    ranks = np.append(ladder[ladder < bulk[0] / np.sqrt(RANK_RATIO)], np.maximum(bulk, min_events))
    ranks = np.ceil(ranks[ranks < len(values)]).astype(int)
    edges = values[len(values) - ranks]
    # An edge inside a block of tied values moves to its lower end, so the upper end gets one too.
    tie_sizes = np.searchsorted(values, edges, side="right") - np.searchsorted(values, edges)
    upper_ends = np.nextafter(edges[tie_sizes > min_events], np.finfo(float).max)
    # Just below its event, so that rounding does not move the event when it is scored again.
    below = values[np.maximum(np.searchsorted(values, edges) - 1, 0)]
    edges = edges - np.minimum(edges / 10 - below / 10, EDGE_OFFSET * np.abs(edges))
    return _drop_sparse_edges(np.append(edges, upper_ends), values, min_events)


def refine_around_peaks(
    edges: np.ndarray,
    values: np.ndarray,
    signal: np.ndarray,
    weights: np.ndarray,
    min_events: float,
) -> np.ndarray:
    """Add the signal's quantiles to `edges` if they leave narrow peaks unresolved.

    Args:
        edges: From `compute_rank_edges`, which assumes that signal lies at high values.
        values: The background's values, in ascending order.
        signal: The signal's values.
        weights: The signal's weights.
        min_events: The minimum number of background events in a bin.
    """
    if not weights.sum() > 0 or not len(values):
        return edges

    def compute_separation(edges: np.ndarray) -> float:
        yields = np.bincount(np.searchsorted(edges, signal, side="right"), weights, len(edges) + 1)
        counts = np.diff(np.searchsorted(values, edges), prepend=0, append=len(values))
        return float(np.sum(yields**2 / counts))

    refined = _drop_sparse_edges(
        np.append(edges, ladder_edges(signal, weights)), values, min_events
    )
    is_better = compute_separation(refined) > MIN_REFINEMENT_GAIN * compute_separation(edges)
    return refined if is_better else edges


def find_region_edges(
    values: np.ndarray, signal: np.ndarray, min_events: float
) -> np.ndarray | None:
    """Return the edges of the regions that a feature marks, or None if it is continuous.

    Args:
        values: The background's values.
        signal: The signal's values.
        min_events: A feature that repeats its values, but for under twice so many background
            events, marks a region too, as `met * in_region` does.
    """
    labels = np.unique(np.append(values, signal))
    if len(labels) <= MAX_REGION_LABELS:
        return labels[1:]
    distinct, counts = np.unique(values, return_counts=True)
    constants = distinct[counts > 2 * min_events]
    rest = len(values) - counts[counts > 2 * min_events].sum()
    if 0 < len(constants) <= MAX_REGION_LABELS and rest < 2 * min_events:
        below = constants[constants > labels[0]]
        above = np.nextafter(constants[-1:], labels[-1])
        return np.append(below, above[above > constants[-1]])
    return None


def _drop_sparse_edges(edges: np.ndarray, values: np.ndarray, min_events: float) -> np.ndarray:
    kept, stop = [], len(values)
    for edge in np.unique(edges)[::-1]:
        start = np.searchsorted(values, edge)
        if min(stop - start, start) >= min_events:
            kept.append(edge)
            stop = int(start)
    return np.array(kept[::-1], float)


def ladder_edges(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Inner edges at the signal's quantiles."""
    order = np.argsort(values, kind="stable")
    # Negative weights make the sum dip; a quantile is where it first gets that far.
    below = np.maximum.accumulate(np.cumsum(weights[order]) / weights.sum())
    # Rounding must not decide a quantile that equal weights meet exactly.
    places = np.searchsorted(below, LADDER + 1e-9).clip(max=len(values) - 1)
    return np.unique(values[order][places].astype(np.float64))


def merged_edges(
    background: hist.Hist, signal: hist.Hist, min_effective_events: float
) -> np.ndarray:
    """The inner edges that are left once bins are merged, from the signal's end downwards.

    A bin is closed when its background is positive and has enough effective events,
    (Σw)² / Σw², and its signal is not negative.
    """
    columns = np.array([background.values(), background.variances(), signal.values()])

    def holds(first: int, stop: int) -> bool:
        total, variance, signal_total = columns[:, first:stop].sum(axis=1)
        enough = total**2 >= min_effective_events * variance * (1 - 1e-9)
        return bool(total > 0 and enough and signal_total >= 0)

    starts = [columns.shape[1]]
    for first in reversed(range(1, columns.shape[1])):
        if holds(first, starts[-1]):
            starts.append(first)
    while len(starts) > 1 and not holds(0, starts[-1]):
        starts.pop()
    return background.axes[0].edges[starts[:0:-1]]
