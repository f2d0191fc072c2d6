"""What N2HDMDarkD's Higgs surrogate sees: rates, and how far they are from the fitted limits."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from bsmkit.constraints.decays import Light, heavy_state, light_state
from bsmkit.constraints.model import Columns
from bsmkit.support.files import write_text

FITS = "fits.json"
LEAST_RATE = 1e-4  # far below any search's reach
LARGEST_SHIFT = 0.4  # of a signal strength; the χ² is far beyond its bound there
DEGREE = 3
CHISQ_BOUND = 6.18  # ScannerS's, on HiggsSignals' Δχ²
CLOSE = 0.03  # to a bound, as a share of it

Curve = tuple[list[float], list[float]]
"""Masses of H2 in GeV, and a logarithm that is linear between them."""


@dataclass(frozen=True)
class Fits:
    """Fitted to the training points. No input needs HiggsBounds or HiggsSignals to run."""

    sm_width: Curve
    vv_limit: Curve
    pair_limit: Curve
    chisq: list[float]
    """The coefficients of `chisq_terms`."""

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / FITS).read_bytes()))

    def save(self, folder: Path) -> None:
        write_text(folder / FITS, json.dumps(asdict(self)) + "\n")

    def inputs(self, columns: Columns) -> Columns:
        mass, light = columns["mH2"], light_state(columns)
        heavy = heavy_state(columns, np.exp(np.interp(mass, *self.sm_width)))
        vv, pairs = (np.log(rate + LEAST_RATE) for rate in (heavy.mu_vv, heavy.rate_to_pairs))
        chisq = np.dot(self.chisq, chisq_terms(light))
        return {
            "log_mass_gap": np.log(mass - columns["mH1"]),
            "c_H1VV_sq": columns["R11"] ** 2,
            "mu_H1_VV": light.mu_vv,
            "mu_H1_gamgam": light.mu_photons,
            "log_mu_H2_VV": vv,
            "log_relative_w_H2": np.log(heavy.width / mass + LEAST_RATE),
            "H1_chisq_margin": _margin(chisq / CHISQ_BOUND - 1),
            "H2_VV_margin": _margin(vv - np.interp(mass, *self.vv_limit)),
            "H2_H1H1_margin": _margin(pairs - np.interp(mass, *self.pair_limit)),
        }


def chisq_terms(light: Light) -> list[np.ndarray]:
    """The monomials in the shifts of H1's two signal strengths."""
    x, y = (
        np.clip(mu - 1, -LARGEST_SHIFT, LARGEST_SHIFT) for mu in (light.mu_vv, light.mu_photons)
    )
    xs, ys = (np.vander(shift, DEGREE + 1, increasing=True).T for shift in (x, y))
    return [xs[i] * ys[j] for i in range(DEGREE + 1) for j in range(DEGREE + 1 - i)]


def _margin(excess: np.ndarray) -> np.ndarray:
    """Stretched near the bound, where the label is decided."""
    return np.arcsinh(excess / CLOSE)
