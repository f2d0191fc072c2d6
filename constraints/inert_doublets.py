"""The models whose second doublet has no vev and is dark (arXiv:2007.02985)."""

import numpy as np

from bsmkit.constraints.constants import HIGGS_MASS, VEV
from bsmkit.constraints.mixing import (
    matrix_columns,
    ordered,
    ordered_pair,
    pair_matrix,
    rotation,
    third_mass,
)
from bsmkit.constraints.model import (
    ANY_ANGLE,
    CHARGED_IS_LIGHTEST,
    NO_MASS,
    Columns,
    Model,
    Number,
    Scalars,
    Spectrum,
    picked,
)
from bsmkit.constraints.potential import doublet_quartic


def _couplings(
    p: Columns, l1: Number, even: Number, odd: Number, charged: Number, shift: Number = 0.0
) -> Columns:
    """L1 to L5, from the dark doublet's squared masses. `shift` is the singlet's part in them."""
    return {
        "L1": l1,
        "L2": p["L2"],
        "L3": 2 * (charged - p["m22sq"] - shift) / VEV**2,
        "L4": (even + odd - 2 * charged) / VEV**2,
        "L5": (even - odd) / VEV**2,
    }


def _without_mixing(
    p: Columns, even: Number, odd: Number, charged: Number, singlet: Number
) -> tuple[Columns, Columns]:
    """The couplings and the mass terms where the singlet has no vev either."""
    couplings = _couplings(p, (p["mHsm"] / VEV) ** 2, even, odd, charged)
    couplings |= {"L6": p["L6"], "L7": 2 * (singlet - p["mssq"]) / VEV**2, "L8": p["L8"]}
    return couplings, {"m11sq": -(p["mHsm"] ** 2) / 2, **picked(p, "m22sq mssq"), "v": VEV}


def _dark_doublet(p: Columns) -> Spectrum:
    light, heavy, alpha = ordered_pair(p["mH1"], p["mH2"], p["alpha"])
    sin, vs, even, odd, charged = np.sin(alpha), p["vs"], p["mHD"], p["mAD"], p["mHDp"]
    cos = np.cos(alpha)
    m11, m33, m13 = pair_matrix(light, heavy, cos, sin)
    couplings = _couplings(p, m11 / VEV**2, even**2, odd**2, charged**2, p["L8"] * vs**2 / 2)
    couplings |= {"L6": m33 / vs**2, "L7": m13 / (VEV * vs), "L8": p["L8"]}
    return Spectrum(
        {"mH1": light, "mH2": heavy, **picked(p, "mHD mAD mHDp"), "alpha": alpha}
        | matrix_columns([[cos, 0.0, sin], [-sin, 0.0, cos], [0.0, 1.0, 0.0]])
        | {"vs": vs, "v": VEV, **couplings, "m11sq": -(m11 + m13 * vs / VEV) / 2}
        | {"m22sq": p["m22sq"], "mssq": -(m33 + m13 * VEV / vs) / 2},
        doublet_quartic(couplings, np.abs(couplings["L5"])),
        Scalars([(light, cos), (heavy, sin)], [(even, 1), (odd, 1j)], charged),
        {CHARGED_IS_LIGHTEST: charged <= np.minimum(even, odd)},
    )


def _dark_singlet_and_doublet(p: Columns) -> Spectrum:
    even, odd, charged = p["mHDD"], p["mAD"], p["mHDp"]
    couplings, terms = _without_mixing(p, even**2, odd**2, charged**2, p["mHDS"] ** 2)
    return Spectrum(
        picked(p, "mHsm mHDD mAD mHDp mHDS") | couplings | terms,
        doublet_quartic(couplings, np.abs(couplings["L5"])),
        Scalars([(p["mHsm"], 1)], [(even, 1), (odd, 1j)], charged),
        {CHARGED_IS_LIGHTEST: charged <= np.minimum(even, odd)},
    )


def _cp_violating(p: Columns) -> Spectrum:
    r, charged = rotation(p["a1"], p["a2"], p["a3"]), p["mHp"]
    third = third_mass(p["mH1"], p["mH2"], r[:, 0] * r[:, 1])
    mixing = ordered([p["mH1"], p["mH2"], third], r)
    m = mixing.mass_matrix
    couplings, terms = _without_mixing(p, m[0, 0], m[1, 1], charged**2, m[2, 2])
    dark = [(mass, row[0] + 1j * row[1]) for mass, row in mixing.states]
    return Spectrum(
        {"mHsm": p["mHsm"], **mixing.mass_columns, "mHp": charged}
        | {**matrix_columns(mixing.rotation), **couplings}
        | {"Tr": m[0, 2] / VEV, "Ti": -m[1, 2] / VEV, **terms, **mixing.angle_columns("a1 a2 a3")},
        doublet_quartic(couplings, np.abs(couplings["L5"])),
        Scalars([(p["mHsm"], 1)], dark, charged),
        {NO_MASS: np.isnan(third), CHARGED_IS_LIGHTEST: charged <= mixing.masses[0]},
    )


_HIGGS, _DARK = (HIGGS_MASS, HIGGS_MASS), (150, 500)
_COUPLINGS = {"L2": (0, 8), "L6": (0, 15), "L8": (-10, 15)}
_MASS_TERMS = {"m22sq": (-1e5, 1.5e5), "mssq": (-2e5, 2e5)}

DARK_DOUBLET = Model(
    "N2HDMDarkD",
    ("mH1", "mH2", "mHD", "mAD", "mHDp", "alpha", "m22sq", "L2", "L8", "vs"),
    _dark_doublet,
    # Table 2 of the multilabel paper.
    {"mHa": _HIGGS, "mHb": (128, 1500), "mHD": (1, 1500), "mAD": (1, 1500), "mHDp": (1, 1500)}
    | {"alpha": ANY_ANGLE, "m22sq": (1e-3, 5e5), "L2": (0, 20), "L8": (-30, 30), "vs": (1, 1500)},
    {"mHa": "mH1", "mHb": "mH2"},
)
MODELS = (
    DARK_DOUBLET,
    Model(
        "N2HDMDarkSD",
        ("mHsm", "mHDD", "mAD", "mHDp", "mHDS", "m22sq", "mssq", "L2", "L6", "L8"),
        _dark_singlet_and_doublet,
        {"mHsm": _HIGGS, "mHDD": _DARK, "mAD": _DARK, "mHDp": _DARK, "mHDS": (50, 700)}
        | {**_MASS_TERMS, **_COUPLINGS},
    ),
    Model(
        "CPVDM",
        ("mHsm", "mH1", "mH2", "mHp", "a1", "a2", "a3", "L2", "L6", "L8", "m22sq", "mssq"),
        _cp_violating,
        {"mHsm": _HIGGS, "mHa": (100, 500), "mHb": (100, 500), "mHp": _DARK}
        | {"a1": ANY_ANGLE, "a2": ANY_ANGLE, "a3": ANY_ANGLE, **_COUPLINGS, **_MASS_TERMS},
        {"mHa": "mH1", "mHb": "mH2"},
    ),
)
