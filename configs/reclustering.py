"""The settings of `collections`: other names for stored ones, and jets that are clustered anew."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from bsmkit.configs.section import OneOrMore, Section
from bsmkit.support.digest import digest

USUAL_CHUNK = 100_000
CHUNK_OF_CONSTITUENTS = 10_000  # an event has hundreds


class SoftDrop(Section):
    """Keeps the first splitting with z > z_cut (ΔR / R)^beta: arXiv:1402.2657, equation 1.1."""

    z_cut: float = Field(default=0.1, gt=0, lt=0.5)
    """The least share of the momentum that the softer branch must have."""
    beta: NonNegativeFloat = 0.0
    """The power of the angle."""


class Reclustering(Section):
    radius: float = Field(gt=0, le=3)
    """The jets' radius parameter."""
    min_pt: PositiveFloat = 200.0
    """The least pT of a jet, in GeV."""
    algorithm: Literal["antikt", "cambridge", "kt"] = "antikt"
    """How the constituents are clustered."""
    constituents: OneOrMore[str] = Field(
        default=["EFlowTrack", "EFlowPhoton", "EFlowNeutralHadron"], min_length=1
    )
    """The collections that are clustered."""
    soft_drop: SoftDrop = SoftDrop()
    """The grooming behind `SoftDropMass` and `SoftDropPT`."""

    @property
    def name(self) -> str:
        """What a skim calls these jets. Skims that exist need it unchanged."""
        return f"ReclusteredJet{digest(self.model_dump(exclude_defaults=True))[:8]}"


def _name_or_jets(value: Any, usual: ValidatorFunctionWrapHandler) -> Any:
    """A union would report each mistake once for each of its members."""
    if isinstance(value, Mapping):
        return Reclustering.model_validate(value)
    if not isinstance(value, str | int | Reclustering | None) or value == "":
        raise ValueError("give a collection's name, null, or jets such as {radius: 1.0}.")
    return usual(value)


Collections = dict[str, Annotated[str | Reclustering | None, WrapValidator(_name_or_jets)]]


def stored_names(collections: Collections) -> dict[str, str | None]:
    return {k: v.name if isinstance(v, Reclustering) else v for k, v in collections.items()}


def chunk_size_for(collections: Mapping[str, Any]) -> int:
    reclusters = any(isinstance(value, Mapping | Reclustering) for value in collections.values())
    return CHUNK_OF_CONSTITUENTS if reclusters else USUAL_CHUNK
