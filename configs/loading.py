"""From a YAML file or a mapping, through what it extends, to a validated config."""

import glob
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from os import PathLike
from os.path import expanduser, isfile
from pathlib import Path
from typing import Any, cast

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from bsmkit.configs.events import EventsConfig
from bsmkit.configs.monojet import MonojetConfig
from bsmkit.configs.overrides import check_overrides
from bsmkit.configs.section import Section, as_list, with_folders
from bsmkit.configs.study import Config
from bsmkit.configs.table import TableConfig
from bsmkit.configs.yaml_files import read_yaml
from bsmkit.support import bounds
from bsmkit.support.errors import InputError, suggest
from bsmkit.support.urls import is_url, without_secrets

PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.yaml"))}
DEMOS = {path.stem: path for path in sorted((Path(__file__).parent / "demo").glob("*.yaml"))}
SURROGATE_FOLDER = Path(__file__).parent / "surrogates"
SURROGATES = {path.name: path for path in SURROGATE_FOLDER.iterdir()}
MAX_ERRORS_SHOWN = 5

Source = Mapping[str, Any] | str | PathLike[str]
Study = Config | MonojetConfig | TableConfig
ConfigLike = EventsConfig | TableConfig | Source


def load_config(source: ConfigLike) -> Config:
    """Validate the config of a search."""
    if not isinstance(config := load_study(source), Config):
        raise InputError(
            "This config is for another study. Give one for a search, such as dilepton."
        )
    return config


def load_study(source: ConfigLike) -> Study:
    """Validate any config, given as a file, a preset's name or a mapping.

    Paths are relative to the file that holds them; in a mapping, to the working directory.
    """
    if isinstance(source, EventsConfig | TableConfig):
        return cast(Study, source)
    origin, settings = _gathered(source, _Kind(PRESETS, _anchored))
    if settings.get("study") == "monojet":
        return _validated(origin, settings, MonojetConfig)
    if "study" in settings:
        return _validated(origin, settings, TableConfig)
    return _validated(origin, settings, Config)


def load_settings[Settings: Section](
    source: Source, model: type[Settings], presets: Mapping[str, Path]
) -> Settings:
    """Validate settings that are no study's. A `ConfigPath` is relative to the file holding it."""
    return _validated(*_gathered(source, _Kind(presets, with_folders)), model)


@dataclass(frozen=True)
class _Kind:
    presets: Mapping[str, Path]
    anchored: Callable[[Mapping[Any, Any], Path], dict[str, Any]]


def _gathered(source: Source, kind: _Kind) -> tuple[str, dict[str, Any]]:
    if isinstance(source, Mapping):
        bounds.check_extent("config", source, bounds.CONFIG_VALUES)
        return "config", _resolved(source, Path.cwd(), "config", (), kind)
    return str(source), _read(kind.presets.get(str(source), Path(source)), (), kind)


def _validated[Settings: Section](
    origin: str, settings: dict[str, Any], model: type[Settings]
) -> Settings:
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        problems = [_describe(origin, problem) for problem in error.errors()]
        if (more := len(problems) - MAX_ERRORS_SHOWN) > 0:
            problems[MAX_ERRORS_SHOWN:] = [f"... and {more} more."]
        raise InputError("\n".join(problems)) from None


def _read(path: Path, extended_by: tuple[Path, ...], kind: _Kind) -> dict[str, Any]:
    if not isfile(path):  # noqa: PTH113 (never raises)
        raise InputError(f"{path}: there is no such file. Give the path of a YAML config.")
    if path.resolve() in extended_by:
        raise InputError(f"{path}, extends: the configs extend each other in a circle. Break it.")
    if len(extended_by) >= bounds.EXTENDED_CONFIGS:
        raise InputError(
            f"{extended_by[0]}, extends: leads through over {bounds.EXTENDED_CONFIGS} configs. "
            "Merge some."
        )
    settings = read_yaml(path)
    if not isinstance(settings, Mapping):
        raise InputError(f'{path}: holds no settings. Start it with "extends: dilepton".')
    chain = (*extended_by, path.resolve())
    return _resolved(settings, path.absolute().parent, str(path), chain, kind)


