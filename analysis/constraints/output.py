"""Writing labelled points, and counting them on the way."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from bsmkit.analysis.constraints.points import Points
from bsmkit.analysis.notebook import listing
from bsmkit.constraints.exact import (
    CHARGED_MASS_COLUMN,
    LABEL,
    UNPHYSICAL,
    is_physical,
    label_columns,
)
from bsmkit.constraints.inputs import TYPE_NAMES
from bsmkit.constraints.model import Columns
from bsmkit.support.table_writing import table_writer
from bsmkit.support.tables import INDEX


@dataclass(frozen=True)
class Labelled:
    """What a file of labelled points holds. Constraints go by ScannerS's names, such as BFB."""

    path: Path
    rows: int
    unphysical: int
    passed: dict[str, int]
    empty: dict[str, int]
    """For each constraint, the rows without a label."""
    applied: tuple[str, ...] = ()
    """The constraints that no row fails, because they chose the rows."""
    unfilled: tuple[str, ...] = ()
    """The joint classes of which a balanced scan found no point."""
    notes: tuple[str, ...] = ()

    def _repr_html_(self) -> str:
        passing = {name: f"{count:,} pass" for name, count in self.passed.items()}
        return listing({str(self.path): f"{self.rows:,} points"} | passing, self.notes)

    def with_notes(self, *notes: str) -> Labelled:
        return replace(self, notes=(*self.notes, *notes))


def write_points(blocks: Iterable[Points], path: Path, about: Sequence[str] = ()) -> Labelled:
    """Write one block or more. Parquet also keeps `about`, as the metadata `bsmkit`."""
    passed, empty = Counter[str](), Counter[str]()
    rows, unphysical, replaced = 0, 0, []
    with table_writer(path, pa.table({}), index=True) as write:
        for block in blocks:
            columns, others = block.columns, block.others
            replaced = [name for name in label_columns(others) if name in columns]
            first = {INDEX: others[INDEX]} if INDEX in others else {}
            last = {name: cells for name, cells in others.items() if name not in columns}
            table = pa.table(first | as_arrow(columns) | last, metadata={"bsmkit": " ".join(about)})
            write(table)
            rows += len(table)
            unphysical += int((~is_physical(columns)).sum()) if UNPHYSICAL in columns else 0
            for name in label_columns(columns):
                passed[name.removeprefix(LABEL)] += int((columns[name] == 1).sum())
                empty[name.removeprefix(LABEL)] += table[name].null_count
    notes = [f"The input's {', '.join(replaced)} gave way to new labels."] if replaced else []
    return Labelled(path, rows, unphysical, dict(passed), dict(empty), notes=(*about, *notes))


def as_arrow(columns: Columns) -> dict[str, pa.Array]:
    """Labels become whole numbers, and NaN an empty cell."""
    return {name: _cells(name, np.ascontiguousarray(values)) for name, values in columns.items()}


def _cells(name: str, values: np.ndarray) -> pa.Array:
    if values.dtype == object:
        return pa.array(values, pa.string())
    cells = pa.array(values, from_pandas=True)
    is_whole = name.startswith(LABEL) or name in (CHARGED_MASS_COLUMN, *TYPE_NAMES)
    return cells.cast("int8") if is_whole else cells
