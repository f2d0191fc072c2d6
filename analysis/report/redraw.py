"""Drawing a finished run again, from what it stored."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pydantic import ValidationError

from bsmkit.analysis.report.content import read_report
from bsmkit.analysis.report.page import outputs, show
from bsmkit.analysis.results import load
from bsmkit.configs.look import Look, Style
from bsmkit.plots.figure import add_header, columns_for, composed
from bsmkit.plots.style import styled
from bsmkit.support.errors import InputError, suggest
from bsmkit.support.executor import executor_for
from bsmkit.support.folder import RunFolder, open_folder


def plot(
    run: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    style: Style | None = None,
    label: str | None = None,
    energy: str | None = None,
    names: Mapping[str, str] | None = None,
    workers: int | None = None,
) -> list[Path]:
    """Draw a run's figures, tables and report again, and return their files, the report last.

    They replace the run's own, unless `out` names another folder. What is not given stays as under
    `plots` in the run's config.
    """
    record, report = load(run).record, read_report(Path(run))
    look = _changed(report.look, style=style, label=label, energy=energy, names=names)
    root, executor = Path(run if out is None else out), executor_for(workers)
    # Under an owner of its own, this takes the folder without removing what a study wrote.
    with open_folder(root, "plot") as folder:
        if root.samefile(run):
            folder = RunFolder(root)
            for name in outputs(report):
                # The run wrote it, even if the cache that says so is gone.
                if (root / name).is_file() and not folder.is_edited(name):
                    folder.adopt(name)
        show(replace(report, look=look), record, folder, executor)
    return [root / name for name in outputs(report)]


def draw(
    run: str | PathLike[str],
    name: str,
    ax: Axes | Sequence[Axes] | np.ndarray | None = None,
    *,
    style: Style | None = None,
    label: str | None = None,
    energy: str | None = None,
    names: Mapping[str, str] | None = None,
) -> Figure:
    """One of a run's figures, such as "limits": a new one, or on your `ax`, one for each panel."""
    report = read_report(Path(run))
    look = _changed(report.look, style=style, label=label, energy=energy, names=names)
    if name not in (known := {drawing.name: drawing for drawing in report.drawings}):
        raise InputError(f'{run}: has no figure "{name}". {suggest(name, known)}')
    panels = known[name].panels
    with styled(look.style, look.names):
        if ax is None:
            return composed(panels, known[name].size, look, report.luminosity)
        if len(axes := list(np.ravel(np.array(ax)))) < len(panels):
            raise InputError(f"{name}: has {len(panels)} panels. Give an ax for each, or none.")
        for (function, data), own in zip(panels, axes, strict=False):
            function(data, own)
        add_header(axes[: columns_for(len(panels))], look, report.luminosity)
    return axes[0].get_figure(root=True)


def _changed(look: Look, names: Mapping[str, str] | None, **changes: Any) -> Look:
    given = {key: value for key, value in changes.items() if value is not None}
    given["names"] = {**look.names, **(names or {})}
    try:
        return Look.model_validate(look.model_dump() | given)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{first['loc'][0]}: {first['msg'].removeprefix('Value error, ')}"
        ) from None
