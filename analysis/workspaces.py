"""Computing on many workspaces side by side, and only on those that are not cached."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from bsmkit.stats import Limit, load_model, upper_limit
from bsmkit.stats.builder import Json
from bsmkit.support.digest import code_digest, digest
from bsmkit.support.errors import BsmkitError
from bsmkit.support.executor import Executor
from bsmkit.support.files import write_text
from bsmkit.support.folder import RunFolder
from bsmkit.support.progress import track


def solved(
    compute: Callable[[Json, Json], Json],
    workspaces: list[Json | None],
    options: Json,
    folder: RunFolder,
    executor: Executor,
    what: str,
) -> list[Json]:
    """A row for each workspace. One that fails has only its `problem`."""
    code = code_digest("stats", "analysis", libraries=("pyhf", "numpy", "scipy"))
    paths = [
        folder.cached("limits", digest(code, compute.__name__, spec, options))
        for spec in workspaces
    ]
    missing = {p: spec for p, spec in zip(paths, workspaces, strict=True) if not p.exists()}
    results = executor.as_done(partial(_attempt, compute, options), missing)
    for path, result in track(results, what, len(missing)):
        write_text(path, json.dumps(result))
    return [json.loads(path.read_bytes()) for path in paths]


def _attempt(compute: Callable[[Json, Json], Json], options: Json, workspace: Json | None) -> Json:
    if workspace is None:
        return {"problem": "no signal event is selected"}
    try:
        return compute(workspace, options)
    except BsmkitError as error:
        return {"problem": str(error)}


def limit_of(workspace: Json, **options: Any) -> Limit:
    return upper_limit(*load_model(workspace, validate=False), **options)


def limit_row(workspace: Json, options: Json) -> Json:
    limit = limit_of(workspace, **options)
    row = limit.expected._asdict() | {"observed": limit.observed, "method": limit.method}
    row["expected"] = row.pop("median")
    row["expected_error"] = limit.expected_error.median if limit.expected_error else None
    # Zero is the physical boundary of a scale factor, so the config imposed nothing there.
    problems = [str(bound) for bound in limit.active_bounds if bound.value != 0]
    if limit.toys and limit.toys.failed:
        problems.append(f"{limit.toys.failed} of {limit.toys.thrown} toys did not converge")
    if problems:
        row["problem"] = "; ".join(problems)
    return row
