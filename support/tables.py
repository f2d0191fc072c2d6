"""Reading tables with DuckDB, a batch of rows at a time."""

import glob
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from bsmkit.support import cells, table_layout, table_text
from bsmkit.support.errors import InputError, suggest
from bsmkit.support.table_names import match_names

BATCH_ROWS = 2**15
PARQUET = ".parquet"
INDEX = "unnamed_0"
"""What a first column without a name is called, such as that of a ScannerS file."""

_HEAD_ROWS = 1000
_TITLE_LINES = 50
_REJECTS = 10_000
_STORE_REJECTS = f"store_rejects = true, rejects_limit = {_REJECTS}"
_RAGGED_LINE = "ragged line "
_NOT_UTF8 = "is not in UTF-8. Save the table as CSV in UTF-8"
# Left to itself, DuckDB would take rows for a title or a comment and drop them, and would not
# know a quote that first comes late in a file.
_TEXT = (
    "header = false, comment = '', all_varchar = true, buffer_size = 4194304, "
    "quote = '\"', escape = '\"'"
)
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "temp_directory": "",
    "threads": 1,
}


@dataclass(frozen=True)
class Batch:
    first: int
    """How many rows came before."""
    numbers: np.ndarray
    """A row for each row, with NaN for an empty cell."""
    stored: list[pa.Array]
    """Columns as the file has them."""


