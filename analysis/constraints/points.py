"""Reading a user's table of points."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa

from bsmkit.constraints.inputs import input_names, refuse_bad_values
from bsmkit.constraints.model import Columns, Model
from bsmkit.support.errors import InputError
from bsmkit.support.tables import Table

PathName = str | PathLike[str]


@dataclass(frozen=True)
class Points:
    columns: Columns
    others: dict[str, pa.Array] = field(default_factory=dict)
    """The table's other columns, as the file has them."""


def read_points(model: Model, table: Table) -> Iterator[Points]:
    """At least one block, which is empty if the table has no rows."""
    # As in ScannerS's configs, letter case does not count, unless two columns differ only by it.
    known = {name.lower(): name for name in (*model.inputs, *model.ranges)}
    written = {known.get(name.lower(), name): name for name in table.names}
    written |= {name: name for name in table.names if name in known.values()}
    if not written.keys() & known.values():
        raise InputError(
            f"{table.path}: its first line names no parameter of {model.name}, such as "
            f"{model.inputs[0]}. Begin with their names, in UTF-8, separated by commas, "
            "semicolons, tabs or spaces."
        )
    names = input_names(model, written, str(table.path))
    numbers = [written[name] for name in names]
    others, batch = [name for name in table.names if name not in numbers], None
    for batch in table.batches(numbers, others, double=True):
        columns = dict(zip(names, np.ascontiguousarray(batch.numbers.T), strict=True))
        refuse_bad_values(columns, table.refusal, batch.first)
        yield Points(columns, dict(zip(others, batch.stored, strict=True)))
    if batch is None:
        yield Points(dict.fromkeys(names, np.empty(0)))


def refuse_same_file(out: PathName | None, *others: PathName | None) -> None:
    for other in others:
        if out and other and Path(out).resolve() == Path(other).resolve():
            raise InputError(f"{out}: would replace {other}. Write to another file.")
