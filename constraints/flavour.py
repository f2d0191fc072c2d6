"""ScannerS's fits to the bounds from B physics, in the charged mass m (GeV) and t = tan β."""

from collections.abc import Callable

import numpy as np

from bsmkit.constraints.model import Columns

_ALLOWED: dict[int, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    1: lambda m, t: t > 7.641904645 + 1.083877577e-4 * m - 0.978166194 * np.log(m),
    2: lambda m, t: (
        (t < 5.305277092 + 0.020772770785 * m)
        & (m > 590.4800674 + 51.8633882 / t**2 - 5.838933724 / t**3)
    ),
    3: lambda m, t: t > 7.847284035 + 1.681052907e-4 * m - 1.018923199 * np.log(m),
    4: lambda m, t: (
        (t > 7.882412223 + 2.454822799e-4 * m - 1.025951580 * np.log(m))
        & (m > 590.2753776 + 56.83676095 / t**2 - 5.893554601 / t**3)
    ),
}
YUKAWA_TYPES = tuple(_ALLOWED)
"""I, II, lepton-specific and flipped."""


def passes_flavour(columns: Columns) -> np.ndarray:
    passes = np.zeros(len(columns["yuktype"]), bool)
    for kind, allowed in _ALLOWED.items():
        rows = np.flatnonzero(columns["yuktype"] == kind)
        passes[rows] = allowed(columns["mHp"][rows], columns["tbeta"][rows])
    return passes
