"""The leading-order widths and rates of N2HDMDarkD's two visible scalars. Widths are in GeV."""

from typing import NamedTuple

import numpy as np

from bsmkit.constraints.constants import FERMI_CONSTANT, FINE_STRUCTURE, VEV
from bsmkit.constraints.model import Columns

# The Standard Model's at 125.09 GeV: the photon amplitude, the width without the photons' part,
# the whole width, and the photons' share of it.
SM_PHOTON_AMPLITUDE = -6.60767221 + 0.04655644j
SM_OTHER_WIDTH, SM_WIDTH, SM_PHOTON_SHARE = 4.0660e-3, 4.0754e-3, 0.0023208


class Light(NamedTuple):
    """H1 at 125.09 GeV. The signal strengths are rates beside the Standard Model's."""

    width: np.ndarray
    mu_vv: np.ndarray
    mu_photons: np.ndarray


class Heavy(NamedTuple):
    width: np.ndarray
    mu_vv: np.ndarray
    rate_to_pairs: np.ndarray
    """Production beside the Standard Model's, times the branching ratio to H1 H1."""


def light_state(c: Columns) -> Light:
    mass, kappa = c["mH1"], c["R11"]
    charged = _charged_coupling(c, kappa, c["R13"])
    loop = charged * VEV * _scalar_loop((mass / (2 * c["mHDp"])) ** 2) / (2 * c["mHDp"] ** 2)
    scale = FERMI_CONSTANT * FINE_STRUCTURE**2 / (128 * np.sqrt(2) * np.pi**3)
    photons = scale * mass**3 * np.abs(kappa * SM_PHOTON_AMPLITUDE + loop) ** 2
    width = SM_OTHER_WIDTH * kappa**2 + photons + _dark_width(c, mass, kappa, charged)
    produced = kappa**2 / width
    return Light(width, produced * kappa**2 * SM_WIDTH, produced * photons / SM_PHOTON_SHARE)


def heavy_state(c: Columns, sm_width: np.ndarray) -> Heavy:
    """H2, given the width of a Standard Model Higgs boson of its mass."""
    mass, kappa = c["mH2"], c["R21"]
    mixing = c["R11"] ** 2 * kappa / VEV + c["R13"] ** 2 * c["R23"] / c["vs"]
    pairs = _pair_width((2 * c["mH1"] ** 2 + mass**2) * mixing, mass, c["mH1"])
    ordinary = kappa**2 * sm_width
    dark = _dark_width(c, mass, kappa, _charged_coupling(c, kappa, c["R23"]))
    width = ordinary + pairs + dark
    produced = kappa**2 / np.maximum(width, np.finfo(float).tiny)
    return Heavy(width, produced * ordinary, produced * pairs)


def _charged_coupling(c: Columns, kappa: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    return c["L3"] * VEV * kappa + c["L8"] * c["vs"] * sigma


def _dark_width(c: Columns, mass: np.ndarray, kappa: np.ndarray, charged: np.ndarray) -> np.ndarray:
    """ScannerS counts all of it as invisible, the charged pair too."""
    even = _pair_width(charged + (c["L4"] + c["L5"]) * VEV * kappa, mass, c["mHD"])
    odd = _pair_width(charged + (c["L4"] - c["L5"]) * VEV * kappa, mass, c["mAD"])
    return even + odd + 2 * _pair_width(charged, mass, c["mHDp"])


def _pair_width(coupling: np.ndarray, parent: np.ndarray, child: np.ndarray) -> np.ndarray:
    velocity = np.sqrt(np.maximum(1 - (2 * child / parent) ** 2, 0))
    return coupling**2 * velocity / (32 * np.pi * parent)


def _scalar_loop(tau: np.ndarray) -> np.ndarray:
    """A₀(τ), with τ the parent's squared mass over the pair's."""
    phi = (np.arcsin(np.sqrt(np.minimum(tau, 1))) ** 2).astype(complex)
    is_open = tau > 1
    phi[is_open] = (np.pi / 2 + 1j * np.arccosh(np.sqrt(tau[is_open]))) ** 2
    return (phi - tau) / tau**2
