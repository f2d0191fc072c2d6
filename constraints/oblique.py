"""S, T and U for any number of neutral scalars and one charged one (arXiv:0802.4353)."""

from itertools import combinations

import numpy as np

from bsmkit.constraints.constants import SIN2_WEAK, W_MASS, Z_MASS
from bsmkit.constraints.loops import Loop
from bsmkit.constraints.model import Columns, Scalars

# The electroweak fit that ScannerS uses, with its reference mass in GeV.
REFERENCE_MASS = 125.0
FIT = np.array([0.04, 0.09, -0.02])
FIT_ERRORS = np.array([0.11, 0.14, 0.11])
FIT_CORRELATION = np.array([[1, 0.92, -0.68], [0.92, 1, -0.87], [-0.68, -0.87, 1]])
CHISQ_BOUND = 7.81  # 95% for three degrees of freedom

_W, _Z = W_MASS**2, Z_MASS**2
_NORMALISATION = np.array([24 * np.pi, 16 * np.pi * SIN2_WEAK * _W, 24 * np.pi])[:, None]
_WHITENING = np.linalg.inv(np.linalg.cholesky(FIT_CORRELATION * np.outer(FIT_ERRORS, FIT_ERRORS)))


def oblique_parameters(scalars: Scalars) -> Columns:
    """S, T, U and their χ² against the fit."""
    sums = sum(share**2 * _higgs_like(mass**2) for mass, share in scalars.aligned) - _REFERENCE
    if scalars.charged is not None:
        sums = sums + _second_doublet(scalars)
    s, t, u = sums * (1 / _NORMALISATION)
    chisq = sum(
        (a * (s - FIT[0]) + b * (t - FIT[1]) + c * (u - FIT[2])) ** 2 for a, b, c in _WHITENING
    )
    return {"S": s, "STU_chisq": chisq, "T": t, "U": u}


def _higgs_like(x: np.ndarray) -> np.ndarray:
    """What a state of this squared mass adds, if it couples like the Standard Model's."""
    if (x == x[:1]).all():  # as it mostly is for the state at 125 GeV
        x = x[:1]
    with_z, with_w = Loop(x, _Z), Loop(x, _W)
    g_hat = with_z.g_hat()
    return np.array([np.log(x) + g_hat, 3 * (with_z.f() - with_w.f()), with_w.g_hat() - g_hat])


def _second_doublet(scalars: Scalars) -> np.ndarray:
    charged, states = scalars.charged**2, [(mass**2, z) for mass, z in scalars.orthogonal]
    through_z = (2 * SIN2_WEAK - 1) ** 2 * Loop(charged, charged).g(_Z)
    s, t, u = -2 * np.log(charged), np.zeros_like(charged), np.zeros_like(charged)
    for x, z in states:
        share, loop = np.real(z) ** 2 + np.imag(z) ** 2, Loop(charged, x)
        s += share * np.log(x)
        t += share * loop.f()
        u += share * loop.g(_W)
    for (x, z), (other_x, other_z) in combinations(states, 2):
        if np.iscomplexobj(z) or np.iscomplexobj(other_z):  # the Z joins no two CP-even states
            share, loop = np.imag(np.conj(z) * other_z) ** 2, Loop(x, other_x)
            through_z += share * loop.g(_Z)
            t -= share * loop.f()
    return np.array([s + through_z, t, u - through_z])


_REFERENCE = _higgs_like(np.array([REFERENCE_MASS**2]))
