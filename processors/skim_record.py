"""What a skim says of itself, as JSON beside its tree."""

from fractions import Fraction
from typing import Annotated, Any, Literal

from pydantic import BaseModel, PlainSerializer, PlainValidator, model_validator

from bsmkit.processors.selected import Totals

RECORD = "bsmkit_skim"


class Selection(BaseModel, frozen=True):
    """Which events a skim holds. Definitions are written out, with no names of a config left."""

    cuts: dict[str, str]
    as_written: dict[str, str]
    names: dict[str, str]
    """What the objects and features stood for, to tell which has changed."""
    variations: list[dict[str, str]]
    """Events that pass under any of these shifts, up or down, are held too."""
    weight_factor: str | None
    """The one in the cutflow; None for a Python function."""


class SkimRecord(BaseModel, frozen=True):
    format_version: Literal[1] = 1
    source: str
    """The UUID of the file that Delphes wrote."""
    made_from: str
    """A fingerprint of the file and the settings, by which a rerun knows what is done."""
    events: int
    blind: bool | None = None
    """Whether it holds data that were blind when it was made, if that was recorded."""
    selection: Selection
    dropped: Annotated[
        Totals,
        PlainValidator(lambda value: value if isinstance(value, Totals) else Totals.of(value)),
        PlainSerializer(Totals.as_json),
    ]
    """The sums over all events that are not in the file, with a row for each of its cuts."""

    @property
    def may_hide_gaps(self) -> bool:
        """Whether the source may have lacked events that `dropped` does not account for.

        Release 0.1.0, whose records have no `blind`, did not check `Event.Number` for gaps.
        """
        return self.blind is None and not self.dropped.external_weight

    @model_validator(mode="before")
    @classmethod
    def _add_optional_totals(cls, values: Any) -> Any:
        """Without its own entry, the external weight is what the cutflow lacks of the sum."""
        match values:
            case {
                "selection": {"weight_factor": factor},
                "dropped": {"sum_of_weights": total, "cutflow": [[_, counted, _], *_]} as dropped,
            }:
                external = Fraction(total) - Fraction(counted) if factor == "1" else 0
                defaults = {"external_weight": str(external), "gapped_file": None}
                return values | {"dropped": defaults | dropped}
        return values
