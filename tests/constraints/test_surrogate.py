import numpy as np
import pandas as pd
import pytest

from bsmkit.analysis.constraints import label
from bsmkit.configs.loading import SURROGATE_FOLDER
from bsmkit.constraints import evaluate
from bsmkit.constraints.decays import heavy_state, light_state
from bsmkit.constraints.higgs_inputs import Fits

MODEL = "N2HDMDarkD"
DECOUPLED = {"mH1": 125.09, "mH2": 900, "mHD": 600, "mAD": 600, "mHDp": 610, "alpha": 0.0}
DECOUPLED |= {"m22sq": 3.7e5, "L2": 1, "L8": 0, "vs": 800}


@pytest.fixture(scope="module")
def genuine(shared):
    return pd.read_table(shared / "scanners/genuine_N2HDMDarkD.tsv", index_col=0)


def test_the_widths_and_rates_are_those_of_scanners(genuine):
    table = genuine[(genuine["mH1"] == 125.09) & (genuine["mH2"] > 128)]
    c, fits = evaluate(MODEL, table), Fits.load(SURROGATE_FOLDER / MODEL)
    light, heavy = light_state(c), heavy_state(c, np.exp(np.interp(c["mH2"], *fits.sm_width)))
    for ours, theirs in (
        (light.width, table["w_H1"]),
        (light.mu_vv, table["mu_H1_ZZ"]),
        (light.mu_photons, table["mu_H1_gamgam"]),
        (heavy.width, table["w_H2"]),
        (heavy.mu_vv, table["mu_H2_ZZ"]),
        (heavy.rate_to_pairs + 1e-99, table["c_H2VV"] ** 2 * table["b_H2_H1H1"] + 1e-99),
    ):
        # ScannerS's signal strengths are 1% off 1 even for a Standard Model state, and the loop
        # decays that are left out here matter for a light charged scalar.
        assert np.quantile(np.abs(ours / theirs - 1), 0.9) < 0.02


def test_the_surrogate_agrees_with_genuine_labels_and_is_empty_outside_its_ranges(genuine):
    ours = label(MODEL, genuine)["valid_Higgs"]
    inside = (genuine["mH2"] >= 128).to_numpy()
    assert (np.isfinite(ours) == inside).all()
    assert (ours != genuine["valid_Higgs"])[inside].sum() <= 2


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, 1),
        ({"mH1": np.float32(125.09)}, 1),
        ({"mH1": 900, "mH2": 125.09, "alpha": np.pi / 2}, 1),
        ({"alpha": 0.8}, 0),
        ({"mHD": 30}, 0),
        ({"alpha": 0.25, "mH2": 400}, 0),
        ({"mH1": 124}, np.nan),
        ({"mH2": 1501}, np.nan),
        ({"L8": 31}, np.nan),
        ({"mHDp": 500}, np.nan),
    ],
)
def test_plain_cases_get_the_label_that_physics_expects(change, expected):
    np.testing.assert_equal(label(MODEL, DECOUPLED | change)["valid_Higgs"], [expected])
