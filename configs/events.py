"""What every study of events says: its samples, and how they become event tables."""

from collections.abc import Iterable, Mapping
from keyword import iskeyword
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from bsmkit.configs.collection_roles import CollectionRoles
from bsmkit.configs.definitions import (
    Definition,
    PythonFunction,
    check_collections,
    check_names,
    find_collections,
    names_used,
)
from bsmkit.configs.expressions import CONSTANTS
from bsmkit.configs.look import Look
from bsmkit.configs.reclustering import USUAL_CHUNK, Collections, chunk_size_for, stored_names
from bsmkit.configs.samples import Kind, Sample
from bsmkit.configs.section import Entries, OneOrMore, Section
from bsmkit.configs.statistics import Channel, Systematics
from bsmkit.configs.units import Luminosity
from bsmkit.support.errors import suggest

RESERVED_COLUMNS = ("event", "weight", "channel")
EXTERNAL_PRESELECTION = "external_preselection"
RESERVED_CUTS = ("all", EXTERNAL_PRESELECTION, "any_channel")
_NOT_EVALUATED_ALONE = ("objects.", "systematics.")


class EventsConfig(Section):
    version: Literal[1] = 1
    """The format of the config."""
    luminosity: Luminosity
    """The integrated luminosity, such as `150 /fb`."""
    seed: NonNegativeInt = 1
    """Decides the folds and the training."""
    unblind: bool = False
    """Whether data outside control regions reach the outputs."""
    chunk_size: PositiveInt = USUAL_CHUNK
    """The events read at a time; 10000 with reclustering. It changes no result."""
    collections: Collections = {}
    """The card's name for a usual collection, null for none, or jets to cluster anew."""
    objects: Entries[Definition] = {}
    """Named expressions for other entries to use."""
    cuts: Entries[Definition] = {}
    """The selection, in order. Each is a row of the cutflow."""
    features: Entries[Definition] = Field(min_length=1)
    """A number for each event: the columns of the event tables."""
    columns: Entries[OneOrMore[str]] = {}
    """Further names under which a table may hold a feature, beside the inherited ones."""
    weight_factor: Definition | None = None
    """Multiplies each simulated event's weight."""
    kinematics: Entries[str] = {}
    """The features that the report plots, each with its axis label."""
    channels: Entries[Channel] = {}
    """Parts of the selected events that are fitted side by side."""
    systematics: Systematics = Systematics()
    """The systematic uncertainties."""
    plots: Look = Look()
    """How the figures look."""
    samples: dict[str, Sample] = {}
    """The inputs, by name. They replace any inherited ones."""

    def groups(self, kind: Kind) -> dict[str, list[str]]:
        """The samples of each process of one kind."""
        groups: dict[str, list[str]] = {}
        for name, sample in self.samples.items():
            if sample.kind == kind:
                groups.setdefault(sample.group, []).append(name)
        return groups

    def is_blind(self, sample: str) -> bool:
        return self.samples[sample].kind == "data" and not self.unblind

    @property
    def signals(self) -> dict[str, Sample]:
        """Each signal with its first sample, which speaks for the others."""
        return {group: self.samples[names[0]] for group, names in self.groups("signal").items()}

    @property
    def families(self) -> dict[str, dict[str, float]]:
        """The families that have two masses or more: each signal's mass, rising."""
        families: dict[str, dict[str, float]] = {}
        for group, sample in self.signals.items():
            if sample.family and "mass" in sample.parameters:
                families.setdefault(sample.family, {})[group] = sample.parameters["mass"]
        return {
            family: dict(sorted(masses.items(), key=lambda item: item[1]))
            for family, masses in families.items()
            if len(masses) > 1
        }

    @property
    def optional_features(self) -> list[str]:
        """Those that a table may lack."""
        return []

    @property
    def definitions(self) -> dict[str, Definition]:
        """Every definition, under its place in the config."""
        found = {
            f"{section}.{name}": definition
            for section in ("objects", "cuts", "features")
            for name, definition in getattr(self, section).items()
        }
        found["weight_factor"] = self.weight_factor
        found |= {f"channels.{name}.cut": channel.cut for name, channel in self.channels.items()}
        for name, factors in self.systematics.weights.items():
            found[f"systematics.weights.{name}.up"] = factors.up
            found[f"systematics.weights.{name}.down"] = factors.down
        for name, shifts in self.systematics.objects.items():
            found |= {f"systematics.objects.{name}.scale.{k}": v for k, v in shifts.scale.items()}
        return {place: definition for place, definition in found.items() if definition is not None}

    def variations(
        self, sample: Sample | None, section: Literal["weights", "objects"]
    ) -> dict[str, Any]:
        """The variations that a sample undergoes. Data undergo none."""
        if sample and sample.kind == "data":
            return {}
        return {
            name: variation
            for name, variation in getattr(self.systematics, section).items()
            if not (sample and variation.groups) or sample.group in variation.groups
        }

    @property
    def runs_python(self) -> bool:
        return any(isinstance(value, PythonFunction) for value in self.definitions.values())

    @model_validator(mode="before")
    @classmethod
    def _constituents_come_in_small_chunks(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and isinstance(values.get("collections"), Mapping):
            return {"chunk_size": chunk_size_for(values["collections"]), **values}
        return values

    @field_validator("samples", mode="before")
    @classmethod
    def _a_sample_is_its_own_group(cls, samples: Any) -> Any:
        if not isinstance(samples, Mapping):
            return samples
        return {
            name: {"group": name, **sample} if isinstance(sample, Mapping) else sample
            for name, sample in samples.items()
        }

    @model_validator(mode="after")
    def _definitions_fit_together(self) -> Self:
        varied = [f"weight_{v}_{way}" for v in self.systematics.weights for way in ("up", "down")]
        for name in self.cuts.keys() & RESERVED_CUTS:
            raise ValueError(f"cuts.{name}: the cutflow has a row of this name. Choose another.")
        for section in ("objects", "features"):
            for name in getattr(self, section):
                if not name.isidentifier() or iskeyword(name):
                    raise ValueError(f"{section}.{name}: use letters, digits and _ in this name.")
                if name in (*RESERVED_COLUMNS, *varied, *CONSTANTS):
                    raise ValueError(f"{section}.{name}: this name is taken. Choose another.")
        if both := self.objects.keys() & self.features.keys():
            raise ValueError(f"features.{both.pop()}: an object has this name. Choose another.")
        check_names(self.objects | self.features, self.definitions, set(self.collections))
        used = {name for value in self.definitions.values() for name in names_used(value)}
        used |= {name for shifts in self.systematics.objects.values() for name in shifts.scale}
        if self.runs_python:  # a function may read any
            used |= set(self.collections)
        check_collections(stored_names(self.collections), self.objects | self.features, used)
        return self

    @model_validator(mode="after")
    def _check_object_variations(self) -> Self:
        roles, named = CollectionRoles(self.collections), self.objects | self.features
        roots = (v for k, v in self.definitions.items() if not k.startswith(_NOT_EVALUATED_ALONE))
        read = find_collections(roots, named)
        for name, variation in self.systematics.objects.items():
            key, scaled = f"systematics.objects.{name}.scale", list(variation.scale)
            if len(set(map(roles.get_canonical_name, scaled))) < len(scaled):
                raise ValueError(f"{key}: names one collection twice. Remove one of its names.")
            moves = any(roles.is_moved(used, collection) for used in read for collection in scaled)
            if self.runs_python or named.keys() & scaled:
                continue
            if not moves:
                raise ValueError(
                    f"{key}: moves nothing, since no cut or feature reads objects of "
                    f"{', '.join(scaled)}. Scale one of {', '.join(sorted(read))}, or remove it."
                )
            if mismatch := roles.find_unscaled_alternative(scaled, read):
                unread, unscaled = mismatch
                raise ValueError(
                    f"{key}.{unread}: would move only HT and MET, since the cuts and features "
                    f"read {unscaled} instead. Scale {unscaled}."
                )
        return self

    @model_validator(mode="after")
    def _groups_agree(self) -> Self:
        first_of: dict[str, str] = {}
        for name, sample in self.samples.items():
            first = first_of.setdefault(sample.group, name)
            for key in ("kind", "family", "parameters", "train", "role"):
                if getattr(sample, key) != getattr(self.samples[first], key):
                    raise ValueError(
                        f"samples.{name}.{key}: differs from that of {first}, which is in the "
                        "same group. Make them equal, or give each its own group."
                    )
        return self


def require(place: str, names: Iterable[str], known: Iterable[str], what: str) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f'{place}: "{name}" is no {what}. {suggest(name, known)}')
