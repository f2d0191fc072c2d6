"""From weighted events to the histograms of one channel."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import hist
import numpy as np

from bsmkit.stats.arrays import Floats
from bsmkit.stats.background import Background, BackgroundEstimate, Template, fill_template
from bsmkit.stats.binning import (
    compute_rank_edges,
    find_region_edges,
    ladder_edges,
    merged_edges,
    refine_around_peaks,
)
from bsmkit.stats.weighted import (
    BLOCK_COUNT,
    Process,
    Weighted,
    fill_missing,
    filled,
    leave_blocks_out,
    sum_cells,
)

MIN_SMOOTHED_EVENTS = 8.0
MIN_RAW_EVENTS = 10.0
EDGE_BAND = 0.6  # the half-width in ln(rank) over which the signal's density at an edge is taken


@dataclass(frozen=True)
class Templates:
    """One channel. The outer bins are open, so no event is lost."""

    signal: Template
    estimate: BackgroundEstimate
    data: hist.Hist | None
    signal_replicas: Floats
    """Shape `(block, bin)`: the signal's yields without each jackknife block."""
    signal_densities: Floats | None
    """The signal's yield per unit of ln(rank) at each edge, if the edges stand at fixed ranks."""

    @property
    def edges(self) -> Floats:
        return self.estimate.edges

    @property
    def background(self) -> hist.Hist:
        return self.estimate.total

    @property
    def effective_events(self) -> Floats:
        """The background's squared yield over its variance, in each bin."""
        return self.background.values() ** 2 / self.background.variances()

    @property
    def simulated_events(self) -> np.ndarray:
        """How many simulated background events each bin holds."""
        return self.estimate.counts.sum(axis=0).astype(int)


def build_templates(
    signal: Process,
    background: Background,
    data: Weighted | None = None,
    *,
    variable: Literal["score", "feature"] = "score",
    edges: Sequence[float] | None = None,
    smoothing: bool = True,
    min_effective_events: float | None = None,
) -> Templates:
    """Bin a channel and estimate its background. Data move no edge.

    Args:
        signal: The signal's events.
        background: The background's events.
        data: The observed events, if they are unblinded.
        variable: A score rises with the signal. A feature may also peak, or label regions.
        edges: The user's inner edges. They are never merged, and their yields stay raw.
        smoothing: Whether to smooth the background, in bins at fixed ranks of its events.
            Otherwise bins start at the signal's quantiles and merge.
        min_effective_events: The minimum of simulated background events in a bin; without
            smoothing, of (Σw)² / Σw². By default `MIN_SMOOTHED_EVENTS` or `MIN_RAW_EVENTS`.
    """
    if min_effective_events is None:
        min_effective_events = MIN_SMOOTHED_EVENTS if smoothing else MIN_RAW_EVENTS
    values, weights = fill_missing(signal.nominal.values), signal.nominal.weights
    regions = None if edges is None else np.array(edges, float)
    if regions is None and variable == "feature":
        regions = find_region_edges(background.sorted_values, values, min_effective_events)
    densities = None
    if regions is not None:
        estimate = background.estimate(regions, smoothing=False)
    elif smoothing:
        chosen = rank_edges = compute_rank_edges(background.sorted_values, min_effective_events)
        if variable == "feature":
            ordered = background.sorted_values
            chosen = refine_around_peaks(rank_edges, ordered, values, weights, min_effective_events)
        estimate = background.estimate(chosen, smoothing=True)
        if chosen is rank_edges:
            densities = _compute_edge_densities(estimate.edges, background, signal.nominal)
    else:
        fine = ladder_edges(values, weights) if weights.sum() > 0 else np.zeros(0)
        histograms = filled(fine, background.events), filled(fine, signal.nominal)
        merged = merged_edges(*histograms, min_effective_events)
        estimate = background.estimate(merged, smoothing=False)

    cells = signal.nominal.find_blocks(), signal.nominal.find_bins(estimate.edges)
    block_sums = sum_cells(cells, (BLOCK_COUNT, len(estimate.edges) + 1), weights)
    return Templates(
        signal=fill_template(estimate.edges, signal),
        estimate=estimate,
        data=filled(estimate.edges, data) if data else None,
        signal_replicas=leave_blocks_out(block_sums),
        signal_densities=densities,
    )


def _compute_edge_densities(edges: Floats, background: Background, signal: Weighted) -> Floats:
    ordered, values = background.sorted_values, fill_missing(signal.values)
    densities = np.zeros(len(edges))
    for index, rank in enumerate(len(ordered) - np.searchsorted(ordered, edges)):
        ranks = np.rint(rank * np.exp([EDGE_BAND, -EDGE_BAND])).astype(int).clip(1, len(ordered))
        low, high = ordered[len(ordered) - ranks]
        if ranks[0] > ranks[1]:
            inside = signal.weights[(low <= values) & (values < high)].sum()
            densities[index] = inside / np.log(ranks[0] / ranks[1])
    return densities
