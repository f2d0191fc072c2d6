"""Judging a classifier of one label on the test part, beside two baselines."""

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from bsmkit.analysis.record import Record
from bsmkit.analysis.table.data import TableData
from bsmkit.analysis.table.learning import Trained, held_out
from bsmkit.analysis.table.tables import NETWORK
from bsmkit.classifiers.baselines import fitted_baseline
from bsmkit.classifiers.evaluation import Scored
from bsmkit.classifiers.examples import Examples
from bsmkit.classifiers.metrics import roc
from bsmkit.configs import TableConfig

BASELINE_ROWS = 100_000
SIGMAS_95 = 1.959964


def judge_binary(
    config: TableConfig, data: TableData, trained: Trained, record: Record
) -> dict[str, Scored]:
    """Add the tables to the record, and return each classifier's test scores."""
    tested = {NETWORK: _scored(trained.scores(data.test), data.test)}
    with threadpool_limits(1):  # their threads spin when the cores are shared
        tested |= {kind: _baseline(kind, data, config.seed) for kind in ("logistic", "trees")}
    record.add_table("metrics", _metrics(tested, config.threshold))
    scores = trained.model.calibrated(trained.held_out_logits)
    chosen_on = _scored(scores, held_out(trained.model, data.learning))
    record.add_table("working_points", _working_points(config, chosen_on, tested[NETWORK]))
    return tested


def _scored(scores: np.ndarray, examples: Examples) -> Scored:
    return Scored(scores, examples.labels, examples.weights.astype(float))


def _baseline(kind: str, data: TableData, seed: int) -> Scored:
    some = data.learning.sampled(BASELINE_ROWS)
    estimator = fitted_baseline(kind, data.inputs, some, data.recipe, seed)
    parts = np.array_split(data.test.rows, 1 + len(data.test) // BASELINE_ROWS)
    logits = np.concatenate([estimator.decision_function(data.inputs[rows]) for rows in parts])
    background, signal = np.bincount(data.learning.process, data.learning.weights)
    return _scored(expit(logits + np.log(signal / background)), data.test)


def _metrics(tested: dict[str, Scored], threshold: float) -> pd.DataFrame:
    rows = []
    for name, scored in tested.items():
        auc = roc(scored.scores, scored.labels, scored.weights).auc
        margin = SIGMAS_95 * scored.auc_error
        band = {"auc": auc, "auc_low": max(auc - margin, 0), "auc_high": min(auc + margin, 1)}
        rates = {"threshold": threshold, **scored.rates(threshold)}
        rows.append({"classifier": name, **band, "brier": scored.brier, **rates})
    return pd.DataFrame(rows)


def _working_points(config: TableConfig, chosen_on: Scored, test: Scored) -> pd.DataFrame:
    rows = []
    for wanted, shares in (("efficiency", config.efficiencies), ("rejection", config.rejections)):
        for share in shares:
            threshold = chosen_on.threshold_for(wanted, share)
            point = {"wanted": wanted, "target": share, "threshold": threshold}
            rows.append(point | test.rates(threshold))
    return pd.DataFrame(rows, columns=["wanted", "target", "threshold", *test.rates(0.5)])
