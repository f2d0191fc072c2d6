"""The loop functions against the published formulas in 80 digits."""

from decimal import Decimal, localcontext

import numpy as np
import pytest

from bsmkit.constraints import evaluate
from bsmkit.constraints.loops import Loop

Q = 80.385**2


def arctan(x):
    if abs(x) > Decimal("0.01"):
        return 2 * arctan(x / (1 + (1 + x * x).sqrt()))
    return sum((-1) ** k * x ** (2 * k + 1) / (2 * k + 1) for k in range(20))


def threshold(t, r):
    root = abs(r).sqrt()
    return root * abs((t - root) / (t + root)).ln() if r > 0 else 2 * root * arctan(root / t)


def published(i, j, q):
    with localcontext(prec=80):
        i, j, q = Decimal(i), Decimal(j) + Decimal("1e-20"), Decimal(q)
        y, log, r = i / q, (i / j).ln(), q * q - 2 * q * (i + j) + (i - j) ** 2
        g = Decimal(-16) / 3 + 5 * (i + j) / q - 2 * (i - j) ** 2 / q**2
        g += (
            3
            / q
            * ((i * i + j * j) / (i - j) - (i * i - j * j) / q + (i - j) ** 3 / (3 * q * q))
            * log
        )
        g += r * threshold(i + j - q, r) / q**3
        hat = Decimal(-79) / 3 + 9 * y - 2 * y * y
        hat += (-10 + 18 * y - 6 * y * y + y**3 - 9 * (y + 1) / (y - 1)) * y.ln()
        hat += (12 - 4 * y + y * y) * threshold(i, i * i - 4 * i * q) / q
        return float((i + j) / 2 - i * j * log / (i - j)), float(g), float(hat)


def test_the_loop_functions_keep_their_digits_from_1_mev_to_1000_tev():
    i, j = 10 ** np.random.default_rng(0).uniform(-3, 6, (2, 300))
    j[:20], j[20:40] = i[:20], i[20:40] * (1 + 1e-9)
    i, j = np.r_[i, 1500, 2500, 2600] ** 2, np.r_[j, 1, 1, 1] ** 2
    f, g, hat = np.transpose([published(a, b, Q) for a, b in zip(i, j, strict=True)])
    assert (Loop(i, j).f() - f) / (i + j) == pytest.approx(0, abs=1e-14)
    # S and U are these over 24π.
    assert Loop(i, j).g(Q) == pytest.approx(g, abs=24 * np.pi * 2e-4)
    similar = (i < 100 * j) & (j < 100 * i) & (i > 1)
    assert Loop(i, j).g(Q)[similar] == pytest.approx(g[similar], abs=1e-5)
    assert Loop(i, Q).g_hat() == pytest.approx(hat, abs=1e-4)


def test_a_heavy_degenerate_doublet_leaves_no_trace():
    masses = dict.fromkeys(("mHDD", "mAD", "mHDp"), np.array([1e4, 1e6]))
    others = {"mHsm": 125.0, "mHDS": 100, "m22sq": 0, "mssq": 0, "L2": 1, "L6": 1, "L8": 1}
    c = evaluate("N2HDMDarkSD", masses | others)
    assert np.array([c["S"], c["T"], c["U"]]) == pytest.approx(0, abs=1e-6)
