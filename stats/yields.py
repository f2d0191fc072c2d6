"""Each sample's yield as a function of the shared parameters, with exact derivatives.

yield = (product of factors) × (nominal + sum of shifts); gammas come on top of that.
Axes: t data set, s sample, c block, w bin of a block, b = (c, w), g shared parameter.
"""

from dataclasses import dataclass

import numpy as np

from bsmkit.stats.arrays import Floats
from bsmkit.stats.interpolation import KINKED_CODES, NormalisationCurves, even_part
from bsmkit.stats.layout import Layout

# Stands in for a factor of zero, so that a product can be divided by each of its factors.
_ALMOST_ZERO = 1e-80


@dataclass(frozen=True)
class Yields:
    """The yields at some parameter values, and what their derivatives are built from."""

    values: Floats  # [t, s, b]
    factor: Floats  # [t, s, c]
    log_slopes: Floats  # [t, (s, c), g] f'/f
    log_curvatures: Floats  # [t, factor] f''/f
    even_slopes: Floats  # [t, g] e'(α)
    even_curvatures: Floats  # [t, g] e''(α)


class YieldModel:
    def __init__(self, layout: Layout, normsys_code: str, histosys_code: str) -> None:
        self._layout = layout
        self._histosys_code = histosys_code
        # ln of a `normsys` factor has code0's even part under code1, and nearly code4p's otherwise.
        self._even_codes = {histosys_code, "code0" if normsys_code in KINKED_CODES else "code4p"}
        self._shape = (layout.samples, layout.blocks, layout.width)
        count = len(layout.shared)

        factors = np.array([entry[:2] for entry in (*layout.scales, *layout.normsys)], np.intp)
        self._piece, indices = factors.reshape(-1, 2).T
        self._parameter = np.searchsorted(layout.shared, indices)
        self._scales = len(layout.scales)
        self._by_piece = np.argsort(self._piece, kind="stable")
        self._pieces, self._firsts = np.unique(self._piece[self._by_piece], return_index=True)
        self._to_parameter = np.eye(count)[self._parameter]
        lo, hi = np.array([entry[2:] for entry in layout.normsys]).reshape(-1, 2).T
        self._normsys = NormalisationCurves(normsys_code, lo, hi) if layout.normsys else None

        self.kinked = np.zeros(count, dtype=bool)
        self.kinked[self._parameter[self._scales :]] = normsys_code in KINKED_CODES
        # The even part of each factor's logarithm, as in `even_part`; zero for a plain scale.
        self._log_even = np.concatenate([np.zeros(self._scales), np.log(hi * lo) / 2])
        # Whether some sample's up and down variations have the same sign.
        self.is_one_sided = np.zeros(count, dtype=bool)
        self.is_one_sided[self._parameter[self._scales :][(hi - 1) * (lo - 1) > 0]] = True
        shifts = list(layout.shifts())
        # [s, b, 2g]: the odd parts of the shifts, then the even parts
        self._shifts = np.zeros((*layout.nominal.shape, 2 * count)) if shifts else None
        for index, (row, bins), odd, even in shifts:
            assert self._shifts is not None
            column = np.searchsorted(layout.shared, index)
            self._shifts[row, bins, column], self._shifts[row, bins, count + column] = odd, even
            self.kinked[column] |= histosys_code in KINKED_CODES
            variances = np.maximum(layout.nominal[:, bins].sum(axis=0), 1.0)
            self.is_one_sided[column] |= np.sum((even**2 - odd**2) / variances) > 0

    def __call__(self, shared: Floats) -> Yields:
        rows = len(shared)
        arguments = shared[:, self._parameter]
        scales = arguments[:, : self._scales]
        scales = np.where(scales == 0, _ALMOST_ZERO, scales)
        parts: tuple[Floats, ...] = (scales, 1 / scales, np.zeros_like(scales))
        if self._normsys:
            curves = self._normsys(arguments[:, self._scales :])
            parts = tuple(np.hstack(pair) for pair in zip(parts, curves, strict=True))
        factors, relative_slopes, log_curvatures = parts
        log_slopes = np.zeros((rows, self._shape[0] * self._shape[1], shared.shape[1]))
        log_slopes[:, self._piece, self._parameter] = relative_slopes
        factor = np.ones((rows, *self._shape[:2]))
        factor.reshape(rows, -1)[:, self._pieces] = np.multiply.reduceat(
            factors[:, self._by_piece], self._firsts, axis=1
        )

        shape = self._layout.nominal.reshape(1, -1)
        slopes = curvatures = shared  # unused without shifts
        if self._shifts is not None:
            even, slopes, curvatures = even_part(self._histosys_code, shared)
            shape = shape + np.hstack([shared, even]) @ self._shifts.reshape(shape.size, -1).T
        values = factor[..., None] * shape.reshape(-1, *self._shape)
        values = values.reshape(rows, *self._layout.nominal.shape)
        return Yields(values, factor, log_slopes, log_curvatures, slopes, curvatures)

    def derivatives(self, yields: Yields, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Gradient [t, g] and Hessian [t, g, g] of Σ_sb weights × yield.

        The third array [t, g] is the derivative with respect to each even part e(α).
        """
        rows, count, width = len(weights), len(self.kinked), self._layout.width
        weights = weights.reshape(rows, -1, width)  # [t, (s, c), w]
        log_slopes = yields.log_slopes
        totals = np.einsum("tpw,tpw->tp", weights, yields.values.reshape(weights.shape))
        gradient = np.einsum("tp,tpg->tg", totals, log_slopes)
        factor_totals = totals[:, self._piece]
        diagonal = (factor_totals * yields.log_curvatures) @ self._to_parameter
        even_gradient = (factor_totals * self._log_even) @ self._to_parameter
        partner = 0.5 * totals[..., None] * log_slopes
        if self._shifts is not None:
            scaled = weights * yields.factor.reshape(rows, -1, 1)
            sums = scaled.swapaxes(0, 1) @ self._shifts.reshape(-1, width, 2 * count)
            odd, even = sums[..., :count].swapaxes(0, 1), sums[..., count:].swapaxes(0, 1)
            by_shift = odd + yields.even_slopes[:, None] * even  # [t, (s, c), g]
            gradient += np.einsum("tpg->tg", by_shift)
            even_totals = np.einsum("tpg->tg", even)
            even_gradient += even_totals
            diagonal += yields.even_curvatures * even_totals
            diagonal += 2 * np.einsum("tpg,tpg->tg", log_slopes, by_shift)
            partner += by_shift
        hessian = log_slopes.swapaxes(1, 2) @ partner
        hessian = hessian + hessian.swapaxes(1, 2)
        hessian[:, np.arange(count), np.arange(count)] = diagonal
        return gradient, hessian, even_gradient

    def compute_even_slopes(self, pulls: Floats) -> Floats:
        """Return the largest e'(α) of the model's interpolation codes, at positive `pulls`."""
        return np.stack([even_part(code, pulls)[1] for code in self._even_codes]).max(axis=0)

    def jacobian(self, yields: Yields, weights: Floats) -> Floats:
        """The derivatives [t, b, g] of Σ_s weights × yield."""
        rows, count = len(yields.values), len(self.kinked)
        samples, blocks, _ = self._shape
        weighted = (weights * yields.values).reshape(rows, *self._shape)
        log_slopes = yields.log_slopes.reshape(rows, samples, blocks, count)
        jacobian = weighted.transpose(0, 2, 3, 1) @ log_slopes.swapaxes(1, 2)  # [t, c, w, g]
        jacobian = jacobian.reshape(rows, -1, count)
        if self._shifts is not None:
            scaled = weights.reshape(-1, *self._shape) * yields.factor[..., None]
            scaled = scaled.reshape(rows, samples, -1).transpose(2, 0, 1)
            sums = np.ascontiguousarray(scaled) @ self._shifts.swapaxes(0, 1)  # [b, t, 2g]
            jacobian += (sums[..., :count] + yields.even_slopes * sums[..., count:]).swapaxes(0, 1)
        return jacobian