def _resolved(
    settings: Mapping[str, Any], folder: Path, origin: str, chain: tuple[Path, ...], kind: _Kind
) -> dict[str, Any]:
    # A section whose lines are all commented out is null, and changes nothing.
    filled = {k: v for k, v in settings.items() if v is not None or k not in SECTIONS}
    own = kind.anchored(filled, folder)
    if (parent := own.pop("extends", None)) is None:
        return own
    path = kind.presets.get(str(parent), folder / expanduser(str(parent)))  # noqa: PTH111
    if not isfile(path):  # noqa: PTH113
        known = suggest(str(parent), kind.presets)
        raise InputError(f'{origin}, extends: "{parent}" is no preset or file. {known}')
    inherited = _read(path, chain, kind)
    _check_removals(own, inherited, origin)
    if "samples" in own:
        inherited.pop("samples", None)
    if isinstance(own.get("columns"), Mapping) and isinstance(inherited.get("columns"), Mapping):
        own["columns"] = _with_inherited_names(own["columns"], inherited["columns"])
    merged = _merged(inherited, own)
    check_overrides(own, inherited, merged, origin)
    return merged


def _with_inherited_names(own: Mapping[str, Any], inherited: Mapping[str, Any]) -> dict[str, Any]:
    """One sample's table may use the user's name for a feature, and another's the preset's."""
    return {
        feature: names and [*as_list(names), *as_list(inherited.get(feature) or [])]
        for feature, names in own.items()
    }


SECTIONS = (
    *("collections", "objects", "cuts", "features", "kinematics"),
    *("classifier", "channels", "systematics", "statistics", "samples"),
    *("columns", "image", "pooled_inputs", "components", "paper", "plots", "detector"),
)


def _check_removals(own: Mapping[str, Any], inherited: Mapping[str, Any], origin: str) -> None:
    """A mistyped removal would silently leave the entry in force."""
    for section in (
        "objects",
        "cuts",
        "features",
        "kinematics",
        "channels",
        "pooled_inputs",
        "processes",
    ):
        entries, known = own.get(section), inherited.get(section, {})
        for name, value in entries.items() if isinstance(entries, Mapping) else ():
            if value is None and isinstance(known, Mapping) and name not in known:
                raise InputError(
                    f"{origin}, {section}.{name}: is blank, and there is no such entry to remove. "
                    + suggest(name, known)
                )


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merged(base[key], value) if both else value
    return merged


def _anchored(settings: Mapping[Any, Any], folder: Path, depth: int = 0) -> dict[str, Any]:
    """A copy with text for keys, whose paths do not depend on the working directory."""
    anchored: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            value = _anchored(value, folder, depth + 1)
        elif (key, depth) == ("update", 0) and str(value) in SURROGATES:
            value = str(SURROGATES[str(value)])
        elif (key == "python" or (key in ("table", "update") and depth == 0)) and isinstance(
            value, str | Path
        ):
            value = str(folder / expanduser(value))  # noqa: PTH111
        elif key == "files" and depth == 2 and value is not None:
            value = [_anchored_pattern(str(pattern), folder) for pattern in as_list(value)]
        anchored[str(key)] = value
    return anchored


def _anchored_pattern(pattern: str, folder: Path) -> str:
    if is_url(pattern):
        return pattern
    path = Path(expanduser(pattern))  # noqa: PTH111 (pathlib raises for an unknown user)
    if isfile(folder / path):  # noqa: PTH113
        return glob.escape(str(folder / path))
    return str(Path(glob.escape(str(folder))) / path)


def _describe(origin: str, problem: ErrorDetails) -> str:
    place = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "value_error":
        message = str(problem["ctx"]["error"])
    elif problem["input"] is None:
        message = "this is blank. Fill it in, or remove it."
    elif problem["type"] == "missing":
        message = "this is missing. Add it."
    else:
        wanted = problem["msg"].removeprefix("Input ")
        message = f"{without_secrets(str(problem['input']))[:60]} {wanted[0].lower()}{wanted[1:]}."
    return f"{origin}, {place}: {message}" if place else f"{origin}, {message}"
