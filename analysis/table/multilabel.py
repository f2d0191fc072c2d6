"""Judging a classifier of several labels on the test part, beside a random forest."""

import pandas as pd

from bsmkit.analysis.record import Record
from bsmkit.analysis.table.binary import BASELINE_ROWS
from bsmkit.analysis.table.data import TableData
from bsmkit.analysis.table.learning import Trained
from bsmkit.analysis.table.tables import NETWORK
from bsmkit.classifiers.baselines import forest_answers
from bsmkit.classifiers.multilabel import Answers, metrics_of
from bsmkit.configs import TableConfig
from bsmkit.support.executor import Executor


def judge_multilabel(
    config: TableConfig, data: TableData, trained: Trained, record: Record, executor: Executor
) -> None:
    test, model = data.test, trained.model
    logits = model.mean_logits(trained.trainer.table, test.rows, [])
    some = data.learning.sampled(BASELINE_ROWS)
    columns = (
        data.inputs if config.features else data.inputs[:, : len(data.features)]
    )  # no contrasts
    predicted = {
        NETWORK: model.calibrated(logits) >= config.threshold,
        "forest": forest_answers(columns, some, test.rows, config.seed, executor.workers),
    }
    answers = {
        name: Answers(own, test.targets, test.weights.astype(float))
        for name, own in predicted.items()
    }
    losses = {NETWORK: metrics_of(data.recipe, logits, test)["loss"]}
    rows = [
        {"classifier": name, "loss": losses.get(name), **own.summary()}
        for name, own in answers.items()
    ]
    record.add_table("metrics", pd.DataFrame(rows))
    by_label = {name: own.by_label().set_axis(data.columns.labels) for name, own in answers.items()}
    record.add_table("labels", pd.concat(by_label, names=["classifier", "label"]).reset_index())
    for name, table in zip(
        ("powerset", "powerset_confusion"), answers[NETWORK].powerset(), strict=True
    ):
        record.add_table(name, table)
    epochs = [
        {"fold": fold, "epoch": epoch, "part": part, **metrics}
        for fold, history in enumerate(trained.histories)
        for epoch, watched in enumerate(history["watched"], start=1)
        for part, metrics in watched.items()
    ]
    record.add_table("history", pd.DataFrame(epochs))
