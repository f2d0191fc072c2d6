import numpy as np
import pandas as pd
import pytest

from bsmkit.constraints import MODELS, draw, evaluate, model_of
from bsmkit.constraints.exact import BLOCK, is_physical, label_columns, sieve
from bsmkit.constraints.model import rows_of
from bsmkit.support.errors import InputError

FILES = [f"reference/{name}" for name in MODELS]
FILES += [f"genuine_{name}" for name in ("N2HDMDarkD", "TRSMBroken", "CPVDM")]
# Rounding grows with the masses, and ScannerS's T has a spurious term of 1e-8.
ROUNDING, WHEN_HEAVY, IN_T = 5e-9, 3e-7, 2e-8


@pytest.mark.parametrize("file", FILES)
def test_every_column_is_that_of_scanners(file, shared):
    table = pd.read_table(shared / f"scanners/{file}.tsv", index_col=0)
    model = model_of(table.columns)
    assert file.endswith(model.name)
    ours = evaluate(model, table)
    assert is_physical(ours).all()
    common = [name for name in table if name in ours]
    assert common == [name for name in ours if name in table]
    assert "genuine" in file or common == list(table)
    for name in common:
        if (model.name, name) == ("TRSMBroken", "valid_BFB"):
            assert ours[name].all() and not table[name].all()
        elif name in ("S", "T", "U"):
            heavy = table.filter(regex="^mH").max(axis=1) > 1500
            tolerance = np.where(heavy, WHEN_HEAVY, IN_T if name == "T" else ROUNDING)
            assert (np.abs(ours[name] - table[name]) < tolerance).all(), name
        else:
            tolerance = 1e-5 if name == "STU_chisq" else 1e-8
            np.testing.assert_allclose(ours[name], table[name], tolerance, tolerance, err_msg=name)


@pytest.mark.parametrize("model", MODELS)
def test_checking_a_scans_output_gives_it_back(model):
    first = evaluate(model, draw(model, 300))
    first = rows_of(first, is_physical(first))
    again = evaluate(model, first)
    for name in again.keys() - {"unphysical"}:
        np.testing.assert_allclose(again[name], first[name], rtol=1e-5, atol=1e-5, err_msg=name)


@pytest.mark.parametrize("model", MODELS)
def test_the_sieve_keeps_just_the_points_that_pass(model):
    points = draw(model, 2000)
    full, applied = evaluate(model, points), set(MODELS[model].constraints) - {"STU"}
    passes = is_physical(full) & np.all([full[f"valid_{name}"] == 1 for name in applied], axis=0)
    kept, _ = sieve(MODELS[model], points, applied)
    np.testing.assert_equal(kept, rows_of(points, passes))


@pytest.mark.parametrize("model", ["C2HDM", "N2HDMBroken"])
def test_a_scans_couplings_are_those_of_the_state_that_it_calls_a(model):
    c = evaluate(model, draw(model, 500, ranges={"mHb": (60, 700)}))
    c = rows_of(c, is_physical(c))
    masses = np.array([c[f"mH{i}"] for i in "123"])
    rotation = np.array([[c[f"R{i}{j}"] for j in "123"] for i in "123"])
    a, b = (
        rotation[(masses == c[k]).argmax(0), :, range(len(c[k]))].T
        for k in ("scan_mHa", "scan_mHb")
    )
    beta = np.arctan(c["tbeta"])
    to_top = (a[1] / np.sin(beta)) ** 2 + (model == "C2HDM") * (a[2] / c["tbeta"]) ** 2
    assert (np.cos(beta) * a[0] + np.sin(beta) * a[1]) ** 2 == pytest.approx(c["scan_c_HaVV_sq"])
    assert to_top == pytest.approx(c["scan_c_Hatt_sq"])
    assert np.abs(b[2]) == pytest.approx(np.abs(c["scan_Rb3"]))
    assert (np.sign(a[0] * a[2]) == np.sign(c["scan_sign_Ra3"])).all()


def test_r2hdm_gives_the_scans_coupling_to_the_state_that_it_calls_b():
    c = evaluate("R2HDM", draw("R2HDM", 500))
    angle = np.arctan(c["tbeta"]) - c["alpha"]
    coupling = np.where(c["scan_mHb"] == c["mHl"], np.sin(angle), np.cos(angle))
    assert np.abs(coupling) == pytest.approx(np.abs(c["scan_c_HbVV"]))


@pytest.mark.parametrize("model", ["N2HDMDarkD", "N2HDMDarkS", "CxSMDark"])
def test_two_states_may_come_in_either_order(model):
    points = draw(model, 200)
    turned = points | {"mHa": points["mHb"], "mHb": points["mHa"]}
    one, other = (
        evaluate(model, points),
        evaluate(model, turned | {"alpha": points["alpha"] - np.pi / 2}),
    )
    for name in ("mH1", "alpha", "maxEV", "S", "T"):
        assert other[name] == pytest.approx(one[name], abs=1e-9)


@pytest.mark.parametrize(
    ("model", "reasons"),
    [
        ("N2HDMDarkD", {"lightest_dark_scalar_charged"}),
        ("N2HDMDarkSD", {"lightest_dark_scalar_charged"}),
        ("CPVDM", {"lightest_dark_scalar_charged", "mass_squared_not_positive"}),
        ("C2HDM", {"no_mixing_angles", "mass_squared_not_positive"}),
        ("N2HDMBroken", {"no_mixing_angles"}),
        ("CxSMBroken", {"mass_squared_not_positive"}),
        ("TRSMBroken", set()),
    ],
)
def test_a_point_that_scanners_drops_is_kept_with_the_reason(model, reasons):
    c = evaluate(model, draw(model, 2000))
    assert set(c["unphysical"]) == {None, *reasons}
    has_spectrum = np.isin(c["unphysical"], [None, "lightest_dark_scalar_charged"])
    for name in label_columns(c):
        assert (np.isfinite(c[name]) == has_spectrum).all()


def test_the_charged_mass_bound_has_its_own_column_and_no_part_in_the_labels():
    point = {"mHsm": 125.09, "mHDS": 100, "m22sq": 1e3, "mssq": 1e3, "L2": 1, "L6": 1, "L8": 1}
    c = evaluate("N2HDMDarkSD", point | {"mHDD": 68, "mAD": 68, "mHDp": [69, 71]})
    assert c["charged_above_70"].tolist() == [0, 1]
    assert all(c[name].all() for name in label_columns(c))


def test_a_point_is_labelled_the_same_in_any_block():
    points = draw("N2HDMDarkD", BLOCK + 5)
    tail = slice(BLOCK - 5, None)
    whole, part = evaluate("N2HDMDarkD", points), evaluate("N2HDMDarkD", rows_of(points, tail))
    np.testing.assert_equal(part, rows_of(whole, tail))


@pytest.mark.parametrize(("name", "value"), [("vs", 0), ("mHb", -1), ("alpha", np.nan)])
def test_a_bad_value_is_named_with_its_place(name, value):
    points = draw("CxSMDark", 5)
    points[name][3] = value
    with pytest.raises(InputError, match=rf'points\["{name}"\]\[3\]'):
        evaluate("CxSMDark", points)
