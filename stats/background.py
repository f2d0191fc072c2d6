"""The background's templates in one channel, smoothed or raw, with their jackknife replicas.

Axes: g jackknife block, c stratum, j bin.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import hist
import numpy as np

from bsmkit.stats.arrays import Floats
from bsmkit.stats.smoothing import ShareModel, estimate_means
from bsmkit.stats.strata import Strata
from bsmkit.stats.weighted import (
    Process,
    build_histogram,
    compute_jackknife_variance,
    fill_missing,
    filled,
    joined,
    leave_blocks_out,
)
from bsmkit.support.errors import InputError

EMPTY_BIN_EVENTS = 0.5  # the mean of a Poisson rate after no count, under Jeffreys's prior
NEIGHBOUR_COUNT = 10  # the events whose weight an empty bin takes
POOL_PRIOR_EVENTS = 5.0  # below this count, a pool's strata keep the fractions of the bin below
MIGRATION_PRIOR_EVENTS = 20.0  # below this count, a stratum migrates like the others in its bin


@dataclass(frozen=True)
class Template:
    nominal: hist.Hist
    variations: Mapping[str, tuple[hist.Hist, hist.Hist]]


@dataclass(frozen=True)
class BackgroundEstimate:
    edges: Floats
    templates: Mapping[str, Template]
    """By group. Their variances add up to that of the total."""
    is_smoothed: bool
    raw: hist.Hist
    """The plain sum of weights."""
    counts: Floats
    """Shape `(g, j)`: the simulated events."""
    replicas: Mapping[int, Floats]
    """By sample, shape `(g, j)`: its yields without each block."""
    empty_bin_variances: Mapping[int, Floats] = field(default_factory=dict)
    """By sample, shape `(j,)`: the variance of the yields that empty bins were given."""

    @cached_property
    def total(self) -> hist.Hist:
        first, *others = (template.nominal for template in self.templates.values())
        return sum(others, first)


def fill_template(edges: Floats, process: Process) -> Template:
    variations = process.variations.items()
    return Template(
        filled(edges, process.nominal),
        {name: (filled(edges, up), filled(edges, down)) for name, (up, down) in variations},
    )


class Background:
    """The background events of one channel. Each estimate is computed once, for all signals.

    Args:
        processes: The events of each group.
        reference: The other channels, which give an empty bin its weight, if this one has no event.
    """

    def __init__(
        self, processes: Mapping[str, Process], reference: Sequence[Mapping[str, Process]] = ()
    ) -> None:
        self.processes, self._reference = processes, reference
        self.events = joined(process.nominal for process in processes.values())
        self._strata = Strata(processes)
        self._estimates: dict[tuple, BackgroundEstimate] = {}

    @cached_property
    def sorted_values(self) -> Floats:
        return np.sort(fill_missing(self.events.values[self.events.weights != 0]))

    def estimate(self, edges: Floats, *, smoothing: bool) -> BackgroundEstimate:
        """Return the templates. With `smoothing`, a bin that negative weights cancel is merged."""
        if (key := (tuple(edges), smoothing)) not in self._estimates:
            has_bins = smoothing and len(edges) > 0
            self._estimates[key] = self._smooth(edges) if has_bins else self._count(edges)
        return self._estimates[key]

    def _smooth(self, edges: Floats) -> BackgroundEstimate:
        strata = self._strata
        block_counts, block_sums, block_squares = strata.sum_nominal(edges)
        counts, sums = block_counts.sum(axis=0), block_sums.sum(axis=0)
        pools = strata.build_pools(counts.sum(axis=1), sums.sum(axis=1) / counts.sum(axis=1))
        pool_weights = np.abs(pools @ sums.sum(axis=1)) / (pools @ counts.sum(axis=1))
        model = ShareModel.fit(pools @ counts, pool_weights)

        def estimate_fractions(counts: Floats) -> Floats:
            return estimate_means(pools.T @ (pools @ counts), counts, POOL_PRIOR_EVENTS)

        def predict_yields(counts: Floats, sums: Floats) -> Floats:
            expected = pools.T @ model.predict_counts(pools @ counts) * estimate_fractions(counts)
            return _scale_to_sums(expected * estimate_means(counts, sums), sums)

        yields, mean_weights = predict_yields(counts, sums), estimate_means(counts, sums)
        replicas = predict_yields(counts - block_counts, leave_blocks_out(block_sums))
        pool_variances = pools.T @ model.compute_model_variance(pools @ counts)
        model_variances = pool_variances * estimate_fractions(counts) * mean_weights**2
        variance = compute_jackknife_variance(replicas.sum(axis=1)) + model_variances.sum(axis=0)
        cancelled = np.flatnonzero(2 * yields.sum(axis=0) <= np.sqrt(variance))
        if len(cancelled) and (sums < 0).any():
            return self.estimate(np.delete(edges, max(cancelled[-1] - 1, 0)), smoothing=True)

        own_variances = compute_jackknife_variance(replicas) + model_variances
        variances = own_variances * variance / np.maximum(own_variances.sum(axis=0), 1e-300)
        varied = self._vary_yields(edges, yields, counts, mean_weights)
        templates = {}
        for group, rows in strata.slices.items():
            variations = {
                name: (varied[group, name, 0], varied[group, name, 1])
                for name in self.processes[group].variations
            }
            nominal = build_histogram(edges, yields[rows].sum(axis=0), variances[rows].sum(axis=0))
            templates[group] = Template(nominal, variations)
        raw = build_histogram(edges, sums.sum(axis=0), block_squares.sum(axis=(0, 1)))
        return BackgroundEstimate(
            edges=edges,
            templates=templates,
            is_smoothed=True,
            raw=raw,
            counts=block_counts.sum(axis=1),
            replicas=self._sum_by_sample(replicas),
        )

    def _vary_yields(
        self, edges: Floats, yields: Floats, counts: Floats, mean_weights: Floats
    ) -> dict[tuple[str, str, int], hist.Hist]:
        """Return the smoothed templates by group, variation and side.

        A stratum's yield changes as its event count times its mean weight, and keeps its total.
        """
        slices, templates = self._strata.slices, {}
        names = {name for process in self.processes.values() for name in process.variations}
        for name, side in product(names, (0, 1)):
            varied = {
                group: self._strata.sum_varied(group, process.variations[name][side], edges)
                for group, process in self.processes.items()
                if name in process.variations
            }
            pooled_ratio = estimate_means(
                np.sum([counts[slices[group]].sum(axis=0) for group in varied], axis=0),
                np.sum([own[:-1].sum(axis=0) for own, _ in varied.values()], axis=0),
            )
            for group, (varied_counts, varied_sums) in varied.items():
                rows, own_counts, own_sums = slices[group], varied_counts[:-1], varied_sums[:-1]
                count_ratio = (own_counts + MIGRATION_PRIOR_EVENTS * pooled_ratio) / (
                    counts[rows] + MIGRATION_PRIOR_EVENTS
                )
                weight_ratio = _divide(estimate_means(own_counts, own_sums), mean_weights[rows])
                smoothed = _scale_to_sums(yields[rows] * count_ratio * weight_ratio, own_sums)
                values = smoothed.sum(axis=0) + varied_sums[-1]
                templates[group, name, side] = build_histogram(edges, values)
        return templates

    def _count(self, edges: Floats) -> BackgroundEstimate:
        block_counts, block_sums, _ = self._strata.sum_nominal(edges)
        templates = {group: fill_template(edges, own) for group, own in self.processes.items()}
        replicas = self._sum_by_sample(leave_blocks_out(block_sums))
        empty_bin_variances: dict[int, Floats] = {}
        raw = filled(edges, self.events)
        # Below one effective event, a bin is empty or its negative weights cancel the others.
        for index in np.flatnonzero(raw.values() <= 0.999 * np.sqrt(raw.variances())):
            group, sample, weight = self._find_neighbouring_weight(edges, int(index))
            if raw.values()[index] >= EMPTY_BIN_EVENTS * weight:
                continue
            added, variance = np.zeros((2, len(edges) + 1))
            added[index] = EMPTY_BIN_EVENTS * weight - raw.values()[index]
            variance[index] = EMPTY_BIN_EVENTS * weight**2
            addition, template = build_histogram(edges, added, variance), templates[group]
            variations = template.variations.items()
            templates[group] = Template(
                template.nominal + addition,
                {name: (up + addition, down + addition) for name, (up, down) in variations},
            )
            replicas[sample] = replicas.get(sample, np.zeros_like(block_counts.sum(axis=1))) + added
            empty_bin_variances[sample] = empty_bin_variances.get(sample, 0) + variance
        return BackgroundEstimate(
            edges, templates, False, raw, block_counts.sum(axis=1), replicas, empty_bin_variances
        )

    def _find_neighbouring_weight(self, edges: Floats, index: int) -> tuple[str, int, float]:
        """Return the heaviest group and sample, and the weight Σw² / Σ|w|, near an empty bin."""
        is_empty = not self.events.weights.any()
        channels = self._reference if is_empty else [self.processes]
        parts = [(group, own.nominal) for channel in channels for group, own in channel.items()]
        if not any(part.weights.any() for _, part in parts):
            raise InputError(
                "no simulated background is left, so no limit can be set. "
                "Loosen the cuts, or simulate more background."
            )
        events = joined(part for _, part in parts)
        weights = np.abs(events.weights)
        if not is_empty:
            low, high = np.array([-np.inf, *edges, np.inf])[index : index + 2]
            values = fill_missing(events.values)
            with np.errstate(over="ignore"):
                distances = np.abs(values.clip(low, high) - values)
            weights *= distances <= np.sort(distances[weights > 0])[:NEIGHBOUR_COUNT][-1]
        samples = events.get_provenance().samples
        sample = int(np.bincount(samples, weights).argmax())
        owners = np.repeat(np.arange(len(parts)), [len(part.values) for _, part in parts])
        group, _ = parts[np.bincount(owners, weights * (samples == sample)).argmax()]
        return group, sample, float(weights @ weights / weights.sum())

    def _sum_by_sample(self, values: Floats) -> dict[int, Floats]:
        samples = self._strata.samples
        return {int(s): values[..., samples == s, :].sum(axis=-2) for s in np.unique(samples)}


def _divide(numerator: Floats, denominator: Floats) -> Floats:
    """Return the quotient, or 1 where `denominator` is zero."""
    return np.divide(numerator, denominator, out=np.ones_like(numerator), where=denominator != 0)


def _scale_to_sums(yields: Floats, sums: Floats) -> Floats:
    """Scale `yields` so that their sums along the last axis are those of `sums`."""
    return yields * _divide(sums.sum(axis=-1, keepdims=True), yields.sum(axis=-1, keepdims=True))
