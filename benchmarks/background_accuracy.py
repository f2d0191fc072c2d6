"""Limits from simulated backgrounds of known density, beside those with the true yields.

python -m benchmarks.background_accuracy [--redraws N] [--experiments N]

Each redraw is a new simulation. `raw` is `smoothing: false`.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
import pandas as pd
from scipy.stats import gmean

from bsmkit.analysis.workspaces import limit_of
from bsmkit.configs.statistics import Systematics
from bsmkit.stats.simulation_error import estimate_simulation_error
from bsmkit.support.executor import Executor
from tests.stats.toy_samples import HIDDEN_TAILS, SHAPES, build_toy_workspace

SAMPLES = SHAPES | HIDDEN_TAILS
FIRST_SEED = 10_000
TRUE_MU_OVER_LIMIT = 1.5  # where an experiment most often excludes the true μ


def compute_expected_limit(channel) -> float:
    workspace = build_toy_workspace(channel)
    return limit_of(workspace, observed=False, precision=0.03).expected.median


def measure_redraw(name: str, seed: int, experiment_count: int) -> dict:
    sample = SAMPLES[name]
    channel, raw = sample.build_channel(seed), sample.build_channel(seed, smoothing=False)
    limit, true_limit, raw_limit, raw_true_limit = map(
        compute_expected_limit,
        [channel, sample.substitute_true_yields(channel), raw, sample.substitute_true_yields(raw)],
    )
    true_mu, rng = TRUE_MU_OVER_LIMIT * true_limit, np.random.default_rng([seed, 1])
    rates = sample.compute_true_yields(channel.edges) + true_mu * channel.signal.nominal.values()
    workspace, covered = build_toy_workspace(channel), []
    for counts in rng.poisson(rates, (experiment_count, len(rates))):
        workspace["observations"][0]["data"] = counts.tolist()
        covered.append(limit_of(workspace, precision=0.05).observed >= true_mu)
    return {
        "sample": name,
        "limit": limit,
        "over_true": limit / true_limit,
        "raw_over_true": raw_limit / raw_true_limit,
        "error": estimate_simulation_error([channel], systematics=Systematics()).total,
        "coverage": np.mean(covered),
    }


def summarise(redraws: pd.DataFrame) -> pd.Series:
    scatter, error = np.log(redraws["limit"]).std(), np.sqrt(np.mean(redraws["error"] ** 2))
    deviations = np.log(redraws["over_true"])
    return pd.Series(
        {
            "limit / true": gmean(redraws["over_true"]),
            "±": deviations.sem(),
            "raw / true": gmean(redraws["raw_over_true"]),
            "scatter": scatter,
            "error": error,
            "error / scatter": error / scatter,
            "within 2 errors": np.mean(deviations.abs() < 2 * redraws["error"]),
            "coverage": redraws["coverage"].mean(),
            "coverage ±": redraws["coverage"].sem(),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--redraws", type=int, default=40)
    parser.add_argument("--experiments", type=int, default=5, help="for each redraw")
    parser.add_argument("--workers", type=int, default=Executor().workers)
    arguments = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + arguments.redraws)
    jobs = product(SAMPLES, seeds, [arguments.experiments])
    with ProcessPoolExecutor(arguments.workers) as pool:
        redraws = pd.DataFrame(pool.map(measure_redraw, *zip(*jobs, strict=True)))
    table = redraws.groupby("sample", sort=False).apply(summarise)
    print(table.to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
