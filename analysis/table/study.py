"""The table study: train, calibrate, and judge on the test part beside baselines."""

from pathlib import Path

import numpy as np
import pandas as pd

from bsmkit.analysis.constraints.retraining import with_surrogate_inputs
from bsmkit.analysis.constraints.surrogates import COMPANIONS
from bsmkit.analysis.previous_run import load_previous_run
from bsmkit.analysis.record import Record, describe_run
from bsmkit.analysis.table.binary import judge_binary
from bsmkit.analysis.table.data import TableData, in_test_part, read_table
from bsmkit.analysis.table.kept_rows import KEPT_ROWS
from bsmkit.analysis.table.learning import Trained, trained
from bsmkit.analysis.table.multilabel import judge_multilabel
from bsmkit.analysis.table.report import report
from bsmkit.analysis.table.update import Earlier, load_earlier
from bsmkit.classifiers.diagnostics import permutation_importance
from bsmkit.classifiers.multilabel import Answers
from bsmkit.classifiers.schema import DESCRIPTION, WEIGHTS
from bsmkit.configs import TableConfig
from bsmkit.support.digest import content_digest
from bsmkit.support.executor import Executor
from bsmkit.support.folder import open_folder


def classify(
    config: TableConfig, out: Path, model_folder: str, executor: Executor, *, overwrite: bool
) -> None:
    earlier = load_earlier(Path(config.update), out) if config.update else None
    config = earlier.inherited(config) if earlier else config
    data = _read(config, earlier)
    inputs = {"table": [{"path": config.table, "content": content_digest(Path(config.table))}]}
    with open_folder(out) as folder:
        description, previous = describe_run(config, inputs), load_previous_run(folder)
        if previous and not overwrite:
            previous.check_same_study(description)
        record = Record(description, folder)
        record.add_notes(data.columns.notes)
        with record.stage("classifiers"):
            networks = trained(config, data, earlier, folder, executor)
            for file in (DESCRIPTION, WEIGHTS, KEPT_ROWS):
                folder.copy(f"{model_folder}{file}", networks.cached / file)
            for file in COMPANIONS if config.update else ():
                if (own := Path(str(config.update), file)).exists():
                    folder.write(f"{model_folder}{file}", own.read_text(encoding="utf-8"))

        with record.stage("metrics"):
            if config.is_multilabel:
                judge_multilabel(config, data, networks, record, executor)
            tested = {} if config.is_multilabel else judge_binary(config, data, networks, record)
            record.add_table("importance", _importance(config, data, networks))
            if earlier:
                record.add_table("forgetting", _forgetting(config, data, networks, earlier))
                if not earlier.kept:
                    record.add_notes([f"Without {KEPT_ROWS}, only new rows show what was lost."])

        with record.stage("report"):
            report(config, data, tested, networks.histories, record.results, folder, executor)
        record.finish()


def _read(config: TableConfig, earlier: Earlier | None) -> TableData:
    if config.update:
        with with_surrogate_inputs(Path(config.table), Path(config.update)) as path:
            return read_table(config.model_copy(update={"table": str(path)}), earlier)
    data = read_table(config)
    return data.contrasted(config.contrast_count(len(data.inputs)))


def _importance(config: TableConfig, data: TableData, networks: Trained) -> pd.DataFrame:
    values, some = data.sample
    gains = permutation_importance(networks.model, values, some[in_test_part(some.events, config)])
    ordered = pd.Series(gains, name="loss_increase").sort_values(ascending=False)
    return ordered.rename_axis("feature").reset_index()


def _forgetting(
    config: TableConfig, data: TableData, networks: Trained, earlier: Earlier
) -> pd.DataFrame:
    """On the test rows that the earlier model had kept, and on the new ones."""
    rows, is_new = [], data.test.rows < data.own_rows
    for part, test in (("earlier", data.test[~is_new]), ("new", data.test[is_new])):
        if not test.weights.sum() > 0:
            continue
        before, after = (
            Answers(
                scores.reshape(len(test), -1) >= config.threshold, test.targets, test.weights
            ).right
            for scores in (networks.scores(test, earlier.model), networks.scores(test))
        )
        shares = [np.average(right, weights=test.weights) for right in (before, after)]
        rows.append((part, len(test), *shares, np.sum(before & ~after), np.sum(after & ~before)))
    columns = ["part", "rows", "right_before", "right_after", "forgotten", "learned"]
    return pd.DataFrame(rows, columns=columns)
