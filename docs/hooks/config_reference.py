"""The reference of every setting, from the models that validate the configs."""

import json
from collections.abc import Iterator
from typing import Any

from bsmkit.configs.schema import MODELS, schema_of

Json = dict[str, Any]

TITLES = {
    "search": "A search",
    "monojet": "A monojet study",
    "table": "A table",
    "simulation": "A simulation",
}
INTRODUCTION = """\
# Config reference

Every setting of each kind of config. `NAME` stands for a name of your own. The defaults are those
without a preset; a classifier's come from its recipe.
"""
_WORTH_A_REFERENCE = 10  # keys that a section shares with an earlier one


def markdown() -> str:
    lines, shown = [INTRODUCTION], dict[str, Json]()
    for kind in MODELS:
        schema = schema_of(kind)
        lines += [f"## {TITLES[kind]}", ""]
        lines += _tables(schema["properties"], "", schema["$defs"], shown, TITLES[kind].lower())
    return "\n".join(lines)


def _tables(
    settings: Json, place: str, sections: Json, shown: dict[str, Json], study: str
) -> Iterator[str]:
    """A section's table, and then those of its parts. `shown` gathers the sections so far."""
    yield from ([f"### `{place.rstrip('.')}`", ""] if place else [])
    own = dict(settings)
    for title, earlier in shown.items():
        same = [key for key in own if earlier.get(key) == own[key]]
        if same and len(same) >= min(_WORTH_A_REFERENCE, len(own)):
            yield from (f"As {title}: {_listed(same)}.", "")
            own = {key: setting for key, setting in own.items() if key not in same}
    shown[f"in `{place.rstrip('.')}` of {study}" if place else f"in {study}"] = settings
    if own:
        yield from ("| Key | Default | Meaning |", "|---|---|---|", *map(_row, own.items()), "")
    for key, setting in own.items():
        for below, part in dict(_parts(setting, f"{place}{key}.", sections)).items():
            yield from _tables(part, below, sections, shown, study)


def _row(entry: tuple[str, Json]) -> str:
    key, setting = entry
    meaning = setting["description"].replace("|", "\\|")
    if len(choices := list(dict.fromkeys(_choices(setting)))) > 1:
        meaning += f" Choices: {_listed(choices)}."
    return f"| `{key}` | {_default(setting)} | {meaning} |"


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _forms(setting: Json) -> list[Json]:
    return [*setting.get("anyOf", ()), *filter(None, [setting.get("items")])]


def _parts(setting: Json, place: str, sections: Json) -> Iterator[tuple[str, Json]]:
    """The sections that a setting can hold, each after its place. A function needs no table."""
    section = sections.get(setting.get("$ref", "").rpartition("/")[2], setting)
    if (settings := section.get("properties")) and "python" not in settings:
        yield place, settings
    for form in _forms(setting):
        yield from _parts(form, place, sections)
    if isinstance(entry := setting.get("additionalProperties"), dict):
        yield from _parts(entry, f"{place}NAME.", sections)


def _choices(setting: Json) -> Iterator[str]:
    if True not in setting.get("enum", ()):
        yield from setting.get("enum", ())
    for form in _forms(setting):
        yield from _choices(form)


def _default(setting: Json) -> str:
    if (default := setting.get("default")) in (None, []):
        return ""
    return "`" + json.dumps(default, ensure_ascii=False).replace('"', "") + "`"
