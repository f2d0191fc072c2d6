"""What a simulation's folder says of itself: a record, and a config that a study can run."""

import io
from collections.abc import Mapping
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML

from bsmkit.simulation.recipes import Recipe
from bsmkit.support.errors import InputError
from bsmkit.support.folder import RunFolder

RECORD_FILE, SAMPLES_FILE = "simulation.json", "samples.yaml"
_HEADER = """\
# Written by bsmkit simulate, and again by each rerun. To change the study, extend this file.
# Cross-sections are after forced decays, filters and merging.
"""


class SimulatedSample(BaseModel, frozen=True):
    files: list[Path]
    cross_section_pb: float
    """After forced decays, filters and merging, and before the preselection."""
    cross_section_error_pb: float
    sum_of_weights: float
    """Of the `events` that the cross-section stands for."""
    events: int
    events_in_files: int
    labels: dict[str, Any]
    """`kind`, `group` and the like."""

    def settings(self) -> dict[str, Any]:
        """Its entry in a study's `samples`."""
        entry = {"files": list(map(str, self.files)), **self.labels}
        entry["cross_section"] = f"{self.cross_section_pb:.6g} pb"
        if self.events_in_files < self.events:
            entry["sum_of_weights"] = self.sum_of_weights
        return entry


class _Record(BaseModel):
    format_version: Literal[1] = 1
    bsmkit: str
    config: dict[str, Any]
    samples: dict[str, SimulatedSample]


def write_record(
    folder: RunFolder,
    samples: Mapping[str, SimulatedSample],
    lacking: list[Recipe],
    config: dict[str, Any],
) -> None:
    """Paths inside the folder are relative, so that it can be moved."""

    def relative(path: Path) -> Path:
        return path.relative_to(folder.root) if path.is_relative_to(folder.root) else path

    samples = {
        name: sample.model_copy(update={"files": list(map(relative, sample.files))})
        for name, sample in samples.items()
    }
    record = _Record(bsmkit=version("bsmkit"), config=config, samples=samples)
    folder.write(RECORD_FILE, record.model_dump_json(indent=2) + "\n")

    yaml, text = YAML(), io.StringIO()
    yaml.width = 10_000
    entries = {name: sample.settings() for name, sample in record.samples.items()}
    # A study must not take a part of a process for the whole.
    begun = {sample.labels["group"] for sample in samples.values()}
    entries |= {
        recipe.name: {"files": ["not simulated yet"], **recipe.labels}
        for recipe in lacking
        if recipe.labels["group"] in begun
    }
    yaml.representer.ignore_aliases = lambda data: True
    yaml.dump({"version": 1, "extends": config["analysis"], "samples": entries}, text)
    folder.write(SAMPLES_FILE, _HEADER + text.getvalue())


def simulated_samples(folder: str | PathLike[str]) -> dict[str, SimulatedSample]:
    """The samples that `simulate` made in a folder, with absolute paths. Empty if it made none."""
    root = Path(folder).absolute()
    if not (path := root / RECORD_FILE).is_file():
        return {}
    try:
        record = _Record.model_validate_json(path.read_bytes())
    except ValidationError:
        raise InputError(
            f"{path}: is damaged, or from a later bsmkit. Run the simulation again, or upgrade."
        ) from None
    return {
        name: sample.model_copy(
            update={
                "files": [root / file for file in sample.files],
                "labels": _complete_labels(name, sample.labels, record.config),
            }
        )
        for name, sample in record.samples.items()
    }


def _complete_labels(name: str, labels: dict[str, Any], config: dict[str, Any]) -> dict[str, Any]:
    """Add the generator cuts from the recorded `config`, where a record's labels lack them."""
    if labels.get("level") == "parton" or labels.keys() & {"preselection", "filter"}:
        return labels
    processes = config.get("processes", {})
    prefixes = [process for process in processes if f"{name}_".startswith(f"{process}_")]
    process = processes[max(prefixes, key=len)] if prefixes else {}
    cuts = {"preselection": config.get("preselection"), "filter": process.get("filter")}
    return labels | {key: cut for key, cut in cuts.items() if cut}
