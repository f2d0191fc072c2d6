"""Writing tables, a batch of rows at a time."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from bsmkit.support import cells
from bsmkit.support.errors import InputError
from bsmkit.support.files import refuse_foreign, written_whole
from bsmkit.support.tables import INDEX, PARQUET, Table, changed_where

SEPARATORS = {".csv": ",", ".tsv": "\t"}


def refuse_other_table(path: Path, column: str) -> None:
    """A table is replaced only if it has this column, which the command's own output has."""

    def has_it() -> bool:
        with suppress(InputError):
            return column in Table(path).names
        return False

    refuse_foreign(path, has_it)


def _inert(texts: pa.Array) -> pa.Array:
    return changed_where(texts, pc.match_substring_regex(texts, cells.FORMULA), cells.inert)


def _holds_text(column: pa.ChunkedArray) -> bool:
    """A column that is passed on from a text file has the type of text, even if it is numbers."""
    if not pa.types.is_primitive(column.type):
        try:
            column.cast("double")
        except pa.ArrowException:
            return True
    return False


def check_extension(path: Path) -> str:
    """The extension, in lower case, of a table that is to be written."""
    if (suffix := path.suffix.lower()) not in (*SEPARATORS, PARQUET):
        raise InputError(f"{path}: end its name in .csv, .tsv or .parquet.")
    return suffix


@contextmanager
def table_writer(
    path: Path, if_empty: pa.Table, *, index: bool = False
) -> Iterator[Callable[[pa.Table], None]]:
    """Write in the format of the path's extension. The file appears whole or not at all.

    A first column called INDEX has no name in a text file, as ScannerS and pandas write it. With
    `index`, a TSV file always has one: the rows' numbers, if the tables bring no other.
    """
    suffix = check_extension(path)
    with written_whole(path) as partial, ExitStack() as stack:
        writer: Any = None
        rows = 0

        def write(table: pa.Table) -> None:
            nonlocal writer, rows
            if suffix != PARQUET and any(pa.types.is_nested(kind) for kind in table.schema.types):
                raise InputError(f"{path}: text cannot hold a column of lists. Write .parquet.")
            if index and suffix == ".tsv" and INDEX not in table.column_names:
                table = table.add_column(0, INDEX, pa.array(np.arange(rows, rows + len(table))))
            opened = _parquet_writer if suffix == PARQUET else _text_writer
            writer = writer or stack.enter_context(opened(partial, table.schema))
            writer(table)
            rows += len(table)

        yield write
        if not writer:
            write(if_empty)


@contextmanager
def _parquet_writer(path: Path, schema: pa.Schema) -> Iterator[Callable[[pa.Table], None]]:
    # Real numbers seldom repeat, and looking for repeats would take most of the time.
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(str(path), schema, use_dictionary=repeating) as writer:
        yield writer.write_table


@contextmanager
def _text_writer(path: Path, schema: pa.Schema) -> Iterator[Callable[[pa.Table], None]]:
    """ScannerS reads no quotes, so there are none unless a cell needs them."""
    separator, header = SEPARATORS[path.suffix.lower()], io.StringIO()
    names = ["" if (place, name) == (0, INDEX) else name for place, name in enumerate(schema.names)]
    csv.writer(header, delimiter=separator, lineterminator="\n").writerow(map(cells.inert, names))

    def write(table: pa.Table) -> None:
        marks = []
        for place, column in enumerate(table.columns):
            if _holds_text(column):
                text = _inert(column.cast("string"))
                table = table.set_column(place, table.column_names[place], text)
                marks.append(pc.match_substring_regex(text, f'["\r\n{separator}]'))
        quoting = "needed" if any(pc.any(found).as_py() for found in marks) else "none"
        options = pyarrow.csv.WriteOptions(
            include_header=False, delimiter=separator, quoting_style=quoting
        )
        pyarrow.csv.write_csv(table, file, options)

    with path.open("wb") as file:
        file.write(header.getvalue().encode())
        yield write
