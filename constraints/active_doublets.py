"""The models in which both doublets have a vev (arXiv:2007.02985)."""

import numpy as np

from bsmkit.constraints.constants import HIGGS_MASS, VEV
from bsmkit.constraints.flavour import passes_flavour
from bsmkit.constraints.mixing import (
    angles_from_row,
    matrix_columns,
    ordered,
    ordered_pair,
    pair_matrix,
    rotation,
    third_mass,
)
from bsmkit.constraints.model import (
    ANY_ANGLE,
    NO_ANGLES,
    NO_MASS,
    Columns,
    Model,
    Number,
    Scalars,
    Spectrum,
    picked,
)
from bsmkit.constraints.potential import doublet_quartic
from bsmkit.constraints.stability import complex_vacuum_is_deepest, real_vacuum_is_deepest


def _beta(points: Columns) -> tuple[np.ndarray, np.ndarray]:
    cos = 1 / np.sqrt(1 + points["tbeta"] ** 2)
    return cos, cos * points["tbeta"]


def _potential(
    p: Columns, even: tuple[Number, ...], odd: Number, m12sq: Number
) -> tuple[Columns, Columns]:
    """L1 to L5, and the mass terms, from the CP-even M11, M22, M12 and the CP-odd squared mass."""
    (cb, sb), (m11, m22, m12), charged = _beta(p), even, p["mHp"] ** 2
    mu2 = m12sq / (sb * cb)
    l1, l2 = (m11 - mu2 * sb**2) / (VEV * cb) ** 2, (m22 - mu2 * cb**2) / (VEV * sb) ** 2
    l3 = (m12 / (sb * cb) + 2 * charged - mu2) / VEV**2
    l4, l5 = (mu2 + odd - 2 * charged) / VEV**2, (mu2 - odd) / VEV**2
    l345 = l3 + l4 + l5
    return {"L1": l1, "L2": l2, "L3": l3, "L4": l4, "L5": l5}, {
        "m11sq": m12sq * p["tbeta"] - VEV**2 * (l1 * cb**2 + l345 * sb**2) / 2,
        "m22sq": m12sq / p["tbeta"] - VEV**2 * (l2 * sb**2 + l345 * cb**2) / 2,
    }


def _scalars(p: Columns, states: list[tuple[Number, ...]]) -> Scalars:
    """From each state's mass and its components along ρ1 and ρ2, and along A if it has one."""
    cb, sb = _beta(p)
    aligned = [(mass, cb * one + sb * two) for mass, one, two, *_ in states]
    orthogonal = [
        (mass, cb * two - sb * one + (1j * odd[0] if odd else 0)) for mass, one, two, *odd in states
    ]
    return Scalars(aligned, orthogonal + ([(p["mA"], 1j)] if "mA" in p else []), p["mHp"])


def _real(p: Columns) -> Spectrum:
    light, heavy, alpha = ordered_pair(p["mHl"], p["mHh"], p["alpha"])
    cos, sin = np.cos(alpha), np.sin(alpha)
    couplings, terms = _potential(p, pair_matrix(heavy, light, cos, sin), p["mA"] ** 2, p["m12sq"])
    return Spectrum(
        {"mHl": light, "mHh": heavy, **picked(p, "mA mHp tbeta m12sq"), "alpha": alpha}
        | {**couplings, **terms, "yuktype": p["yuktype"], "v": VEV},
        doublet_quartic(couplings, np.abs(couplings["L5"])),
        _scalars(p, [(heavy, cos, sin), (light, -sin, cos)]),
        {NO_ANGLES: np.isnan(alpha)},
    )


def _real_angle(p: Columns) -> Columns:
    return {"alpha": np.arctan(p["tbeta"]) - np.arcsin(p["c_HbVV"])}


def _complex(p: Columns) -> Spectrum:
    (cb, sb), r = _beta(p), rotation(p["a1"], p["a2"], p["a3"])
    third = third_mass(p["mH1"], p["mH2"], r[:, 2] * (r[:, 1] * p["tbeta"] - r[:, 0]))
    mixing = ordered([p["mH1"], p["mH2"], third], r)
    m = mixing.mass_matrix
    couplings, terms = _potential(p, (m[0, 0], m[1, 1], m[0, 1]), m[2, 2], p["m12sqr"])
    real, imaginary = couplings.pop("L5"), -2 * m[0, 2] / (VEV**2 * sb)
    return Spectrum(
        {**mixing.mass_columns, **picked(p, "mHp tbeta m12sqr")}
        | {"m12sqi": VEV**2 * sb * cb * imaginary / 2, **couplings, "L5r": real, "L5i": imaginary}
        | {**terms, **matrix_columns(mixing.rotation), "yuktype": p["yuktype"], "v": VEV}
        | mixing.angle_columns("a1 a2 a3"),
        doublet_quartic(couplings, np.hypot(real, imaginary)),
        _scalars(p, [(mass, *row) for mass, row in mixing.states]),
        {NO_ANGLES: np.isnan(r[2, 0]), NO_MASS: np.isnan(third)},
    )


def _complex_angles(p: Columns) -> Columns:
    x, y, t = p["c_HaVV_sq"], p["c_Hatt_sq"], p["tbeta"]
    scale = _beta(p)[0] / (2 * np.sqrt(x))
    return angles_from_row(
        scale * (1 + x + (x - y) * t**2), scale * (x - 1 + (x + y) * t**2) / t, p
    )


