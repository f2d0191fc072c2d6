"""One process of a simulation: where its hard events come from, and what is done to them."""

from itertools import pairwise
from math import prod
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from bsmkit.configs import simulation_text as text
from bsmkit.configs.generator_cuts import Filter
from bsmkit.configs.samples import Level
from bsmkit.configs.section import ConfigPath, OneOrMore, Section, Table, WrittenAs, without_nulls
from bsmkit.configs.units import CrossSection
from bsmkit.support import bounds
from bsmkit.support.errors import suggest
from bsmkit.support.file_kinds import is_lhe

Levels = Annotated[OneOrMore[Level], Field(min_length=1)]
EventCount = Annotated[int, Field(gt=0, le=bounds.SIMULATED_EVENTS)]


class MadGraph(Section):
    model: text.NameOrPath = "sm"
    """One of MadGraph's or bsmkit's models, or the path of a UFO folder."""
    restriction: text.Word | None = None
    """The model's restriction card."""
    define: Table[text.ParticleLabel, text.ParticleList] = {}
    """Labels for sets of particles."""
    generate: OneOrMore[text.ProcessLine] = Field(min_length=1)
    """The processes, such as `p p > t t~`."""
    parameters: Table[text.ParameterName, text.ParameterValue] = {}
    """Changes to the parameter card, by name or by block and index."""
    run: Table[text.RunName, text.RunValue] = {}
    """Changes to the run card."""
    param_card: ConfigPath | None = None
    """A parameter card of your own."""
    run_card: ConfigPath | None = None
    """A run card of your own."""
    events_per_run: PositiveInt = 50_000
    """The events in one run of MadGraph."""


class Merging(Section):
    """MLM merging, with its scales in GeV."""

    max_jets: PositiveInt
    """The most jets that are generated."""
    xqcut: PositiveFloat = 20.0
    """The least kT of a parton from MadGraph."""
    qcut: PositiveFloat = 30.0
    """The scale at which the shower's jets are matched."""

    @model_validator(mode="after")
    def _shower_scale_is_higher(self) -> Self:
        if self.qcut <= self.xqcut:
            raise ValueError(f"qcut must be above xqcut. Try {1.5 * self.xqcut:g}.")
        return self


class Slice(Section):
    """From `pt` up to the next slice. `emission` splits it by the shower's hardest emission."""

    pt: NonNegativeFloat
    """The lower edge in the hard process's pT, in GeV."""
    emission: PositiveFloat | None = None
    """Splits the slice by whether the shower emits above this scale."""
    events: EventCount | None = None
    """The events of this slice."""


def _edge_as_slice(edge: Any) -> Any:
    return {"pt": edge} if isinstance(edge, int | float | str) else edge


