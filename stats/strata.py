"""Dividing a background's events into strata: parts of a sample with about equal weights."""

from collections.abc import Mapping

import numpy as np

from bsmkit.stats.arrays import Floats
from bsmkit.stats.weighted import BLOCK_COUNT, Process, Weighted, sum_cells

# A stratum is fitted alone if it is this large, and its octave dominates its sample.
MIN_EVENTS = 300
MIN_FRACTION_OF_ALL = 0.02
MIN_FRACTION_OF_SAMPLE = 0.75
POOL_WIDTH = 2.0  # in octaves of weight
_MAX_OCTAVE = 30  # weights within 2**±30 of their sample's median are told apart
_CODE_COUNT = 2 * (2 * _MAX_OCTAVE + 1)


class Strata:
    """The strata of one channel, by group, sample, sign and octave of the nominal weight.

    An event whose nominal weight is zero belongs to none.
    """

    def __init__(self, backgrounds: Mapping[str, Process]) -> None:
        self._medians: dict[str, Floats] = {}
        self._keys: dict[str, np.ndarray] = {}
        self.slices: dict[str, slice] = {}
        """The strata of each group."""
        self._nominal: list[tuple[Weighted, np.ndarray, np.ndarray]] = []
        self.count = 0
        for group, process in backgrounds.items():
            events = process.nominal.select(process.nominal.weights != 0)
            samples, _, weights = events.get_provenance()
            medians = self._medians[group] = np.ones(samples.max(initial=0) + 1)
            for sample in np.flatnonzero(np.bincount(samples)):
                medians[sample] = np.median(np.abs(weights[samples == sample]))
            keys = self._compute_keys(group, events)
            self._keys[group] = np.flatnonzero(np.bincount(keys))
            self.slices[group] = slice(self.count, self.count + len(self._keys[group]))
            indices = self.count + np.searchsorted(self._keys[group], keys)
            self._nominal.append((events, indices, events.find_blocks()))
            self.count = self.slices[group].stop
        self.samples = np.concatenate(list(self._keys.values())) // _CODE_COUNT
        """The sample of each stratum."""

    def build_pools(self, sizes: Floats, mean_weights: Floats) -> Floats:
        """Return a matrix of shape `(pool, stratum)` that adds up the strata that share a curve.

        Each curve extrapolates a tail of its own, and many such tails add up to an overestimate.
        So small samples and continuous weights are pooled by their weight.
        """
        is_dominant = np.zeros(self.count, bool)
        for group, rows in self.slices.items():
            octaves, samples = self._keys[group] // 2, self.samples[rows]
            octave_sizes = np.bincount(octaves, sizes[rows])[octaves]
            is_dominant[rows] = octave_sizes >= np.maximum(
                MIN_FRACTION_OF_SAMPLE * np.bincount(samples, sizes[rows])[samples],
                max(MIN_EVENTS, MIN_FRACTION_OF_ALL * sizes.sum()),
            )
        octaves = np.log2(np.abs(mean_weights))
        levels = np.rint((octaves - np.average(octaves, weights=sizes)) / POOL_WIDTH)
        owners = np.where(is_dominant, np.arange(self.count), -1)
        _, pools = np.unique([owners, levels, mean_weights < 0], axis=1, return_inverse=True)
        return np.equal.outer(np.arange(pools.max() + 1), pools).astype(float)

    def sum_nominal(self, edges: Floats) -> Floats:
        """Return the count, Σw and Σw² of the events, each of shape `(block, stratum, bin)`."""
        shape = BLOCK_COUNT, self.count, len(edges) + 1
        sums = np.zeros((3, *shape))
        for events, indices, blocks in self._nominal:
            cells = blocks, indices, events.find_bins(edges)
            sums += [sum_cells(cells, shape, events.weights**power) for power in range(3)]
        return sums

    def sum_varied(self, group: str, events: Weighted, edges: Floats) -> tuple[Floats, Floats]:
        """Return the count and Σw of a group's varied events, of shape `(stratum + 1, bin)`.

        The strata are the group's own. The last row has the events of no nominal stratum.
        """
        known, keys = self._keys[group], self._compute_keys(group, events)
        is_known = np.isin(keys, known) & (events.get_provenance().nominal_weights != 0)
        indices = np.where(is_known, np.searchsorted(known, keys), len(known))
        cells, shape = (indices, events.find_bins(edges)), (len(known) + 1, len(edges) + 1)
        return sum_cells(cells, shape), sum_cells(cells, shape, events.weights)

    def _compute_keys(self, group: str, events: Weighted) -> np.ndarray:
        samples, _, weights = events.get_provenance()
        ratios = np.abs(weights) / self._medians[group].take(samples, mode="clip")
        octaves = np.rint(np.log2(ratios.clip(2.0**-_MAX_OCTAVE, 2.0**_MAX_OCTAVE))).astype(int)
        return samples * _CODE_COUNT + 2 * (octaves + _MAX_OCTAVE) + (weights < 0)
