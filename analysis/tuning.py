"""`tune`: a search for the best recipe, which ends in a block of config."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from io import StringIO
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from ruamel.yaml import YAML

from bsmkit.analysis.notebook import overview
from bsmkit.analysis.run import study_config
from bsmkit.analysis.search.tuning import SearchJudge
from bsmkit.analysis.table.tuning import TableJudge
from bsmkit.classifiers.tuning import Trial, further_trials
from bsmkit.configs import ConfigLike, MonojetConfig, TableConfig
from bsmkit.support.errors import FitError, InputError
from bsmkit.support.executor import Workers, executor_for
from bsmkit.support.files import write_text
from bsmkit.support.folder import open_folder
from bsmkit.support.progress import track


@dataclass(frozen=True, eq=False)
class Tuning:
    config: dict[str, Any]
    """The best settings, with the seed and `test` share that keep the test events untouched."""
    trials: pd.DataFrame

    @property
    def yaml(self) -> str:
        text = StringIO()
        YAML(pure=True).dump(self.config, text)  # this kind keeps the order, which inputs follow
        return text.getvalue()

    def _repr_html_(self) -> str:
        best = f"The best settings: {json.dumps(self.config['classifier'])}"
        return overview([best], {"trials": self.trials}, [])


def tune(
    config: ConfigLike,
    out: str | PathLike[str] = "results",
    *,
    trials: int = 30,
    objective: Literal["auc", "limit", "score"] | None = None,
    signals: Sequence[str] | None = None,
    workers: Workers = None,
) -> Tuning:
    """Search for the best architecture, and for a table the best inputs, in `out`/tuning.

    `trials` counts those of earlier calls too, so a larger number resumes the search.
    """
    if trials < 1:
        raise InputError(f"trials: {trials} is too few. Ask for 1 or more.")
    settings, executor = study_config(config), executor_for(workers)
    if isinstance(settings, MonojetConfig):
        raise InputError("Only a search or a table can be tuned. This config is for neither.")
    if isinstance(settings, TableConfig):
        if signals or settings.update:
            raise InputError("A table is tuned whole and afresh. Give no signals and no update.")
        objectives = ["score" if settings.is_multilabel else "auc"]
    else:
        objectives = ["auc", "limit"]
    if (goal := objective or objectives[0]) not in objectives:
        raise InputError(f'objective: "{goal}" does not fit here. Take {" or ".join(objectives)}.')
    with open_folder(Path(out, "tuning")) as folder:
        judge = (
            TableJudge(settings)
            if isinstance(settings, TableConfig)
            else SearchJudge(settings, signals, goal, folder, executor)
        )
        journal = folder.cached("trials", judge.key)
        done = [Trial(**t) for t in json.loads(journal.read_bytes())] if journal.exists() else []
        wanted = max(trials - len(done), 0)
        further = further_trials(judge, judge.space, list(done), settings.seed)
        for trial in track(islice(further, wanted), "Trying recipes", wanted):
            done.append(trial)
            write_text(journal, json.dumps(list(map(asdict, done))))

        if not (finished := [trial for trial in done if trial.value is not None]):
            raise FitError("No trial gave a result. Ask for more trials, or give more events.")
        best = min(finished, key=lambda trial: trial.value or 0.0)
        rows = [trial.settings | {goal: trial.value and abs(trial.value)} for trial in done]
        found = Tuning(judge.block(best.settings), pd.DataFrame(rows))
        folder.write("trials.csv", found.trials.to_csv(index_label="trial", lineterminator="\n"))
        folder.write("best.yaml", found.yaml)
    return found
