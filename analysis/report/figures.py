"""Drawing a run's figures side by side, and only those whose content or look changed."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from threading import Lock

from pydantic import TypeAdapter

from bsmkit.analysis.report.drawing import Drawing
from bsmkit.configs.look import Look
from bsmkit.plots.figure import composed, rendered
from bsmkit.plots.style import styled
from bsmkit.support.digest import code_digest, digest
from bsmkit.support.executor import Executor
from bsmkit.support.folder import RunFolder
from bsmkit.support.progress import track

_DRAWING = TypeAdapter(Drawing)
_ONE_AT_A_TIME = Lock()  # a worker's threads share matplotlib's style


def draw_all(
    drawings: Sequence[Drawing],
    look: Look,
    luminosity: float | None,
    folder: RunFolder,
    executor: Executor,
) -> None:
    code = code_digest("plots", "analysis/report", libraries=("matplotlib", "mplhep"))
    stale = []
    for drawing in drawings:
        key = digest(code, look.model_dump(), luminosity, _DRAWING.dump_python(drawing))
        if False in [folder.is_current(name, key) for name in drawing.files.values()]:
            stale.append((drawing, key))
    drawn = executor.map(_draw, [(drawing, look, luminosity) for drawing, _ in stale])
    for files, (drawing, key) in zip(
        track(drawn, "Drawing figures", len(stale)), stale, strict=True
    ):
        for kind, name in drawing.files.items():
            folder.produce(name, key, partial(Path.write_bytes, data=files[kind]))


def _draw(task: tuple[Drawing, Look, float | None]) -> dict[str, bytes]:
    """Returns the files, since a worker may share no folder with the run."""
    drawing, look, luminosity = task
    with _ONE_AT_A_TIME, styled(look.style, look.names):
        return rendered(composed(drawing.panels, drawing.size, look, luminosity))