class Process(Section):
    kind: Literal["signal", "background"]
    """What the process is in the analysis."""
    events: EventCount | None = None
    """In place of the shared number of events."""
    levels: Levels | None = None
    """In place of the shared levels."""

    pythia: OneOrMore[text.PythiaLine] = []
    """Pythia's settings, such as `Top:gg2ttbar = on`."""
    pythia_card: ConfigPath | None = None
    """A Pythia card of your own, which is read first."""
    madgraph: MadGraph | None = None
    """Hard events from MadGraph."""
    lhe: OneOrMore[ConfigPath] = []
    """Hard events from LHE files that repeat one calculation."""
    cross_section: CrossSection | None = None
    """In place of the one that the LHE files state."""
    merging: Merging | None = None
    """MLM merging of the numbers of jets."""
    decays: Table[text.Particle, Annotated[OneOrMore[text.Particle], Field(min_length=1)]] = {}
    """Forced decays: each resonance with the particles that its channels must have one of."""
    filter: Filter | None = None
    """Keeps only some of the hard events."""
    slices: list[Annotated[Slice, BeforeValidator(_edge_as_slice), WrittenAs(float | Slice)]] = []
    """Lower edges in the hard process's pT. The last slice is open."""
    scan: Table[text.Word, Annotated[OneOrMore[float], Field(min_length=1)]] = {}
    """Values for each `$name` in the settings. Each point is a sample."""

    group: str | None = None
    """The samples' `group`."""
    family: str | None = None
    """The samples' `family`."""
    parameters: dict[str, float] = {}
    """The samples' `parameters`."""
    role: Literal["wimp", "impostor"] | None = None
    """The samples' `role`."""
    k_factor: PositiveFloat | None = None
    """The samples' `k_factor`."""
    train: bool | None = None
    """The samples' `train`."""

    @property
    def has_lhe(self) -> bool:
        return bool(self.madgraph or self.lhe)

    def find_level_problem(self, levels: list[Level]) -> str | None:
        """Return why the settings are invalid for `levels`, or None if they are valid."""
        if "parton" not in levels:
            return None
        if not self.has_lhe:
            return 'the parton level needs madgraph or lhe. Give it "levels: detector".'
        if self.merging and "detector" not in levels:
            return (
                "the cross-section of merged events is known only after the shower's vetoes. "
                'Give it "levels: [parton, detector]", or generate one jet multiplicity.'
            )
        if self.merging and self.filter:
            return (
                "the parton level needs the merging efficiency, which cannot be separated from "
                'that of the filter. Remove filter, or give it "levels: detector".'
            )
        for key in ("pythia", "pythia_card", "decays", "filter"):
            if "detector" not in levels and getattr(self, key):
                return (
                    f"{key} has no effect at the parton level. Remove it ({key}: null removes an "
                    "inherited one), or add detector to levels."
                )
        return None

    @model_validator(mode="before")
    @classmethod
    def _a_null_removes_a_setting(cls, values: Any) -> Any:
        return without_nulls(values)

    @model_validator(mode="after")
    def _keys_fit_together(self) -> Self:
        if self.madgraph and self.lhe:
            raise ValueError("madgraph and lhe both give the hard events. Remove one.")
        if not (self.has_lhe or self.pythia or self.pythia_card):
            raise ValueError("nothing makes its events. Add pythia, madgraph or lhe.")
        if self.merging and not self.has_lhe:
            raise ValueError("merging needs hard events from madgraph or lhe. Remove it.")
        if not all(is_lhe(str(path)) for path in self.lhe):
            raise ValueError("an LHE file's name must end in .lhe or .lhe.gz. Rename it.")
        if self.role and self.kind != "signal":
            raise ValueError("only a signal has a role. Remove it.")
        for key in ("family", "parameters", "train"):
            if self.kind != "signal" and getattr(self, key) not in (None, {}):
                raise ValueError(f"{key} has no effect on a background. Remove it.")
        if names := self.parameters.keys() & self.scan.keys():
            raise ValueError(f"scan overrides parameters.{min(names)}. Remove one.")
        if self.cross_section and not self.lhe:
            raise ValueError("cross_section is only for lhe files. To scale it, use k_factor.")
        return self

    @model_validator(mode="after")
    def _check_pythia_lines_apply(self) -> Self:
        for line in self.pythia:
            if self.has_lhe and line.lower().startswith(("phasespace:", "beams:id")):
                raise ValueError(
                    f'"{line}" has no effect on events from madgraph or lhe. Remove it, and set '
                    "cuts and beams in the run card."
                )
            if not self.merging and line.lower().startswith("jetmatching:"):
                raise ValueError(f'"{line}" has no effect without merging. Remove it.')
        return self

    @model_validator(mode="after")
    def _slices_do_not_overlap(self) -> Self:
        if not self.slices:
            return self
        if self.has_lhe:
            raise ValueError(
                "slices are for Pythia's own processes. Write a process for each slice, "
                "with its own cuts and one group."
            )
        if any(low.pt >= high.pt for low, high in pairwise(self.slices)):
            raise ValueError("the edges of the slices must rise. Sort them.")
        if any(line.lower().startswith("phasespace:pthatm") for line in self.pythia):
            raise ValueError("slices set PhaseSpace:pTHatMin and pTHatMax. Remove those lines.")
        return self

    @model_validator(mode="after")
    def _scan_is_used(self) -> Self:
        if self.scan and (self.kind == "background" or self.group):
            raise ValueError(
                "the points of this scan would be added up. "
                "Scan only signals, and give them no group."
            )
        if prod(map(len, self.scan.values())) > bounds.SCAN_POINTS:
            raise ValueError(f"its scan has over {bounds.SCAN_POINTS:,} points. Take fewer values.")
        values = [*self.pythia]
        if self.madgraph:
            values += [*self.madgraph.parameters.values(), *self.madgraph.run.values()]
        for value in values:
            if not value.lower().startswith("slha:file"):
                text.check_arithmetic(value)
        for value in (*values, *map(str, self.lhe)):
            text.check_divisors(value)
        for name in _placeholders(values) - self.scan.keys():
            raise ValueError(f"${name} is not in its scan. {suggest(name, self.scan)}")
        for name in self.scan.keys() - _placeholders([*values, *map(str, self.lhe)]):
            raise ValueError(f"the scan of {name} changes nothing. Write ${name} in a setting.")
        return self


def _placeholders(values: list[str]) -> set[str]:
    return {found["name"] for value in values for found in text.PLACEHOLDER.finditer(value)}
