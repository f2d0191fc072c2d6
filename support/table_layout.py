"""Text layouts that DuckDB does not detect: space-separated fields and commented headers."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from bsmkit.support.table_text import is_header, is_number

HEAD_BYTES = 2**20
HEAD_LINE_COUNT = 1000
FIELD_PATTERN = r'"(?:[^"]|"")*"|[^ \t]+'
"""One field of a space-separated line. Python and DuckDB interpret it identically."""


@dataclass(frozen=True)
class SpaceLayout:
    """The layout of a table whose fields are separated by spaces."""

    data_line_index: int
    """The index of the line at which the data rows start."""
    column_count: int
    names: list[str] | None
    """None if the table has no header."""
    has_title: bool
    has_empty_fields: bool
    """True if each space is a separator, so that two adjacent spaces enclose an empty field."""


def read_head_lines(path: Path) -> list[str]:
    """Return the first lines of a text file, which may be compressed."""
    with pa.input_stream(str(path)) as stream:
        head = stream.read(HEAD_BYTES)
    lines = re.split(r"\r\n|\n|\r", head.decode("utf-8-sig", "replace"), maxsplit=HEAD_LINE_COUNT)
    is_truncated = len(head) == HEAD_BYTES or len(lines) > HEAD_LINE_COUNT
    return lines[:-1] if is_truncated else lines


def count_comment_lines(lines: Sequence[str]) -> int:
    """Return the number of leading lines that are blank or start with `#`."""
    is_comment = [bool(re.match(r"\s*(#(?![,;]|N/A)|$)", line)) for line in lines]
    return [*is_comment, False].index(False)


def parse_header(lines: Sequence[str], column_count: int) -> list[str] | None:
    """Return the names in the last non-blank line, if it has exactly `column_count` of them.

    `numpy.savetxt` writes the header verbatim after `#`, so its separator may differ from the
    separator of the data rows.
    """
    line = next((line for line in reversed(lines) if line.strip()), "").strip().lstrip("# ")
    candidates = [next(csv.reader([line], delimiter=delimiter)) for delimiter in ",;\t"]
    for fields in (*candidates, _split_fields(line), re.split(" {2,}", line)):
        names = [field.strip() for field in fields]
        if len(names) == column_count and is_header(names):
            return names
    return None


def parse_commented_header(comments: Sequence[str], first_row: Sequence[str]) -> list[str] | None:
    """Return the names in the last of `comments`, unless `first_row` holds only names itself."""
    has_number = any(map(is_number, filter(None, first_row)))
    return parse_header(comments, len(first_row)) if has_number else None


def detect_space_layout(lines: Sequence[str]) -> SpaceLayout | None:
    """Return the layout if most of `lines` hold numbers separated by spaces, else None."""
    first_index = count_comment_lines(lines)
    body = {
        index: line for index, line in enumerate(lines) if index >= first_index and line.strip()
    }
    data_lines = list(filter(_is_space_separated, body.values()))
    if not data_lines or 2 * len(data_lines) < len(body):
        return None
    rows = {index: _split_fields(line) for index, line in body.items()}
    strict_rows = {index: next(csv.reader([line], delimiter=" ")) for index, line in body.items()}
    has_empty_fields = _count_widths(rows) > 1 and _count_widths(strict_rows) == 1
    if has_empty_fields:
        rows = strict_rows
    column_count = Counter(map(len, reversed(rows.values()))).most_common(1)[0][0]
    start = next(index for index, row in rows.items() if len(row) == column_count)

    # Fields that are all numbers are data, so they are never skipped as a title.
    skips_data = any(all(map(is_number, row)) for index, row in rows.items() if index < start)
    if not skips_data:
        if start == first_index and (names := parse_commented_header(lines[:start], rows[start])):
            return SpaceLayout(start, column_count, names, start > 1, has_empty_fields)
        if is_header(rows[start]):
            return SpaceLayout(start + 1, column_count, rows[start], start > 0, has_empty_fields)
        names = parse_header(lines[:start], column_count)
        if not names and _has_index_column([row for i, row in rows.items() if i >= start]):
            names = parse_header(lines[:start], column_count - 1)
            names = names and ["", *names]
        if names:
            return SpaceLayout(start, column_count, names, start > 1, has_empty_fields)
    # Any line with another field count is then rejected when the rows are read.
    first_row = rows[first_index]
    names = first_row if is_header(first_row) else None
    return SpaceLayout(first_index + bool(names), len(first_row), names, False, has_empty_fields)


def _split_fields(line: str) -> list[str]:
    return [
        field[1:-1].replace('""', '"') if re.fullmatch('".*"', field) else field
        for field in re.findall(FIELD_PATTERN, line)
    ]


def _is_space_separated(line: str) -> bool:
    fields = re.findall(FIELD_PATTERN, line)
    texts = [field for field in fields if not is_number(field)]
    has_other_separator = re.search(r"\t| ,", line) or any(
        re.search("[,;|]", re.sub('"[^"]*"', "", text)) for text in texts
    )
    return len(fields) > max(len(texts), 1) and not has_other_separator


def _count_widths(rows: dict[int, list[str]]) -> int:
    return len(set(map(len, rows.values())))


def _has_index_column(rows: Sequence[list[str]]) -> bool:
    """pandas and R write a row index that has no name in the header."""
    return len({row[0] for row in rows if row[0].isdecimal()}) == len(rows)
