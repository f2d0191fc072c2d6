"""A simulation's config."""

from collections.abc import Mapping
from os.path import isfile
from pathlib import Path
from typing import Literal, Self

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from bsmkit.configs import simulation_text as text
from bsmkit.configs.generator_cuts import Preselection
from bsmkit.configs.loading import PRESETS, Source, load_settings
from bsmkit.configs.section import Entries, OneOrMore, Section, Table
from bsmkit.configs.simulation_process import EventCount, Levels, Process
from bsmkit.configs.units import Energy
from bsmkit.configs.yaml_files import read_yaml
from bsmkit.support.errors import InputError, suggest

SIMULATIONS = {
    path.stem: path for path in sorted((Path(__file__).parent / "simulations").glob("*.yaml"))
}


class Detector(Section):
    card: text.NameOrPath = "CMS"
    """One of Delphes's cards, or the path of your own."""
    set: Table[text.ModuleSetting, text.ModuleValue] = {}
    """Changes to the card, such as `FastJetFinder.ParameterR: 0.4`."""
    skip: OneOrMore[text.Word] = []
    """Modules that are not run."""
    keep: OneOrMore[text.Word] = ["objects"]
    """The branches to write: `objects`, `all`, or their names."""

    @model_validator(mode="after")
    def _check_set_modules_run(self) -> Self:
        for setting in self.set:
            if (module := setting.partition(".")[0]) in self.skip:
                raise ValueError(f"set.{setting} has no effect: {module} is in skip. Remove one.")
        return self


class Simulation(Section):
    version: Literal[1] = 1
    """The format of the config."""
    energy: Energy
    """The collision's energy, such as `13 TeV`."""
    events: EventCount | None = None
    """The events of each sample."""
    events_per_job: PositiveInt = 5000
    """The events in one job of Pythia and Delphes."""
    seed: NonNegativeInt = 1
    """All seeds follow from it."""
    levels: Levels = ["detector"]
    """How far the events are simulated."""
    pythia: OneOrMore[text.PythiaLine] = []
    """Pythia's settings for every process."""
    detector: Detector = Detector()
    """The Delphes card and changes to it."""
    preselection: Preselection | None = None
    """Events that fail this after the shower skip the detector."""
    analysis: text.NameOrPath = "dilepton"
    """The study preset or config that `samples.yaml` extends."""
    processes: Entries[Process] = Field(min_length=1)
    """What is simulated, by name."""

    @model_validator(mode="after")
    def _check_process_levels(self) -> Self:
        for name, process in self.processes.items():
            if problem := process.find_level_problem(process.levels or self.levels):
                raise ValueError(f"processes.{name}: {problem}")
        return self

    @model_validator(mode="after")
    def _analysis_exists(self) -> Self:
        study = self.analysis
        if not (isfile(study) if isinstance(study, Path) else study in PRESETS):  # noqa: PTH113
            raise ValueError(
                f'analysis: "{study}" is no preset or file. {suggest(str(study), PRESETS)}'
            )
        return self


def load_simulation(source: Source) -> Simulation:
    """Validate a simulation's config, given as a file, a preset's name or a mapping."""
    config = load_settings(source, Simulation, SIMULATIONS)
    if not any("detector" in (p.levels or config.levels) for p in config.processes.values()):
        _check_no_shower_settings(source)
    return config


def _check_no_shower_settings(source: Source) -> None:
    """Inherited settings are exempt, so that `levels: parton` can restrict a preset."""
    if isinstance(source, Mapping):
        origin, settings = "config", source
    else:
        origin, settings = str(source), read_yaml(SIMULATIONS.get(str(source), Path(source)))
    for key in ("pythia", "detector", "preselection"):
        if settings.get(key):
            raise InputError(
                f"{origin}, {key}: has no effect, since no process has the detector level. "
                "Remove it, or add detector to levels."
            )
