"""`report.json`: all that a run's figures, tables and page are made from."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from bsmkit.analysis.report.drawing import Drawing
from bsmkit.analysis.report.tables import TextTable
from bsmkit.configs.look import Look
from bsmkit.support.errors import InputError

STORED = "report.json"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Section:
    heading: str
    text: str
    tables: Sequence[TextTable] = ()
    points: Sequence[str] = ()


@dataclass(frozen=True)
class Report:
    """The answer, the sections of evidence, and what to distrust."""

    title: str
    answer: Sequence[str]
    evidence: Mapping[str, Section]
    doubts: Section
    drawings: Sequence[Drawing]
    """Each names its section: a key of the evidence, or "doubts"."""
    look: Look
    luminosity: float | None = None
    """In 1/fb, if the figures count events."""
    format_version: int = FORMAT_VERSION

    @property
    def sections(self) -> dict[str, Section]:
        """Those that have something to show, in order."""
        drawn = {drawing.section for drawing in self.drawings}
        shown = {key: own for key, own in self.evidence.items() if own.tables or key in drawn}
        return shown | {"doubts": self.doubts}

    @property
    def tables(self) -> list[TextTable]:
        return [table for section in self.sections.values() for table in section.tables]


_REPORT = TypeAdapter(Report)


def as_simulation(look: Look, is_simulation: bool) -> Look:
    """The look, with the label of figures that hold no data, unless it has its own."""
    is_unlabelled = is_simulation and look.label is None
    return look.model_copy(update={"label": "Simulation"}) if is_unlabelled else look


def stored(report: Report) -> str:
    """JSON has neither infinity nor NaN, so they become text."""
    content = json.loads(json.dumps(_REPORT.dump_python(report)), parse_constant=str)
    return json.dumps(content, ensure_ascii=False, separators=(",", ":"))


def read_report(run: Path) -> Report:
    path = run / STORED
    if not path.exists():
        raise InputError(f"{run}: has no {STORED}, so no figures. Run the whole study first.")
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path}: a newer bsmkit wrote this run. Upgrade bsmkit.")
        return _REPORT.validate_python(content)
    except (ValueError, KeyError, TypeError, IndexError) as error:
        cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else repr(error)
        raise InputError(f"{path}: cannot be read ({cause}). Run the study again.") from None
