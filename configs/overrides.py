"""Refusing entries that a config adds to an inherited one and that nothing would read."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from bsmkit.configs.section import without_nulls
from bsmkit.support.errors import InputError, suggest

type Settings = Mapping[str, Any]

MIN_SIMILARITY = 0.8  # of a misspelt name to the inherited one


def check_overrides(own: Settings, inherited: Settings, merged: Settings, origin: str) -> None:
    """Check the entries of `own`. Inherited ones may outlive the features that they name.

    Args:
        own: The unvalidated settings of one config.
        inherited: Those of the config that it extends.
        merged: The two combined.
        origin: The config's name, for messages.
    """
    if merged.get("study") == "table":
        return
    features = _get_entries(merged, "features")
    for path in (("columns",), ("kinematics",), ("image", "ranges")):
        for name in _get_entries(own, *path).keys() - features.keys():
            raise InputError(
                f'{origin}, {".".join(path)}: "{name}" is no feature. {suggest(name, features)}'
            )
    known = _get_entries(inherited, "objects")
    for name in _get_entries(own, "objects").keys() - known.keys():
        similar = get_close_matches(name, known, n=1, cutoff=MIN_SIMILARITY)
        if similar and not _may_be_used(name, merged):
            raise InputError(
                f'{origin}, objects.{name}: nothing uses it. Did you mean "{similar[0]}"?'
            )


def _may_be_used(name: str, settings: Any) -> bool:
    """Return whether an expression mentions `name`, or a Python function could read it."""
    if isinstance(settings, Mapping):
        values = (value for key, value in settings.items() if key not in ("samples", "kinematics"))
        return "python" in settings or any(_may_be_used(name, value) for value in values)
    if isinstance(settings, list):  # patterns and names of features
        return False
    return callable(settings) or bool(re.search(rf"\b{re.escape(name)}\b", str(settings)))


def _get_entries(settings: Any, *path: str) -> Settings:
    for key in path:
        settings = settings.get(key) if isinstance(settings, Mapping) else None
    return without_nulls(settings) if isinstance(settings, Mapping) else {}
