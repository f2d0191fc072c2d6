"""What the first rows of a text table say: its header, and how it writes numbers."""

import re
from collections.abc import Iterable, Sequence

MISSING = ("", "na", "n/a", "#n/a", "null", "none")
Row = Sequence[str]

_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+(e[-+]?\d+)?", re.IGNORECASE)
_OR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def is_title(row: Row) -> bool:
    return sum(map(bool, row)) <= 1


def header_below_title(rows: Sequence[Row]) -> int | None:
    """The first row that is no title, if it has only names, and so cannot be data."""
    place = next((place for place, row in enumerate(rows) if not is_title(row)), None)
    return None if place is None or any(map(is_number, filter(None, rows[place]))) else place


def is_header(row: Row) -> bool:
    """pandas calls unnamed columns 0, 1, 2. Fractions beside a class's name are data."""
    named = row[1:] if row[0] == "" else row
    if len(named) > 2 and list(named) == list(map(str, range(len(named)))):
        return True
    fractions = sum(is_number(cell) and bool({".", ","} & set(cell)) for cell in row)
    return sum(not is_number(cell) for cell in row) > fractions


def has_comma(cell: str) -> bool:
    return bool(_DECIMAL_COMMA.fullmatch(cell))


def has_decimal_commas(cells: Iterable[str]) -> bool:
    """Only a cell such as 0,5 or 12,25 shows it: 1,234 may be a thousand and more."""
    return any("," in c and has_comma(c) and not _OR_THOUSANDS.fullmatch(c) for c in cells)


def is_number(cell: str) -> bool:
    try:
        float("nan" if cell.lower() in MISSING else cell)
    except ValueError:
        return has_comma(cell)
    return True
