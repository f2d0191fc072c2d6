"""Updating a surrogate from a table that has only ScannerS's columns."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bsmkit.analysis.constraints.output import write_points
from bsmkit.analysis.constraints.points import Points, read_points
from bsmkit.analysis.constraints.surrogates import load_surrogate
from bsmkit.constraints.catalogue import model_of
from bsmkit.constraints.exact import labelled
from bsmkit.constraints.higgs_inputs import FITS
from bsmkit.constraints.surrogate import HIGGS
from bsmkit.support.tables import Table


@contextmanager
def with_surrogate_inputs(path: Path, folder: Path) -> Iterator[Path]:
    """The table, or a copy of its points within the surrogate's ranges, with their inputs."""
    table = Table(path)
    model = model_of(table.names) if (folder / FITS).exists() else None
    surrogate = load_surrogate(model, folder) if model else None
    if not (model and surrogate) or set(surrogate.features) <= set(table.names):
        yield path
        return

    def extended(points: Points) -> Points:
        columns = labelled(model, points.columns, surrogate.labels)
        inputs, rows = columns | surrogate.derived(columns), ~np.isnan(columns[HIGGS])
        others = {name: cells.filter(rows) for name, cells in points.others.items()}
        return Points({name: inputs[name][rows] for name in surrogate.features}, others)

    with TemporaryDirectory() as scratch:
        copy = Path(scratch, f"{path.name}.parquet")
        write_points(map(extended, read_points(model, table)), copy)
        yield copy
