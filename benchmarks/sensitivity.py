"""What each ingredient of the default recipe gains over the paper's, in expected limits.

python -m benchmarks.sensitivity SAMPLES --out DIR

SAMPLES is a folder of dilepton samples with their `samples.json`. A rerun resumes.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.samples import dilepton_samples
from benchmarks.study_scores import compute_scores
from bsmkit.analysis.search.limits import matrix, set_limits
from bsmkit.analysis.search.masses import mass_limits
from bsmkit.analysis.search.plan import plan
from bsmkit.classifiers.splits import uniform
from bsmkit.configs import load_config
from bsmkit.support.executor import Executor
from bsmkit.support.folder import open_folder

# No choice in the default recipe was made on these signals, or on this third of the background.
SET_ASIDE_SIGNALS = ["hg_1400", "tt_1000"]
SET_ASIDE_DRAW = {"seed": 12345, "stream": 7}

DEDICATED = {"combined": False, "parameterised": False, "repeats": 1}
PAPERS_EVENTS = DEDICATED | {"folds": 1, "test": 0.5, "validation": 0.2}
PAPERS_WEIGHTS = {"weight_power": 1.0, "signal_share": 0.5}
PAPERS_FEATURES = {"features": load_config("dilepton").classifier.paper_features}
NO_EMBEDDING = {"embedding": 0, "sparsity": 0}
SIMPLE = PAPERS_EVENTS | PAPERS_WEIGHTS | NO_EMBEDDING
STEPS = {
    "paper": {"recipe": "paper"},
    "small network": SIMPLE | PAPERS_FEATURES | {"inputs": "raw"},
    "physical inputs": SIMPLE | PAPERS_FEATURES,
    "all features": SIMPLE,
    "training weights": PAPERS_EVENTS | NO_EMBEDDING,
    "embeddings": PAPERS_EVENTS,
    "four folds": DEDICATED,
    "default": {"parameterised": False},
}


def measure(settings: dict, out: Path, executor: Executor) -> pd.DataFrame:
    """Each signal's limit under its own classifier, the combined one and the baseline."""
    config = load_config(settings)
    with open_folder(out) as folder:
        (dataset, scores), planned = compute_scores(config, folder, executor), plan(config)
        aside = uniform(dataset.events, **SET_ASIDE_DRAW) < 1 / 3
        aside[dataset.signal_region(planned.columns)] = True
        tables = []
        for background, kept in (("third", aside), ("all", True)):
            cells = []
            for name in (learner.name for learner in planned.rows):
                seen = replace(scores[name], usable=scores[name].usable & kept)
                cells += matrix(
                    dataset, [seen], [name] if name in config.signals else planned.columns
                )
            limits = set_limits(config, cells, folder, executor, "Setting limits")
            tables.append(limits.assign(background=background))
        if networks := [seen for seen in scores.values() if seen.learner.family]:
            return mass_limits(dataset, limits, networks, folder, executor)
    return pd.concat(tables)


def summarise(limits: pd.DataFrame) -> None:
    own = limits["classifier"] == limits["signal"]
    others = ~own & (limits["step"] == "default")
    limits = limits.assign(step=limits["step"].where(own, limits["classifier"]))[own | others]
    logs = limits.assign(log=np.log(limits["expected"]))
    order = [step for step in ("ht", *STEPS, "combined") if step in logs["step"].array]
    for background, some in logs.groupby("background"):
        by_signal = some.pivot_table("log", "step", "signal").loc[order]
        by_seed = some.pivot_table("log", "step", "seed").loc[order]
        table = np.exp(by_signal).assign(
            mean=np.exp(by_seed.mean(axis=1)),
            lowest_seed=np.exp(by_seed.min(axis=1)),
            highest_seed=np.exp(by_seed.max(axis=1)),
            set_aside=np.exp(by_signal[SET_ASIDE_SIGNALS].mean(axis=1)),
        )
        for one, other in (("paper", "default"), ("combined", "default")):
            if {one, other} <= set(order):
                table.loc[f"{one} / {other}"] = table.loc[one] / table.loc[other]
        if {"paper", "default"} <= set(order):
            gains = np.exp(by_seed.loc["paper"] - by_seed.loc["default"])
            table.loc["paper / default", ["lowest_seed", "highest_seed"]] = gains.min(), gains.max()
            print(f"\npaper / default over the seeds: {gmean(gains):.3g} ± {gains.std():.2g}")
        print(f"\nGeometric means of expected limits; background: {background}")
        print(table.to_string(float_format="{:.3g}".format))


def interpolation(study: dict, seeds: list[int], out: Path, executor: Executor) -> None:
    """The limits at 1.2 TeV without those samples, beside those from the samples themselves."""
    samples = {k: v for k, v in study["samples"].items() if k != "tz_fcnc"}
    without = {k: v for k, v in samples.items() if not k.endswith("_1200")}
    rows = []
    for seed in seeds:
        for kept in (without, samples):
            settings = study | {"seed": seed, "samples": kept, "classifier": {"combined": False}}
            found = measure(settings, out, executor).query("mass == 1200")
            rows.append(found.assign(limit_fb=found["expected"] * found["cross_section_fb"]))
    table = pd.concat(rows).groupby(["family", "curve", "interpolated"])
    means = table[["expected", "cross_section_fb", "limit_fb"]].agg(gmean)
    print(f"\nAt 1.2 TeV\n{means.to_string(float_format='{:.3g}'.format)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--out", type=Path, default=Path("results/sensitivity"))
    parser.add_argument("--seeds", type=int, nargs="+", default=list(range(1, 9)))
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument("--interpolation", action="store_true", help="check that instead")
    parser.add_argument("--workers", type=int, default=Executor().workers)
    given = parser.parse_args()
    executor = Executor(given.workers)
    study = {"extends": "dilepton", "samples": dilepton_samples(given.samples)}
    study["statistics"] = {"precision": "3%"}
    if given.interpolation:
        return interpolation(study, given.seeds, given.out, executor)
    tables = []
    for step in given.steps:
        for seed in given.seeds:
            limits = measure(study | {"seed": seed, "classifier": STEPS[step]}, given.out, executor)
            tables.append(limits.assign(step=step, seed=seed))
    pd.concat(tables).to_csv(given.out / "sensitivity.csv", index=False)
    return summarise(pd.concat(tables))


if __name__ == "__main__":
    main()
