"""Tables of results, which the terminal, the report and LaTeX all show."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import floor, isfinite, isnan, log10

import pandas as pd

from bsmkit.analysis.report.latex import latex_text
from bsmkit.support.files import file_name

_NEGATIVE = re.compile(r"-\d+(\.\d+)?")


@dataclass(frozen=True)
class Measured:
    """A value with the distances to its band's edges, all rounded alike.

    With `up` alone, that is a symmetric error.
    """

    value: str
    up: str = ""
    down: str = ""

    def __str__(self) -> str:
        if self.up and not self.down:
            return f"{self.value} ± {self.up}"
        return f"{self.value} +{self.up} -{self.down}" if self.up else self.value


Cell = str | Measured


@dataclass(frozen=True)
class TextTable:
    name: str
    title: str
    header: list[str]
    rows: Sequence[Sequence[Cell]]

    @property
    def file(self) -> str:
        return f"tables/{file_name(self.name)}.tex"

    @property
    def latex(self) -> str:
        """A `tabular`, which needs no package."""
        header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in [self.header, *self.rows])
        columns = "l" + "c" * (len(self.header) - 1)
        lines = [
            f"% {latex_text(self.title)}",
            r"{\renewcommand{\arraystretch}{1.3}%",  # or the rows' bands would touch
            rf"\begin{{tabular}}{{{columns}}}",
            r"\hline",
            header,
        ]
        return "\n".join([*lines, r"\hline", *rows, r"\hline", r"\end{tabular}}", ""])


def _latex(cell: Cell) -> str:
    if isinstance(cell, Measured) and cell.up and not cell.down:
        return rf"${cell.value} \pm {cell.up}$"
    if isinstance(cell, Measured) and cell.up:
        return f"${cell.value}^{{+{cell.up}}}_{{-{cell.down}}}$".replace("∞", r"\infty")
    return f"${cell}$" if _NEGATIVE.fullmatch(str(cell)) else latex_text(str(cell))


def rounded(value: float, digits: int = 3, like: float | None = None) -> str:
    """So many significant digits, or as many decimals as `like` would get."""
    if not isfinite(value):
        return "∞" if value > 0 else "–"
    decimals = digits - 1 - floor(log10(abs(like or value or 1)))
    return f"{round(value, decimals):.{max(decimals, 0)}f}"


def measured(value: float, low: float, high: float) -> Measured:
    if not isfinite(value):
        return Measured(rounded(value))
    smallest = min(error for error in (value - low, high - value, value) if error > 0)
    # Two digits of the band, but no more than three of the value.
    like = max(smallest, value / 10)
    return Measured(*(rounded(part, 2, like) for part in (value, high - value, value - low)))


def format_with_error(value: float, error: float) -> Measured:
    if not error > 0:
        return Measured(rounded(value))
    return replace(measured(value, value - error, value + error), down="")


def cutflow_table(cutflow: pd.DataFrame) -> TextTable:
    cuts = list(cutflow["cut"].unique())
    rows = [
        [str(sample), *(rounded(value, 4) for value in own["yield"]), str(own["events"].iloc[-1])]
        for sample, own in cutflow.groupby("sample", sort=False)
    ]
    title = "Expected events after each cut, and the rows that are left"
    return TextTable("cutflow", title, ["sample", *cuts, "rows"], rows)


def frame_table(name: str, title: str, frame: pd.DataFrame) -> TextTable:
    def shown(cell: str | float) -> str:
        if isinstance(cell, str):
            return cell
        return "–" if isnan(cell) else f"{cell:.0f}" if 1e4 <= cell < 1e9 else f"{cell:.4g}"

    cells = frame.map(shown)
    return TextTable(name, title, list(frame.columns), cells.to_numpy().tolist())
