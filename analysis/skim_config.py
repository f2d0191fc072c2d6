"""The config that is written beside the skims. It stands alone, so that the folder can be moved."""

import io
from collections.abc import Mapping
from pathlib import Path

from ruamel.yaml import YAML

from bsmkit.configs import EventsConfig
from bsmkit.configs.definitions import PythonFunction
from bsmkit.processors.files import InputFile
from bsmkit.support.digest import digest
from bsmkit.support.errors import InputError
from bsmkit.support.files import write_text
from bsmkit.support.urls import is_url, without_secrets

CONFIG_FILE = "analysis.yaml"
_HEADER = """\
# Written by bsmkit skim: the whole study, on the skims. Each holds its sum of weights.
# Cuts may be tightened or added, here or in a config that extends this one.
"""
_SEAL = "# As written: "


def check_config_is_ours(path: Path) -> None:
    """Only a config that is as bsmkit left it may be replaced."""
    if path.exists():
        text, _, seal = path.read_text("utf-8", "replace").rpartition(_SEAL)
        if seal.strip() != digest(text):
            raise InputError(
                f"{path}: is yours or has your changes, and will not be replaced. "
                "Move it away, or choose another output folder."
            )


def write_config(
    path: Path,
    config: EventsConfig,
    files: Mapping[str, list[InputFile]],
    skims: Mapping[str, Path],
) -> list[str]:
    """Write the config with each skimmed file replaced, and return what the user should know."""
    settings, notes = config.model_dump(mode="json", exclude_unset=True), []
    samples = settings.pop("samples")
    for name, sample in samples.items():
        paths = [file.path for file in files[name]]
        sample["files"] = sorted(
            f"./{skims[p].relative_to(path.parent).as_posix()}"
            if p in skims
            else (without_secrets(p) if is_url(p) else str(Path(p).absolute()))
            for p in paths
        )
        if all(p in skims for p in paths):
            sample.pop("sum_of_weights", None)
        else:
            notes.append(f"{name} has LHE files or tables, which are read where they are.")
        if any(without_secrets(p) != p for p in paths if p not in skims):
            notes.append(f"{name} has URLs whose secrets are blanked. Put them back to run.")
    for place, definition in config.definitions.items():
        if isinstance(definition, PythonFunction) and ":" not in definition.name:
            notes.append(f"{place} is a function that YAML cannot hold. Pass it again to the run.")

    yaml, stream = YAML(), io.StringIO()
    yaml.width = 10_000
    yaml.dump({"version": config.version, "samples": samples} | settings, stream)
    text = _HEADER + stream.getvalue()
    write_text(path, f"{text}{_SEAL}{digest(text)}\n")
    return notes
