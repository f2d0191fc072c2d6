"""Keeping a spreadsheet from running the text in a CSV or TSV file as a formula."""

import re

# Python and Arrow read it alike. Apostrophes count, so that `as_typed` is exact.
FORMULA = r"^'*(?:[\t\r]|[ \t\r\n]*[-+=@])"
_NUMBER = r"(?i)^'* *[-+](?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|nan) *$"


def inert(text: str) -> str:
    """The text, after an apostrophe if a spreadsheet would run it. A number stays as it is."""
    return f"'{text}" if _is_formula(text) else text


def as_typed(text: str) -> str:
    """The inverse of `inert`."""
    return text[1:] if text.startswith("'") and _is_formula(text) else text


def _is_formula(text: str) -> bool:
    return bool(re.match(FORMULA, text)) and not re.fullmatch(_NUMBER, text, re.ASCII)
