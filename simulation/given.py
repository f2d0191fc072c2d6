"""The user's own cards."""

from pathlib import Path

from bsmkit.support.errors import InputError


def read_card(path: Path, place: str) -> str:
    if not path.is_file():
        raise InputError(f"{place}: there is no file {path}. Check the path.")
    try:
        card = path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise InputError(f"{place}: {path} cannot be read. Save it as text in UTF-8.") from None
    if not card.strip():
        raise InputError(f"{place}: {path} is empty. Give the card, or remove this setting.")
    return card
