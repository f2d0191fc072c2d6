"""Boundedness and unitarity against numerical methods that share no formula with them."""

import numpy as np
import pytest
from scipy.optimize import minimize

from bsmkit.constraints import MODELS, draw, evaluate
from bsmkit.constraints.exact import is_physical
from bsmkit.constraints.model import Quartic, rows_of
from bsmkit.constraints.potential import largest_eigenvalue

FIELDS = 5


def quartic_terms(c, fields):
    """The potential's, as they are defined, on the unit sphere of the fields."""
    if "LH" in c:
        h, s, x = fields[:3] ** 2 / (fields[:3] ** 2).sum(axis=0)
        own = c["LH"] * h**2 + c["LS"] * s**2 + c["LX"] * x**2
        return own + c["LHS"] * h * s + c["LHX"] * h * x + c["LSX"] * s * x
    if "d2" in c:
        h, s = fields[:2] ** 2 / (fields[:2] ** 2).sum(axis=0)
        return c["lambda"] / 4 * h**2 + c["delta2"] / 2 * h * s + c["d2"] / 4 * s**2
    # In a gauge where Φ1 = (0, a) and Φ2 = (b, real + i imaginary).
    fields = fields * np.array([1, 1, 1, 1, "L6" in c]).reshape(-1, *[1] * (fields.ndim - 1))
    a, b, real, imaginary, singlet = fields / np.linalg.norm(fields, axis=0)
    one, two, mixed = a**2, b**2 + real**2 + imaginary**2, a * (real + 1j * imaginary)
    l5 = c["L5"] if "L5" in c else c["L5r"] + 1j * c["L5i"]
    l6, l7, l8 = (c.get(name, 0) for name in ("L6", "L7", "L8"))
    doublets = c["L1"] / 2 * one**2 + c["L2"] / 2 * two**2 + c["L3"] * one * two
    doublets += c["L4"] * abs(mixed) ** 2 + (l5 * mixed**2).real
    return doublets + l6 / 8 * singlet**4 + (l7 * one + l8 * two) * singlet**2 / 2


def lowest(point, starts):
    values = quartic_terms(point, starts)
    if values.min() < 0:
        return values.min()
    return minimize(lambda f: quartic_terms(point, f), starts[:, values.argmin()], tol=1e-9).fun


@pytest.mark.parametrize("model", MODELS)
def test_a_potential_is_bounded_where_its_numerical_minimum_is_positive(model):
    c = evaluate(model, draw(model, 2000))
    c = rows_of(c, is_physical(c))
    starts = np.random.default_rng(0).normal(size=(FIELDS, 3000))
    for label in (0, 1):
        rows = np.flatnonzero(c["valid_BFB"] == label)[: 15 if label else 60]
        assert len(rows) or (label == 0 and model[0] in "CT")
        for row in rows:
            assert (lowest(rows_of(c, row), starts) > 0) == label


def test_the_trsm_points_that_scanners_rejects_are_bounded():
    c = evaluate("TRSMBroken", draw("TRSMBroken", 2000))
    h, s, x = (np.sqrt(c[name]) for name in ("LH", "LS", "LX"))
    pairs = (c["LHS"] + 2 * h * s) * (c["LHX"] + 2 * h * x) * (c["LSX"] + 2 * s * x)
    without_the_2 = x * c["LHS"] + s * c["LHX"] + h * c["LSX"] + h * s * x + np.sqrt(pairs)
    rejected, starts = (
        np.flatnonzero(without_the_2 < 0),
        np.random.default_rng(0).normal(size=(3, 999)),
    )
    assert len(rejected) > 20 and c["valid_BFB"].all()
    assert all(lowest(rows_of(c, row), starts) > 0 for row in rejected[:20])


@pytest.mark.parametrize("size", [2, 3])
def test_the_largest_eigenvalue_is_lapacks(size):
    random = np.random.default_rng(1)
    halves = random.normal(size=(500, size, size)) * 10 ** random.uniform(-3, 3, (500, size, size))
    special = [
        np.zeros((size, size)),
        -np.eye(size),
        np.ones((size, size)),
        np.diag([1, 1, -1][:size]),
    ]
    matrices = np.concatenate([halves + halves.swapaxes(1, 2), special])
    with np.errstate(invalid="ignore"):
        ours = largest_eigenvalue(Quartic([], [], matrices.transpose(1, 2, 0)))
    assert ours == pytest.approx(np.abs(np.linalg.eigvalsh(matrices)).max(axis=1), rel=1e-7)
