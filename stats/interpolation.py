"""HistFactory's interpolations between the -1σ, nominal and +1σ templates, with derivatives.

The codes are those of CERN-OPEN-2012-016, under pyhf's names. Each function returns a value
and its first two derivatives. At a kink, the sign of α says which side is meant.
"""

import numpy as np

from bsmkit.stats.arrays import Floats

KINKED_CODES = ("code0", "code1")

# α², and α²(15 - 10α² + 3α⁴)/8, as coefficients of α⁰ to α⁶
_EVEN_POLYNOMIALS = {
    "code2": np.array([0, 0, 1.0, 0, 0, 0, 0]),
    "code4p": np.array([0, 0, 15.0, 0, -10, 0, 3]) / 8,
}

_POWERS = np.arange(1, 7)
# Turns the value and two derivatives at α = +1 and α = -1, less 1, into coefficients of α¹ to α⁶.
_MATCH_AT_ENDS = np.linalg.inv(
    [
        factor * end ** (_POWERS - order)
        for end in (1.0, -1.0)
        for order, factor in enumerate((_POWERS**0, _POWERS, _POWERS * (_POWERS - 1)))
    ]
)


def _polynomial(coefficients: Floats, x: Floats) -> tuple[Floats, Floats, Floats]:
    """Horner's rule, for the value and two derivatives at once."""
    value, slope, half_curvature = coefficients[-1] + 0 * x, 0 * x, 0 * x
    for coefficient in coefficients[-2::-1]:
        half_curvature = half_curvature * x + slope
        slope = slope * x + value
        value = value * x + coefficient
    return value, slope, 2 * half_curvature


def even_part(code: str, alpha: Floats) -> tuple[Floats, Floats, Floats]:
    """e(α), where a `histosys` adds α (up - down)/2 + e(α) ((up + down)/2 - nominal).

    Beyond ±1, e continues along its tangent. (pyhf 0.7's code2 jumps there; this does not.)
    """
    if code == "code0":
        return np.abs(alpha), np.copysign(1.0, alpha), np.zeros_like(alpha)
    inside = np.clip(alpha, -1.0, 1.0)
    value, slope, curvature = _polynomial(_EVEN_POLYNOMIALS[code], inside)
    return value + slope * (alpha - inside), slope, curvature * (alpha == inside)


class NormalisationCurves:
    """The factors of several `normsys` modifiers: hi^α above zero and lo^-α below.

    Under code4, a polynomial joins the two smoothly between -1 and +1.
    """

    def __init__(self, code: str, lo: Floats, hi: Floats) -> None:
        self._smooth = code == "code4"
        self._up, self._down = np.log(hi), -np.log(lo)
        ends = [hi - 1, hi * self._up, hi * self._up**2]
        ends += [lo - 1, lo * self._down, lo * self._down**2]
        self._coefficients = np.vstack([np.ones_like(hi), _MATCH_AT_ENDS @ np.array(ends)])

    def __call__(self, alpha: Floats) -> tuple[Floats, Floats, Floats]:
        """The factors, and their first two derivatives divided by the factors."""
        rate = np.where(np.signbit(alpha), self._down, self._up)
        exponential = np.exp(rate * alpha)
        if not self._smooth:
            return exponential, rate, rate**2
        value, slope, curvature = _polynomial(self._coefficients, alpha)
        inside = np.abs(alpha) < 1
        return (
            np.where(inside, value, exponential),
            np.where(inside, slope / value, rate),
            np.where(inside, curvature / value, rate**2),
        )
