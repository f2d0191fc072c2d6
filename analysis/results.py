"""The results that a run's folder holds."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from bsmkit.analysis.notebook import overview
from bsmkit.support.cells import as_typed
from bsmkit.support.errors import InputError, suggest
from bsmkit.support.files import file_name

if TYPE_CHECKING:
    from bsmkit.classifiers import Classifier

FORMAT_VERSION = 1
RECORD = "run.json"
# Columns of users' names, which stay text even if they read "1200" or "NA".
_NAMES = (
    *("sample", "cut", "classifier", "signal", "channel", "family", "curve", "problem", "feature"),
    *("a", "b", "process", "wimp", "impostor", "true", "predicted", "features"),
    *("label", "joint_class"),
)
TABLES = (
    *("cutflow", "limits", "bins", "mass_limits", "excluded_masses", "luminosity_needed"),
    "error_sources",
    *("metrics", "working_points", "importance"),
    *("auc", "accuracy", "mixtures", "levels", "mistaken", "confusion", "events_needed"),
    *("components", "bounds"),
    *("labels", "powerset", "powerset_confusion", "history", "forgetting"),
)
# The table that answers each kind of study.
_ANSWERS = ("limits", "auc", "metrics")


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """A run's results. Each table is the CSV file of its name, and is empty if there is none."""

    folder: Path
    record: dict[str, Any]
    """The content of `run.json`."""
    cutflow: pd.DataFrame = field(default_factory=pd.DataFrame)
    limits: pd.DataFrame = field(default_factory=pd.DataFrame)
    bins: pd.DataFrame = field(default_factory=pd.DataFrame)
    mass_limits: pd.DataFrame = field(default_factory=pd.DataFrame)
    excluded_masses: pd.DataFrame = field(default_factory=pd.DataFrame)
    luminosity_needed: pd.DataFrame = field(default_factory=pd.DataFrame)
    metrics: pd.DataFrame = field(default_factory=pd.DataFrame)
    working_points: pd.DataFrame = field(default_factory=pd.DataFrame)
    importance: pd.DataFrame = field(default_factory=pd.DataFrame)
    auc: pd.DataFrame = field(default_factory=pd.DataFrame)
    accuracy: pd.DataFrame = field(default_factory=pd.DataFrame)
    mixtures: pd.DataFrame = field(default_factory=pd.DataFrame)
    levels: pd.DataFrame = field(default_factory=pd.DataFrame)
    mistaken: pd.DataFrame = field(default_factory=pd.DataFrame)
    confusion: pd.DataFrame = field(default_factory=pd.DataFrame)
    events_needed: pd.DataFrame = field(default_factory=pd.DataFrame)
    components: pd.DataFrame = field(default_factory=pd.DataFrame)
    bounds: pd.DataFrame = field(default_factory=pd.DataFrame)
    labels: pd.DataFrame = field(default_factory=pd.DataFrame)
    powerset: pd.DataFrame = field(default_factory=pd.DataFrame)
    powerset_confusion: pd.DataFrame = field(default_factory=pd.DataFrame)
    history: pd.DataFrame = field(default_factory=pd.DataFrame)
    forgetting: pd.DataFrame = field(default_factory=pd.DataFrame)
    error_sources: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __repr__(self) -> str:
        return f"<Results in {self.folder}: {', '.join(self.record['tables'])}>"

    def _repr_html_(self) -> str:
        from bsmkit.analysis.report.answers import answer  # which imports this module

        names = sorted(self.record["tables"], key=lambda name: name not in _ANSWERS)
        tables = {name: getattr(self, name) for name in names if name in TABLES}
        return overview([f"Results in {self.folder}", *answer(self)], tables, self.notes)

    @property
    def notes(self) -> list[str]:
        """What to distrust in this run."""
        return self.record["notes"]

    def events(self, sample: str) -> pd.DataFrame:
        if sample not in (samples := self.record["config"].get("samples", {})):
            raise InputError(f'{self.folder}: has no sample "{sample}". {suggest(sample, samples)}')
        if not (path := self.folder / "events" / f"{file_name(sample)}.parquet").exists():
            raise InputError(f"{path}: is not there. Blind data have no table; else run again.")
        return pd.read_parquet(path)

    def model(self, classifier: str | None = None) -> Classifier:
        """A study's network by its name, or the model that `train` wrote."""
        from bsmkit.classifiers import load_classifier

        return load_classifier(
            self.folder / "models" / file_name(classifier) if classifier else self.folder
        )


def load(folder: str | PathLike[str]) -> Results:
    """Open the folder of a finished run."""
    path = Path(folder, RECORD)
    try:
        record = json.loads(path.read_bytes())
        newer, finished = record["format_version"] > FORMAT_VERSION, record.get("finished")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path}: is no record of a run ({error}). Give the folder that --out named."
        ) from None
    if newer:
        raise InputError(f"{path}: a newer bsmkit wrote this run. Upgrade bsmkit.")
    if not finished:
        raise InputError(f"{folder}: its last run did not finish. Run it again, which resumes it.")
    paths = {name: Path(folder, f"{name}.csv") for name in record["tables"] if name in TABLES}
    return Results(Path(folder).absolute(), record, **{k: read_table(v) for k, v in paths.items()})


def workspace_file(classifier: str, signal: str, *, background: bool = False) -> str:
    """Its path in a run's folder. A monojet study gives a WIMP and an impostor for the names."""
    ending = "__background" if background else ""
    return f"workspaces/{file_name(classifier)}__{file_name(signal)}{ending}.json"


def with_text(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    """The table with each cell of text changed, the header's too."""
    texts = {cell for name in table.select_dtypes(exclude="number") for cell in table[name]}
    changes = {
        text: change(text) for text in texts if isinstance(text, str) and change(text) != text
    }
    return table.replace(changes).rename(columns=change)


def read_table(path: Path) -> pd.DataFrame:
    text = dict.fromkeys(_NAMES, str)
    try:
        table = pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""])
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read ({error}). Run the study again.") from None
    return with_text(table, as_typed)
