"""Writing a report: its figures, its LaTeX tables, and one page that opens offline."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bsmkit.analysis.report.content import STORED, Report, read_report, stored
from bsmkit.analysis.report.drawing import Drawing
from bsmkit.analysis.report.figures import draw_all
from bsmkit.analysis.results import Results
from bsmkit.support.executor import Executor
from bsmkit.support.folder import RunFolder

PAGE = "report.html"


def write_report(report: Report, results: Results, folder: RunFolder, executor: Executor) -> None:
    """A run shows what it has stored, so that `plot` can give the same bytes."""
    folder.write(STORED, stored(report))
    show(read_report(folder.root), results.record, folder, executor)


def show(report: Report, record: Mapping[str, Any], folder: RunFolder, executor: Executor) -> None:
    draw_all(report.drawings, report.look, report.luminosity, folder, executor)
    for table in report.tables:
        folder.write(table.file, table.latex)

    def image(drawing: Drawing) -> str:
        return base64.b64encode((folder.root / drawing.files["png"]).read_bytes()).decode()

    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    page = templates.get_template("page.jinja").render(
        report=report,
        image=image,
        versions=record["versions"],
        config=json.dumps(record["config"], indent=1, ensure_ascii=False),
    )
    folder.write(PAGE, page)


def outputs(report: Report) -> list[str]:
    """The files that `show` writes."""
    figures = [name for drawing in report.drawings for name in drawing.files.values()]
    return [*figures, *(table.file for table in report.tables), PAGE]
