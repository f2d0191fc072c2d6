"""Telling URLs from paths, and keeping their secrets out of what bsmkit shows and stores."""

import re
from pathlib import PurePath
from urllib.parse import unquote

_START = r"(?:://|\b(?:https?|roots?):/)"  # a Path leaves one slash of the two
_LOGIN = re.compile(rf"({_START})[^/\s\"]*@")
_QUERY = re.compile(rf"({_START}[^\s\"?]*\?)[^\s\"]*?(?=[:,.)']*(?:\s|\"|$))")


def is_url(path: str) -> bool:
    return "://" in path


def name_in(path: str) -> str:
    """The file's name, without a URL's query."""
    return PurePath(unquote(path.partition("?")[0]) if is_url(path) else path).name


def without_secrets(text: str) -> str:
    """The text with the login and the query of each URL blanked, where passwords and tokens go."""
    return _QUERY.sub(r"\1***", _LOGIN.sub(r"\1***@", text))
