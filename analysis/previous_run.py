"""Protecting the results that an output directory already holds from the next run."""

import json
from dataclasses import dataclass
from typing import Any

from bsmkit.analysis.results import RECORD, read_table
from bsmkit.support.errors import InputError
from bsmkit.support.folder import RunFolder
from bsmkit.support.progress import console

type Cell = tuple[str, str]
"""A classifier and a signal."""

_OVERWRITE_HINT = "Choose another output directory, or replace them with --overwrite."
_STUDY_NAMES = {"search": "a search", "monojet": "a monojet study", "table": "a table study"}
_WHOLE_STUDY_TABLES = ("luminosity_needed.csv", "auc.csv", "metrics.csv")
_DERIVED_OWNERS = ("published", "plot")
_DATA_DEPENDENT_CACHES = ("events", "scores", "limits")


@dataclass(frozen=True)
class PreviousRun:
    folder: RunFolder
    record: dict[str, Any]
    """The content of its `run.json`."""
    outputs: list[str]

    @property
    def is_whole(self) -> bool:
        return any(name in self.outputs for name in _WHOLE_STUDY_TABLES)

    def read_cells(self) -> set[Cell]:
        """Return the cells of the matrix that have a stored limit."""
        if "limits.csv" not in self.outputs:
            return set()
        limits = read_table(self.folder.root / "limits.csv")
        return set(zip(limits["classifier"], limits["signal"], strict=True))

    def check_same_study(self, record: dict[str, Any]) -> None:
        """Refuse a run of another kind of study, or one that shares no input."""
        before, after = (each["config"].get("study", "search") for each in (self.record, record))
        if before != after:
            problem = f"{_STUDY_NAMES[before]}, and this is {_STUDY_NAMES[after]}"
        elif not _list_input_keys(self.record) & _list_input_keys(record):
            problem = "a study that shares no sample or input file with this one"
        else:
            return
        raise InputError(f"{self.folder.root}: holds the results of {problem}. {_OVERWRITE_HINT}")

    def check_same_settings(self, record: dict[str, Any], *, runs_python: bool) -> None:
        """Refuse a partial run beside results that other settings, files or code produced."""
        before, after = self.record["config"], record["config"]
        changed = [key for key in after if key != "chunk_size" and before.get(key) != after[key]]
        if self.record.get("code") != record["code"]:
            changed = ["bsmkit or its libraries"]
        elif not changed and self.record["inputs"] != record["inputs"]:
            changed = ["the input files"]
        elif not changed and runs_python:
            changed = ["possibly a Python function"]
        if changed:
            raise InputError(
                f"{self.folder.root}: holds results that this partial run would leave stale "
                f"(changed: {', '.join(changed)}). Run the whole study. {_OVERWRITE_HINT}"
            )

    def remove_unblinded_results(self) -> None:
        """Remove what the data entered: outputs, caches, and exports inside the directory."""
        root = self.folder.root
        folders = [RunFolder(root)] + [
            RunFolder(stamps.parents[2], owner)
            for owner in _DERIVED_OWNERS
            for stamps in root.glob(f"**/.cache/bsmkit/{owner}")
        ]
        for stage in _DATA_DEPENDENT_CACHES:
            self.folder.prune(stage, keep=lambda path: False)
        for folder in reversed(folders):  # run.json goes last, so that a kill repeats this
            folder.remove_stale(keep=[RECORD])
            for name in set(folder.list_outputs()) - {RECORD}:
                console.print(
                    f"Note: {folder.root / name} was edited, and may show unblinded data."
                )


def load_previous_run(folder: RunFolder) -> PreviousRun | None:
    """Return the run in `folder`, finished or not, or None if it has no outputs."""
    outputs = folder.list_outputs()
    if RECORD not in outputs or len(outputs) == 1:
        return None
    try:
        record = json.loads((folder.root / RECORD).read_bytes())
    except ValueError as error:
        raise InputError(
            f"{folder.root / RECORD}: is damaged ({error}). Remove it, and run again."
        ) from None
    return PreviousRun(folder, record, outputs)


def _list_input_keys(record: dict[str, Any]) -> set[str]:
    """An input counts as the same if it keeps its sample's name, its path or its content."""
    files = (file for files in record["inputs"].values() for file in files)
    keys = {file[key] for file in files for key in ("path", "uuid", "content") if key in file}
    return keys | record["config"].get("samples", {}).keys()
