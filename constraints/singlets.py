"""The Standard Model with a complex singlet, or with two real ones (arXiv:2007.02985)."""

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
    NO_MASS,
    Columns,
    Model,
    Number,
    Quartic,
    Scalars,
    Spectrum,
    picked,
)


def _complex_singlet(
    higgs: Number, d2: Number, delta2: Number, b1: Number, vev_squared: Number
) -> tuple[Columns, Quartic]:
    """From the three quartic couplings, b1, and the singlet's vs² + va²."""
    terms = {
        "msq": -(higgs * VEV**2 + delta2 * vev_squared) / 2,
        "b2": b1 - (delta2 * VEV**2 + d2 * vev_squared) / 2,
    }
    mixed = delta2 / np.sqrt(2)
    return {"lambda": higgs, "d2": d2, "delta2": delta2, **terms}, Quartic(
        [[higgs, delta2], [delta2, d2]],
        [higgs / 2, d2 / 2, delta2 / 2],
        [[1.5 * higgs, mixed], [mixed, d2]],
    )


def _broken(p: Columns) -> Spectrum:
    r, vs = rotation(p["alpha1"], p["alpha2"], p["alpha3"]), p["vs"]
    # Here it is the inverse of the mass matrix that has a zero.
    third = 1 / third_mass(1 / p["mH1"], 1 / p["mH2"], r[:, 0] * r[:, 1])
    mixing = ordered([p["mH1"], p["mH2"], third], r)
    m = mixing.mass_matrix
    va = vs * m[0, 2] / m[0, 1]
    d2 = 2 * m[2, 2] / va**2
    b1 = m[1, 1] - d2 * vs**2 / 2
    couplings = 2 * m[0, 0] / VEV**2, d2, 2 * m[0, 1] / (VEV * vs)
    potential, quartic = _complex_singlet(*couplings, b1, vs**2 + va**2)
    return Spectrum(
        {**mixing.mass_columns, **matrix_columns(mixing.rotation, "hsa")}
        | {**mixing.angle_columns("alpha1 alpha2 alpha3"), **potential}
        | {"b1": b1, "a1": -b1 * vs / np.sqrt(2), "v": VEV, "vs": vs, "va": va},
        quartic,
        Scalars([(mass, row[0]) for mass, row in mixing.states]),
        {NO_MASS: np.isnan(third)},
    )


def _dark(p: Columns) -> Spectrum:
    light, heavy, alpha = ordered_pair(p["mH1"], p["mH2"], p["alpha"])
    cos, sin, vs = np.cos(alpha), np.sin(alpha), p["vs"]
    m11, m22, m12 = pair_matrix(light, heavy, cos, sin)
    couplings = 2 * m11 / VEV**2, 2 * m22 / vs**2, 2 * m12 / (VEV * vs)
    potential, quartic = _complex_singlet(*couplings, p["mHX"] ** 2, vs**2)
    return Spectrum(
        {"mH1": light, "mH2": heavy, "mHX": p["mHX"], "alpha": alpha, **potential}
        | {"b1": -(p["mHX"] ** 2), "v": VEV, "vs": vs},
        quartic,
        Scalars([(light, cos), (heavy, sin)]),
    )


def _two_real(p: Columns) -> Spectrum:
    r = rotation(-p["thetahS"], -p["thetahX"], -p["thetaSX"])
    mixing = ordered([p["mH1"], p["mH2"], p["mH3"]], r)
    vevs = np.array(np.broadcast_arrays(VEV, p["vs"], p["vx"]))
    # The quartic terms are ½ Σ form[i, j] φ_i² φ_j², so a field's own coupling is half its entry.
    form = mixing.mass_matrix / (vevs[:, None] * vevs)
    h, s, x = (form[i, i] / 2 for i in range(3))
    hs, hx, sx = form[0, 1], form[0, 2], form[1, 2]
    angles = mixing.angle_columns("thetahS thetahX thetaSX")
    return Spectrum(
        {**mixing.mass_columns, **matrix_columns(mixing.rotation)}
        | {**{name: -angle for name, angle in angles.items()}, "v": VEV, **picked(p, "vs vx")}
        | {"LH": h, "LS": s, "LX": x, "LHS": hs, "LHX": hx, "LSX": sx}
        | dict(zip(("muHsq", "muSsq", "muXsq"), -(form * vevs**2).sum(axis=1) / 2, strict=True)),
        Quartic(
            list(form),
            [2 * h, hs, hx, sx],
            [[6 * h, hs, hx], [hs, 3 * s, sx / 2], [hx, sx / 2, 3 * x]],
        ),
        Scalars([(mass, row[0]) for mass, row in mixing.states]),
    )


_HIGGS, _OTHER = (HIGGS_MASS, HIGGS_MASS), (30, 1000)

MODELS = (
    Model(
        "CxSMBroken",
        ("mH1", "mH2", "alpha1", "alpha2", "alpha3", "vs"),
        _broken,
        {"mHa": _HIGGS, "mHb": _OTHER, "a1": ANY_ANGLE, "a2": ANY_ANGLE, "a3": ANY_ANGLE}
        | {"vs": (1, 1000)},
        {"mHa": "mH1", "mHb": "mH2", "a1": "alpha1", "a2": "alpha2", "a3": "alpha3"},
    ),
    Model(
        "CxSMDark",
        ("mH1", "mH2", "mHX", "alpha", "vs"),
        _dark,
        {"mHa": _HIGGS, "mHb": _OTHER, "mHX": _OTHER, "alpha": ANY_ANGLE, "vs": (1, 1000)},
        {"mHa": "mH1", "mHb": "mH2"},
    ),
    Model(
        "TRSMBroken",
        ("mH1", "mH2", "mH3", "thetahS", "thetahX", "thetaSX", "vs", "vx"),
        _two_real,
        {"mHa": _HIGGS, "mHb": (30, 500), "mHc": (200, 1000)}
        | {"t1": ANY_ANGLE, "t2": ANY_ANGLE, "t3": ANY_ANGLE, "vs": (1, 1000), "vx": (1, 1000)},
        {"mHa": "mH1", "mHb": "mH2", "mHc": "mH3"}
        | {"t1": "thetahS", "t2": "thetahX", "t3": "thetaSX"},
    ),
)