class Table:
    """A CSV, TSV or Parquet file. Without a header, its columns are column0, column1 and so on."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise InputError(f"{path}: there is no such file. Check the path.")
        quoted = "'" + glob.escape(str(path.absolute())).replace("'", "''") + "'"
        self._is_text = path.suffix.lower() != PARQUET
        self._file = f"{quoted}, hive_partitioning = false"
        self._source = f"read_parquet({self._file})"
        self._head: list[table_text.Row] = []
        self.has_header = True
        self.notes: list[str] = []
        with self._connection() as connection:
            written = self._open_text(connection) if self._is_text else pq.read_schema(path).names
            self._columns = connection.sql(f"from {self._source}").columns
        if not self.has_header:
            written = [f"column{number}" for number in range(len(written))]
        self.names: list[str] = []
        for number, name in enumerate(name.strip() for name in written):
            unique = name if name and name not in self.names else f"{name or 'unnamed'}_{number}"
            self.names.append(unique)
            if name and unique != name:
                self.notes.append(f'{path.name} has "{name}" twice. The later one is "{unique}".')

    def _open_text(self, connection: duckdb.DuckDBPyConnection) -> list[str]:
        """The first row as written, since DuckDB renames a name that recurs in any letter case."""
        lines = table_layout.read_head_lines(self.path)
        if layout := table_layout.detect_space_layout(lines):
            return self._open_space_separated(connection, layout)
        return self._open_commented(connection, lines) or self._open_delimited(connection)

    def _open_space_separated(
        self, connection: duckdb.DuckDBPyConnection, layout: table_layout.SpaceLayout
    ) -> list[str]:
        self._source = _build_space_separated_query(self._file, layout)
        self._head = _fetch_head(connection, self._source)
        self.has_header = layout.names is not None
        if layout.names and layout.has_title:
            self._note_title(layout.names)
        return list(map(cells.as_typed, layout.names or [""] * layout.column_count))

    def _open_commented(
        self, connection: duckdb.DuckDBPyConnection, lines: list[str]
    ) -> list[str] | None:
        """Return the names of a header that is written as a comment, or None if there is none."""
        comment_count = table_layout.count_comment_lines(lines)
        if comment_count == len(lines) or not "".join(lines[:comment_count]).strip():
            return None
        source, head = self._from_line(connection, comment_count)
        if not head:
            return None
        if names := table_layout.parse_commented_header(lines[:comment_count], head[0]):
            self._source, self._head = source, head
        return names

    def _note_title(self, header: table_text.Row) -> None:
        self.notes.append(
            f"{self.path.name} is read from the header {', '.join(header)[:60]}. "
            "What stands above it is passed over."
        )

    def _open_delimited(self, connection: duckdb.DuckDBPyConnection) -> list[str]:
        source, head = self._from_line(connection, 0)
        if not head:
            self._refuse_broken_lines(connection, 0)
            raise InputError(f"{self.path}: is empty. Give a table with rows.")
        if "\0" in "".join(head[0]):
            raise InputError(f"{self.path}: {_NOT_UTF8}.")
        first = 0
        if table_text.is_title(head[0]) or len(head) == 1:  # no row fits the first
            sniffed = f"select SkipRows from sniff_csv({self._file}, {_TEXT})"
            ((lines,),) = connection.sql(sniffed).fetchall()
            below, rest = self._from_line(connection, min(lines, _TITLE_LINES))
            place = table_text.header_below_title(rest[:_TITLE_LINES])
            if place is not None and (lines or place):
                source, head, first = below, rest, place
                self._note_title(head[first])
        self.has_header = table_text.is_header(head[first])
        self._source = f"(from {source} offset {first + self.has_header})"
        self._head = head[first + self.has_header :]
        return list(map(cells.as_typed, head[first]))

    def _from_line(
        self, connection: duckdb.DuckDBPyConnection, line: int
    ) -> tuple[str, list[table_text.Row]]:
        source = f"read_csv({self._file}, {_TEXT}, skip = {line}, {_STORE_REJECTS})"
        return source, _fetch_head(connection, source)

    def respell_columns(self, expected: Iterable[str]) -> None:
        """Rename each column that differs from an `expected` name only in letter case."""
        renamed = {actual: name for name, actual in match_names(expected, self.names).items()}
        self.names = [renamed.get(name, name) for name in self.names]

    def find(self, column: str, what: str) -> str:
        """A column's name, given that, in any letter case, or its position, counted from 0."""
        if matches := match_names([column], self.names):
            return matches[column]
        if re.fullmatch(r"-?\d{1,9}", column) and -len(self.names) <= int(column) < len(self.names):
            return self.names[int(column)]
        raise self.lacks(column, what)

    def lacks(self, column: str, what: str) -> InputError:
        return InputError(f'{self.path}: has no column "{column}" for {what}. {self.hint(column)}')

    def hint(self, column: str) -> str:
        if len(self.names) == 1:
            return (
                f'Its only column is "{self.names[0][:60]}". Begin with the header, separate the '
                "cells by commas, semicolons, tabs or spaces, and close every quote."
            )
        if not self.has_header:
            last = len(self.names) - 1
            return f"It has no header in UTF-8, so its columns go by position, 0 to {last}."
        return suggest(column, self.names)

    def batches(
        self,
        numbers: Sequence[str],
        stored: Sequence[str] = (),
        *,
        double: bool = False,
        blank: bool = False,
    ) -> Generator[Batch]:
        """All rows in order. Bad rows can come to light last, so keep nothing before the end.

        Rows of empty cells, which spreadsheets leave behind, count only with `blank`.
        """
        kind = "double" if double else "float"
        commas = self._has_decimal_commas(numbers)
        casts = [_as_number(self._quoted(name), kind, commas) for name in numbers]
        query, first = self._select([*casts, *map(self._quoted, stored)], blank), 0
        with self._connection() as connection:
            for batch in connection.sql(query).to_arrow_reader(BATCH_ROWS):
                values = np.array([column.to_numpy() for column in batch.columns[: len(numbers)]]).T
                if np.isinf(values).any():
                    row, column = np.argwhere(np.isinf(values))[0]
                    raise self._no_number(first + row, numbers[column], blank, commas)
                others = batch.columns[len(numbers) :]
                if self._is_text:
                    others = list(map(_as_typed, others))
                yield Batch(first, values, others)
                first += batch.num_rows
            if self._is_text:
                self._refuse_broken_lines(connection, len(self.names))

    def _has_decimal_commas(self, numbers: Sequence[str]) -> bool:
        places = list(map(self.names.index, numbers))
        return table_text.has_decimal_commas(row[place] for row in self._head for place in places)

    def refusal(self, row: int, column: str, problem: str) -> InputError:
        return InputError(f'{self.path}, row {row + 1} of the data, column "{column}": {problem}')

    def _no_number(self, row: int, column: str, blank: bool, commas: bool) -> InputError:
        with self._connection() as connection:
            query = f"{self._select([self._quoted(column)], blank)} limit 1 offset {row}"
            cell = str(connection.sql(query).fetchall()[0][0])
        cure = "Correct or empty the cell, or leave the column out."
        if commas and "." in cell:
            cure = "Other cells have decimal commas. Use one decimal sign, and none for thousands."
        elif re.fullmatch(r"[-+]?[\d.]*,[\d.,]+(e[-+]?\d+)?", cell.strip().lower()):
            cure = "Save the table with decimal points, and no commas in its numbers."
        return self.refusal(row, column, f'"{cell[:60]}" is no finite number. {cure}')

    def _refuse_broken_lines(self, connection: duckdb.DuckDBPyConnection, width: int) -> None:
        """A line of spaces is an empty one, unless there are so many that they may hide others."""
        query = (
            "select line, error_type from reject_errors where regexp_matches(csv_line, '\\S') "
            f"or (select count(*) from reject_errors) >= {_REJECTS} order by line limit 1"
        )
        for line, kind in connection.sql(query).fetchall():
            fields = f"the {width} of the first line. Complete or remove the broken line"
            problem = {
                "MISSING COLUMNS": f"has fewer fields than {fields}",
                "TOO MANY COLUMNS": f"has more fields than {fields}, or a title above the header",
                "INVALID ENCODING": _NOT_UTF8,
            }.get(kind, f"cannot be read ({kind.lower()}). Check its quotes")
            raise InputError(f"{self.path}, line {line}: {problem}.")

    def _select(self, columns: list[str], blank: bool) -> str:
        every = ", ".join(map(self._quoted, self.names))
        filled = f" where coalesce({every}) is not null" if self._is_text and not blank else ""
        return f"select {', '.join(columns)} from {self._source}{filled}"

    def _quoted(self, name: str) -> str:
        return '"' + self._columns[self.names.index(name)].replace('"', '""') + '"'

    @contextmanager
    def _connection(self) -> Iterator[duckdb.DuckDBPyConnection]:
        try:
            with duckdb.connect(config=_SETTINGS) as connection:
                connection.execute("set enable_progress_bar = false")
                yield connection
        except (duckdb.Error, pa.ArrowException, OSError, UnicodeError) as error:
            cause = str(error).partition("\n")[0][:200]
            if ragged := re.search(rf"{_RAGGED_LINE}(\d+): (\d+) of (\d+)", cause):
                line, field_count, column_count = ragged.groups()
                raise InputError(
                    f"{self.path}, line {line}: has {field_count} space-separated fields, expected "
                    f"{column_count}. Write NaN for a missing value, and quote text with spaces."
                ) from None
            if "Invalid unicode" in str(error):
                raise InputError(f"{self.path}: {_NOT_UTF8}.") from None
            if re.search("when sniffing|state machine", cause):
                raise InputError(
                    f"{self.path}: its lines end in more than one way, a quote is left open, or it "
                    "is no text. Save it again as CSV in UTF-8, or run dos2unix on it."
                ) from None
            raise InputError(
                f"{self.path}: cannot be read as a table ({cause}). Give a whole Parquet file, or "
                "CSV or TSV in UTF-8, plain or as .gz or .zst."
            ) from None


