"""How far a study's limits move with the seed and with the simulated events.

python -m benchmarks.stability seeds --out DIR           # the demo
python -m benchmarks.stability parts SAMPLES --out DIR   # disjoint fifths of the background
python -m benchmarks.stability full SAMPLES --out DIR    # all of it

`raw` is `statistics.smoothing: false` with `classifier.repeats: 1`. A rerun resumes.
"""

import argparse
from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.samples import dilepton_samples
from benchmarks.study_scores import PART_COUNT, compute_scores
from bsmkit.analysis.search.limits import matrix, set_limits
from bsmkit.analysis.search.uncertainty import add_normalised_limits
from bsmkit.configs import DEMOS, load_config
from bsmkit.support.executor import Executor
from bsmkit.support.folder import open_folder

CELL = ["classifier", "signal"]


def measure_limits(
    settings: dict, directory: Path, executor: Executor, part: int | None, *, own_only: bool
) -> pd.DataFrame:
    """Return the networks' limits, by the default method and by the raw one."""
    config = load_config(settings)
    with open_folder(directory) as folder:
        dataset, scores = compute_scores(config, folder, executor, part)
        networks = [own for own in scores.values() if own.learner.kind == "network"]
        raw_dataset = copy(dataset)
        statistics = config.statistics.model_copy(update={"smoothing": False})
        raw_dataset.config = config.model_copy(update={"statistics": statistics})
        singles = [replace(own, values=own.repeats[0], repeats=None) for own in networks]
        tables = []
        for method, events, rows in (("default", dataset, networks), ("raw", raw_dataset, singles)):
            cells = []
            for row in rows:
                is_diagonal = own_only or (method == "raw" and part is not None)
                signals = [row.learner.name] if is_diagonal else list(config.signals)
                cells += matrix(events, [row], signals)
            limits = set_limits(config, cells, folder, executor, "Setting limits")
            tables.append(add_normalised_limits(limits, cells).assign(estimate=method))
    return pd.concat(tables).assign(seed=config.seed, part=part)


def compute_rms(values) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def summarise(limits: pd.DataFrame, value: str = "expected", error: str = "simulation_error"):
    """Pool ln(`value`) over the cells. A scatter is taken within each set of disjoint parts."""
    logs = limits.assign(log=np.log(limits[value]))
    by_cell = logs.groupby([*CELL, "part_set"])["log"]
    scatter, quoted = compute_rms(by_cell.std()), compute_rms(limits[error] / limits[value])
    by_seed = np.exp(logs.groupby("seed")["log"].mean())
    return pd.Series(
        {
            "geometric mean": np.exp(logs["log"].mean()),
            "lowest seed": by_seed.min(),
            "highest seed": by_seed.max(),
            "scatter": scatter,
            "largest / smallest": np.exp((by_cell.max() - by_cell.min()).max()),
            "error": quoted,
            "error / scatter": quoted / scatter,
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["seeds", "parts", "full"])
    parser.add_argument("samples", type=Path, nargs="?")
    parser.add_argument("--out", type=Path, default=Path("results/stability"))
    parser.add_argument("--seeds", type=int, nargs="+", help="parts take them in turn")
    parser.add_argument("--precision", default="1%")
    parser.add_argument("--workers", type=int, default=Executor().workers)
    arguments = parser.parse_args()
    check, executor = arguments.check, Executor(arguments.workers)
    study = {"extends": str(DEMOS["dilepton"]), "classifier": {"parameterised": False}}
    if check != "seeds":
        study = {"extends": "dilepton", "samples": dilepton_samples(arguments.samples)}
        study["classifier"] = {"parameterised": False, "combined": False}
    study["statistics"] = {"precision": arguments.precision}

    tables = []
    for index, seed in enumerate(arguments.seeds or range(1, 11 if check == "parts" else 9)):
        part_set, part = divmod(index, PART_COUNT) if check == "parts" else (0, None)
        settings = study | {"seed": seed}
        table = measure_limits(settings, arguments.out, executor, part, own_only=check == "full")
        tables.append(table.assign(part_set=part_set))
    limits = pd.concat(tables, ignore_index=True)
    limits.to_csv(arguments.out / f"stability_{check}.csv", index=False)

    is_own = limits["classifier"] == limits["signal"]
    shown = limits if check == "seeds" else limits[is_own]
    table = shown.groupby("estimate").apply(summarise)
    if check == "parts":
        table.loc["normalised"] = summarise(limits[~is_own], "normalised", "normalised_error")
    print(table.to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
