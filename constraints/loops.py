"""The loop functions of the oblique parameters (arXiv:0802.4353). Arguments are squared masses."""

import numpy as np

from bsmkit.constraints.model import Number

# So far above the gauge boson, the closed forms cancel to noise and expansions take over.
HEAVY = 1000.0
MOST_LOSS = 1e14  # by which rounding may grow in G; S and U are then off by about 10⁻⁴
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(48)


class Loop:
    """Two particles in a loop. The functions share a logarithm, which is most of their cost."""

    def __init__(self, i: np.ndarray, j: Number) -> None:
        ratio = i / j
        ratio[ratio == 1] = np.nextafter(1, 2)
        # This is ln(I/J)/(I − J). The ratio's rounding cancels in it, as it would not with I − J.
        self._i, self._j, self._slope = i, j, np.log(ratio) / ((ratio - 1) * j)

    def f(self) -> np.ndarray:
        """F(I, J)."""
        return (self._i + self._j) / 2 - self._i * self._j * self._slope

    def g(self, q: float) -> np.ndarray:
        """G(I, J, Q)."""
        i, j = self._i, self._j
        both, squared_gap = i + j, (i - j) ** 2
        r, total, gap2 = q * q - 2 * q * both + squared_gap, both * (1 / q), squared_gap * q**-2
        value = -16 / 3 + 5 * total - 2 * gap2
        value += (1.5 * (total**2 + gap2) + gap2 * (gap2 - 3 * total)) * (q * self._slope)
        value += r * _threshold(both - q, r, i * j, q) * q**-3
        if (heavy := total > HEAVY).any():
            value[heavy] = _heavy_g(i[heavy] / q, j[heavy] / q)
        return value

    def g_hat(self) -> np.ndarray:
        """Ĝ(I, Q), where the second particle is the gauge boson."""
        i, q = self._i, self._j
        y, product = i / q, i * q
        factor = (-10 + y * (18 + y * (y - 6))) * (y - 1) - 9 * (y + 1)
        value = -79 / 3 + y * (9 - 2 * y) + factor * (q * self._slope)
        value += (12 + y * (y - 4)) * _threshold(i, i * i - 4 * product, product, q) * (1 / q)
        if (heavy := y > HEAVY).any():
            y = y[heavy]
            value[heavy] = np.log(y) - 5 / 3 - 8.5 / y + (18 * np.log(y) - 30.6) / y**2
        return value


def _threshold(t: np.ndarray, r: np.ndarray, product: np.ndarray, q: float) -> np.ndarray:
    """f(t, r), where t² − r = 4 · product. The arctangent is the principal one, as in ScannerS."""
    root, below = np.sqrt(np.abs(r)), np.flatnonzero(r < 0)
    if len(below) == len(r):
        return 2 * root * np.arctan(root / t)
    # As published, this gives ScannerS's digits. Where |t| − √r would lose too many of them, to
    # a very light scalar, the product takes its place.
    size = np.abs(t)
    difference, total = np.abs(size - root), size + root
    if (lost := size * (t * t) ** 2 > MOST_LOSS * q**3 * product).any():
        difference[lost] = 4 * product[lost] / total[lost]
    value = np.sign(t) * np.log(difference / total)
    value[below] = 2 * np.arctan(root[below] / t[below])
    return root * value


def _heavy_g(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """G as an integral over the Feynman parameter x, to first order in Q = 1."""
    x = (_NODES + 1) / 2
    inside = np.log(np.outer(a, x) + np.outer(b, 1 - x) - x * (1 - x) / 2)
    return (inside * (6 * _WEIGHTS * x * (1 - x))).sum(axis=1) - np.log(a * b)