def _fetch_head(connection: duckdb.DuckDBPyConnection, source: str) -> list[table_text.Row]:
    rows = connection.sql(f"from {source} limit {_HEAD_ROWS}").fetchall()
    return [[(cell or "").strip() for cell in row] for row in rows]


def _build_space_separated_query(file: str, layout: table_layout.SpaceLayout) -> str:
    """Return a subquery that reads whole lines and splits each into its fields."""
    lines = (
        f"select row_number() over () as line_number, line from read_csv({file}, header = false, "
        "auto_detect = false, columns = {'line': 'varchar'}, delim = '\x1f', quote = '', "
        f"escape = '', buffer_size = 4194304, {_STORE_REJECTS})"
    )
    if layout.has_empty_fields:
        unquoted = "string_split(line, ' ')"
        quoted = """regexp_extract_all(line || ' ', '("(?:[^"]|"")*"|[^ ]*) ', 1)"""
    else:
        unquoted = "[f for f in string_split(replace(line, chr(9), ' '), ' ') if f <> '']"
        quoted = f"regexp_extract_all(line, '{table_layout.FIELD_PATTERN}')"
    unescaped = """replace(regexp_replace(f, '^"(.*)"$', '\\1'), '""', '"')"""
    split_lines = (
        """select line_number, case when contains(line, '"') """
        f"then [{unescaped} for f in {quoted}] else {unquoted} end as fields from ({lines}) "
        f"where line_number > {layout.data_line_index} and regexp_matches(line, '\\S')"
    )
    count = layout.column_count
    message = f"'{_RAGGED_LINE}' || line_number || ': ' || len(fields) || ' of {count}'"
    columns = ", ".join(f"nullif(fields[{index + 1}], '') as c{index}" for index in range(count))
    return (
        f"(select {columns} from ({split_lines}) "
        f"where case when len(fields) = {count} then true else error({message}) end)"
    )


def _as_number(column: str, kind: str, commas: bool) -> str:
    """SQL under which text becomes infinite, so that one look finds all that is no number."""
    cell = f"translate({column}, ',.', '.,')" if commas else column
    return (
        f"coalesce(try_cast({cell} as {kind}), case when lower(trim({column}::text)) "
        f"not in {table_text.MISSING} then 'inf'::{kind} else 'nan'::{kind} end)"
    )


def _as_typed(texts: pa.Array) -> pa.Array:
    return changed_where(texts, pc.starts_with(texts, "'"), cells.as_typed)


def changed_where(texts: pa.Array, marked: pa.Array, change: Callable[[str], str]) -> pa.Array:
    if not pc.any(marked).as_py():
        return texts
    return pa.array([text and change(text) for text in texts.to_pylist()], pa.string())