def _broken(p: Columns) -> Spectrum:
    (cb, sb), vs = _beta(p), p["vs"]
    mixing = ordered([p["mH1"], p["mH2"], p["mH3"]], rotation(p["a1"], p["a2"], p["a3"]))
    m = mixing.mass_matrix
    couplings, terms = _potential(p, (m[0, 0], m[1, 1], m[0, 1]), p["mA"] ** 2, p["m12sq"])
    l6, l7, l8 = m[2, 2] / vs**2, m[0, 2] / (VEV * cb * vs), m[1, 2] / (VEV * sb * vs)
    couplings |= {"L6": l6, "L7": l7, "L8": l8}
    return Spectrum(
        {**mixing.mass_columns, **picked(p, "mA mHp tbeta"), **matrix_columns(mixing.rotation)}
        | {**mixing.angle_columns("a1 a2 a3"), **picked(p, "yuktype vs"), "v": VEV}
        | {"m12sq": p["m12sq"], **couplings}
        | {"m11sq": terms["m11sq"] - l7 * vs**2 / 2, "m22sq": terms["m22sq"] - l8 * vs**2 / 2}
        | {"mssq": -(l6 * vs**2 + VEV**2 * (l7 * cb**2 + l8 * sb**2)) / 2},
        doublet_quartic(couplings, np.abs(couplings["L5"])),
        _scalars(p, [(mass, *row[:2]) for mass, row in mixing.states]),
        {NO_ANGLES: np.isnan(m[0, 0])},
    )


def _broken_angles(p: Columns) -> Columns:
    cb, sb = _beta(p)
    second = sb * np.sqrt(p["c_Hatt_sq"])
    return angles_from_row((np.sqrt(p["c_HaVV_sq"]) - sb * second) / cb, second, p)


def _dark_singlet(p: Columns) -> Spectrum:
    light, heavy, alpha = ordered_pair(p["mH1"], p["mH2"], p["alpha"])
    (cb, sb), cos, sin = _beta(p), np.cos(alpha), np.sin(alpha)
    couplings, terms = _potential(p, pair_matrix(heavy, light, cos, sin), p["mA"] ** 2, p["m12sq"])
    couplings |= picked(p, "L6 L7 L8")
    return Spectrum(
        {"mH1": light, "mH2": heavy, **picked(p, "mA mHp mHD tbeta"), "alpha": alpha}
        | matrix_columns([[-sin, cos, 0.0], [cos, sin, 0.0], [0.0, 0.0, 1.0]])
        | {"yuktype": p["yuktype"], "v": VEV, "m12sq": p["m12sq"], **couplings, **terms}
        | {"mssq": p["mHD"] ** 2 - VEV**2 * (p["L7"] * cb**2 + p["L8"] * sb**2) / 2},
        doublet_quartic(couplings, np.abs(couplings["L5"])),
        _scalars(p, [(light, -sin, cos), (heavy, cos, sin)]),
    )


_HIGGS, _HEAVY, _TAN_BETA, _TYPES = (HIGGS_MASS, HIGGS_MASS), (400, 700), (0.8, 3), (1, 4)
_COUPLINGS = {"c_HaVV_sq": (0.8, 1), "c_Hatt_sq": (0.8, 1.2), "sign_Ra3": (-1, 1), "Rb3": (-1, 1)}

MODELS = (
    Model(
        "R2HDM",
        ("mHh", "mHl", "mA", "mHp", "alpha", "tbeta", "m12sq", "yuktype"),
        _real,
        {"mHa": _HIGGS, "mHb": (60, 800), "mA": _HEAVY, "mHp": _HEAVY, "c_HbVV": (-0.5, 0.5)}
        | {"tbeta": _TAN_BETA, "m12sq": (-4e4, 1.5e5), "type": _TYPES},
        {"mHa": "mHh", "mHb": "mHl", "type": "yuktype"},
        _real_angle,
        {"BPhys": passes_flavour, "AbsStab": real_vacuum_is_deepest},
    ),
    Model(
        "C2HDM",
        ("mH1", "mH2", "mHp", "a1", "a2", "a3", "tbeta", "m12sqr", "yuktype"),
        _complex,
        {"mHa": _HIGGS, "mHb": (350, 700), "mHp": _HEAVY, **_COUPLINGS}
        | {"tbeta": _TAN_BETA, "re_m12sq": (-4e4, 1.5e5), "type": _TYPES},
        {"mHa": "mH1", "mHb": "mH2", "re_m12sq": "m12sqr", "type": "yuktype"},
        _complex_angles,
        {"BPhys": passes_flavour, "AbsStab": complex_vacuum_is_deepest},
    ),
    Model(
        "N2HDMBroken",
        ("mH1", "mH2", "mH3", "mA", "mHp", "tbeta", "a1", "a2", "a3", "m12sq", "yuktype", "vs"),
        _broken,
        {"mHa": _HIGGS, "mHb": (60, 700), "mHc": (300, 700), "mA": _HEAVY, "mHp": _HEAVY}
        | {"tbeta": _TAN_BETA, **_COUPLINGS, "m12sq": (1e-3, 1.2e5), "vs": (80, 1000)}
        | {"type": _TYPES},
        {"mHa": "mH1", "mHb": "mH2", "mHc": "mH3", "type": "yuktype"},
        _broken_angles,
        {"BPhys": passes_flavour},
    ),
    Model(
        "N2HDMDarkS",
        ("mH1", "mH2", "mA", "mHp", "mHD", "tbeta", "alpha", "m12sq", "L6", "L7", "L8", "yuktype"),
        _dark_singlet,
        {"mHa": _HIGGS, "mHb": (60, 700), "mA": _HEAVY, "mHp": _HEAVY, "mHD": (50, 800)}
        | {"tbeta": _TAN_BETA, "alpha": ANY_ANGLE, "m12sq": (1e-3, 1.2e5)}
        | {"L6": (0, 12), "L7": (-4, 10), "L8": (-4, 10), "type": _TYPES},
        {"mHa": "mH1", "mHb": "mH2", "type": "yuktype"},
        further={"BPhys": passes_flavour},
    ),
)
