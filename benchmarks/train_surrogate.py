"""Train the packaged Higgs surrogate of N2HDMDarkD.

python -m benchmarks.train_surrogate higgs_labelled.tsv.gz [--out FOLDER] [--cross-validate]

The held-out points are never read here. `--cross-validate` writes nothing, and counts the errors
on each fifth of the others, with the fits and the network both made from the remaining fifths.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import bsmkit
from benchmarks.constraints_data import split_points
from bsmkit.analysis.constraints.surrogates import load_surrogate
from bsmkit.analysis.table.kept_rows import KEPT_ROWS
from bsmkit.classifiers.schema import DESCRIPTION, WEIGHTS
from bsmkit.configs.loading import SURROGATE_FOLDER
from bsmkit.constraints import evaluate
from bsmkit.constraints.decays import heavy_state, light_state
from bsmkit.constraints.higgs_inputs import Curve, Fits, chisq_terms

MODEL = "N2HDMDarkD"
RECIPE = (
    {"folds": 1, "test": 0.1, "validation": 0.0, "sampling": "balanced", "inputs": "plain"}
    | {"embedding": 0, "sparsity": 0.0, "layers": [32, 32], "activation": "relu", "dropout": 0.0}
    | {"optimizer": "adamw", "loss": "entropy", "learning_rate": 1e-2, "weight_decay": 0.1}
    | {"batch_size": 256, "schedule": "cosine", "epochs": 40, "max_steps": 15_000}
)
SETTINGS = {"contrasts": 0, "test": 0.02, "seed": 1}
# The searches of HiggsBounds 5.10.1 that set the limits on H2, by their numbers.
VV_SEARCHES, PAIR_SEARCHES = (342, 390, 394, 454, 546, 1190, 1194), (746, 1097)
# In GeV: close where the WW and ZZ thresholds and the changes of search make steps.
MASSES = np.unique(np.r_[128:190:2, 190:460:5, 460:1000:20, 990, 996, 1000:1501:50])
PAIR_MASSES = np.r_[250, 260, 275, 300:801:50, 900:1501:100]
SMOOTHING = 0.05
FOLDS = 5


def fitted_curve(knots: np.ndarray, masses: np.ndarray, values: np.ndarray) -> Curve:
    """Least squares for the values' logarithm, with knots that lack points held by neighbours."""
    unit = np.eye(len(knots))
    basis = np.array([np.interp(masses, knots, row) for row in unit]).T
    system = np.vstack([basis, SMOOTHING * np.diff(unit, axis=0)])
    heights = np.linalg.lstsq(system, np.r_[np.log(values), np.zeros(len(knots) - 1)])[0]
    return knots.tolist(), heights.round(4).tolist()


def fitted(points: pd.DataFrame) -> Fits:
    columns = evaluate(MODEL, points)
    mass, ratio, chisq = points[["mH2", "hb_H2_obsratio", "hs_deltaChisq"]].to_numpy().T
    new = points[[f"b_H2_{x}" for x in ("HDHD", "ADAD", "HDpHDm", "H1H1", "gamgam")]].sum(axis=1)
    standard = (points["w_H2"] * (1 - new)).to_numpy() / columns["R21"] ** 2
    sm_width = fitted_curve(MASSES, mass[new < 0.9], standard[new < 0.9])
    heavy = heavy_state(columns, np.exp(np.interp(mass, *sm_width)))

    def limit(knots: np.ndarray, rate: np.ndarray, searches: tuple[int, ...]) -> Curve:
        rows = points["hb_H2_channel"].isin(searches) & (ratio > 0.2) & (ratio < 5)
        return fitted_curve(knots, mass[rows], rate[rows] / ratio[rows])

    # A light H2 adds to the measured rates, which is left for the network to learn.
    alone = (mass > 160) & (chisq < 20)
    terms = np.array(chisq_terms(light_state(columns))).T
    return Fits(
        sm_width,
        limit(MASSES, heavy.mu_vv, VV_SEARCHES),
        limit(PAIR_MASSES, heavy.rate_to_pairs, PAIR_SEARCHES),
        np.linalg.lstsq(terms[alone], chisq[alone])[0].round(4).tolist(),
    )


def train(points: pd.DataFrame, out: Path) -> None:
    fits = fitted(points)
    table = pd.DataFrame(fits.inputs(evaluate(MODEL, points)))
    table["valid_Higgs"] = points["valid_Higgs"].to_numpy()
    with tempfile.TemporaryDirectory() as folder:
        table.to_parquet(path := Path(folder, "inputs.parquet"))
        model = Path(folder, "model")
        bsmkit.train(path, "valid_Higgs", model, classifier=RECIPE, workers=1, **SETTINGS)
        fits.save(out)
        for name in (DESCRIPTION, WEIGHTS, KEPT_ROWS):
            shutil.copy(model / name, out)


def cross_validate(points: pd.DataFrame) -> None:
    fold = np.random.default_rng(0).integers(FOLDS, size=len(points))
    wrong = np.zeros(len(points), bool)
    for number in range(FOLDS):
        with tempfile.TemporaryDirectory() as folder:
            train(points[fold != number], Path(folder))
            tested = points[fold == number]
            labels = evaluate(MODEL, tested, load_surrogate(MODEL, folder).labels)
        wrong[fold == number] = labels["valid_Higgs"] != tested["valid_Higgs"]
    print(points.assign(wrong=wrong).groupby("stream")["wrong"].agg(["size", "sum", "mean"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("points", type=Path)
    parser.add_argument("--out", type=Path, default=SURROGATE_FOLDER / MODEL)
    parser.add_argument("--cross-validate", action="store_true")
    given = parser.parse_args()
    learning, _ = split_points(given.points)
    cross_validate(learning) if given.cross_validate else train(learning, given.out)


if __name__ == "__main__":
    main()
