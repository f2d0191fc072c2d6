"""`run.json`: what was run, on what, with which versions, and how long each stage took."""

import json
import platform
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import pandas as pd

from bsmkit.analysis.results import FORMAT_VERSION, RECORD, Results, with_text
from bsmkit.configs import EventsConfig, TableConfig
from bsmkit.support.cells import inert
from bsmkit.support.digest import FOLDERS, code_digest
from bsmkit.support.folder import RunFolder
from bsmkit.support.urls import without_secrets

PACKAGES = (
    *("bsmkit", "uproot", "awkward", "vector", "coffea", "keras", "jax", "scikit-learn"),
    *("hist", "pyhf", "mplhep", "numpy", "scipy"),
)


def describe_run(
    config: EventsConfig | TableConfig, files: dict[str, list[dict]]
) -> dict[str, Any]:
    """Return the entries of `run.json` that are known before the run, with secrets masked."""
    return {
        "config": json.loads(without_secrets(config.model_dump_json())),
        "versions": {"python": platform.python_version()} | {p: version(p) for p in PACKAGES},
        "code": code_digest(*FOLDERS, libraries=PACKAGES),
        "inputs": {
            sample: [file | {"path": without_secrets(file["path"])} for file in sample_files]
            for sample, sample_files in files.items()
        },
        "seeds": {"classifiers": config.seed, "toys": 0},
    }


class Record:
    """Until a run has finished, its folder may hold outputs of the run before, and says so."""

    def __init__(self, description: dict[str, Any], folder: RunFolder) -> None:
        self._folder = folder
        self._tables: dict[str, pd.DataFrame] = {}
        self._content: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "finished": False,
            **description,
            "seconds": {},
            "tables": [],
            "notes": [],
        }
        self._write()

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._content["seconds"][name] = round(time.perf_counter() - start, 3)

    def add_table(self, name: str, table: pd.DataFrame) -> None:
        text = with_text(table, inert).to_csv(index=False, lineterminator="\n")
        self._folder.write(f"{name}.csv", text)
        self._tables[name] = table
        self._content["tables"].append(name)

    def add_notes(self, notes: Iterable[str]) -> None:
        self._content["notes"] += notes

    @property
    def results(self) -> Results:
        """Those that stand so far."""
        return Results(self._folder.root, self._content, **self._tables)

    def finish(self) -> None:
        self._content["finished"] = True
        self._write()

    def _write(self) -> None:
        self._folder.write(RECORD, json.dumps(self._content, indent=1, ensure_ascii=False))
