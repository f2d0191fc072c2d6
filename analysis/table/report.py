"""The report of a table study: the answer, the evidence, and what to distrust."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bsmkit.analysis.report.answers import answer, listed
from bsmkit.analysis.report.content import Report, Section
from bsmkit.analysis.report.doubts import overtrained
from bsmkit.analysis.report.page import write_report
from bsmkit.analysis.report.tables import TextTable, rounded
from bsmkit.analysis.results import Results
from bsmkit.analysis.table.data import TableData
from bsmkit.analysis.table.drawings import drawings
from bsmkit.analysis.table.tables import NETWORK, metric_tables
from bsmkit.classifiers.evaluation import Scored
from bsmkit.configs import TableConfig
from bsmkit.support.executor import Executor
from bsmkit.support.folder import RunFolder

FEW_ROWS = 100  # of a class, in the test part: a rate near a half is then known to ±5%


def report(
    config: TableConfig,
    data: TableData,
    tested: dict[str, Scored],
    histories: list[dict[str, Any]],
    results: Results,
    folder: RunFolder,
    executor: Executor,
) -> None:
    """`tested` holds each classifier's scores if there is one label, and is empty for several."""
    counts = [_confusion(tested[NETWORK], config.threshold)] if tested else []
    evidence = {
        "metrics": Section(
            "Performance",
            f"{len(data.test):,} rows were held out as the test part, and {len(data.learning):,} "
            "were left to learn from.",
            metric_tables(results, "metrics", "forgetting"),
        ),
        "thresholds": Section(
            "Thresholds",
            "A row counts as signal if its score is at or above the threshold.",
            [*counts, *metric_tables(results, "working_points")],
        ),
        "calibration": Section(
            "Calibration",
            "A score is the probability of signal, where the classes are mixed as in this table.",
        ),
        "labels": Section(
            "Labels", "Each row of a matrix adds up to 1.", metric_tables(results, "labels")
        ),
        "powerset": Section(
            "Joint classes", "Each combination as one class.", metric_tables(results, "powerset")
        ),
        "importance": Section("Features", "The columns on which the network leans most."),
    }
    points = [*results.notes, *_thin(data, results), *_beaten(results), *overtrained(histories)]
    doubts = Section(
        "What to distrust",
        "The checks for thin classes and overtraining found nothing. " * (not points)
        + "These numbers hold for rows that are drawn as this table's were."
        + " The AUC's interval covers the size of the test part alone." * bool(tested),
        points=points,
    )
    title, figures = (
        f"A classifier for {Path(config.table).name}",
        drawings(tested, histories, results),
    )
    content = Report(title, answer(results), evidence, doubts, figures, config.plots)
    write_report(content, results, folder, executor)


def _thin(data: TableData, results: Results) -> Iterator[str]:
    targets = data.test.targets.reshape(len(data.test), -1)
    fewest = np.minimum(targets.sum(axis=0), (1 - targets).sum(axis=0))
    if thin := [name for name, n in zip(data.columns.labels, fewest, strict=True) if n < FEW_ROWS]:
        yield f"{listed(thin)}: a class has under {FEW_ROWS} test rows, so its rates are loose."
    _, sizes = np.unique(targets, axis=0, return_counts=True)
    if len(results.powerset) and (count := np.sum(sizes < FEW_ROWS)):
        yield (
            f"{count} of the {len(sizes)} joint classes have under {FEW_ROWS} test rows, so their "
            "rates are loose."
        )


def _beaten(results: Results) -> Iterator[str]:
    metrics = results.metrics.set_index("classifier")
    score, bar = ("auc", "auc_high") if "auc" in metrics else ("subset_accuracy",) * 2
    if len(better := metrics.index[metrics[score] > metrics.loc[NETWORK, bar]]):
        yield f"The network loses to a baseline: {listed(better)}. Try `bsmkit tune`."


def _confusion(scored: Scored, threshold: float) -> TextTable:
    rows = [
        [name, *(f"{value:.0f}" if value.is_integer() else rounded(value, 4) for value in sums)]
        for name, sums in zip(("background", "signal"), scored.confusion(threshold), strict=True)
    ]
    title = f"Sums of weights in the test part, at a threshold of {threshold:g}"
    return TextTable("confusion", title, ["true / predicted", "background", "signal"], rows)
