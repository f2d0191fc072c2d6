"""The errors that bsmkit raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches

from bsmkit.support.urls import without_secrets

MOST_LISTED = 40


class BsmkitError(Exception):
    """A failure whose message tells the user the cause and the cure."""

    def __init__(self, message: str) -> None:
        super().__init__(without_secrets(message))


class InputError(BsmkitError):
    """A file, setting or argument that cannot be used as it is."""


class FitError(BsmkitError):
    """A fit or a root search that did not converge."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a mistyped one, or lists them all."""
    by_lower_case = {option.lower(): option for option in known}
    if nearest := get_close_matches(name.lower(), by_lower_case, n=1):
        return f'Did you mean "{by_lower_case[nearest[0]]}"?'
    listed = list(by_lower_case.values())
    more = f" and {len(listed) - MOST_LISTED} more" * (len(listed) > MOST_LISTED)
    return f"Known: {', '.join(listed[:MOST_LISTED]) or 'none'}{more}."
