"""The workspaces behind a finished run's limits."""

import json
from pathlib import Path

import pandas as pd

from bsmkit.analysis.results import Results, workspace_file
from bsmkit.stats.builder import Json
from bsmkit.support.errors import InputError

Workspaces = dict[str, dict[str, Json]]
"""By classifier and then by signal; in a monojet study, by what is known and then by impostor."""


def stored_workspaces(results: Results) -> Workspaces:
    found: Workspaces = {}
    for row in (*_set(results.limits), *_set(results.mass_limits)):
        path = results.folder / workspace_file(row["classifier"], row["signal"])
        found.setdefault(row["classifier"], {})[row["signal"]] = _read(path)
    for row in _set(results.bounds):
        wimp, impostor, background = row["wimp"], row["impostor"], row["background"]
        path = results.folder / workspace_file(wimp, impostor, background=background)
        found.setdefault(wimp + "__background" * background, {})[impostor] = _read(path)
    return found


def _set(limits: pd.DataFrame) -> list[dict]:
    """The rows that have a limit."""
    return [row for row in limits.to_dict("records") if pd.notna(row["expected"])]


def _read(path: Path) -> Json:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read ({error}). Run the study again.") from None
