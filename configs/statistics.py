"""The settings of the likelihood: channels, systematic uncertainties and limits."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    PositiveFloat,
    TypeAdapter,
    model_validator,
)

from bsmkit.configs.definitions import Definition
from bsmkit.configs.section import Entries, OneOrMore, Section, WrittenAs
from bsmkit.configs.units import Fraction, from_percent
from bsmkit.support import bounds

MIN_PLAUSIBLE_FACTOR = 0.5
MAX_PLAUSIBLE_FRACTION = 0.6
Groups = Annotated[OneOrMore[str], Field(min_length=1)]


class Channel(Section):
    """A part of the selected events. A control region is counted, or binned in a feature."""

    cut: Definition
    """Which of the selected events belong to it."""
    control: bool = False
    """Whether it is a control region, whose data are never blind."""
    feature: str | None = None
    """What a control region is binned in."""
    edges: list[float] = Field(default=[], max_length=bounds.BINS)
    """The edges of those bins, rising."""

    @model_validator(mode="after")
    def _only_control_regions_choose_bins(self) -> Self:
        if (self.feature or self.edges) and not (self.control and self.feature and self.edges):
            raise ValueError("feature and edges go together, and need control: true.")
        if self.edges != sorted(set(self.edges)):
            raise ValueError("the edges must rise.")
        return self


def _parse_constant(definition: Definition | None) -> float | None:
    try:
        return float(definition) if isinstance(definition, str) else None
    except ValueError:
        return None


def check_weight_factors(up: float, down: float | None) -> None:
    """Raise ValueError if the factors of a weight variation look like relative changes.

    Args:
        up: The mean factor at +1σ.
        down: The mean factor at −1σ, or None if it mirrors `up`.
    """
    if up == down and (up >= 2 or 0 < up <= MAX_PLAUSIBLE_FRACTION):
        size = up / 100 if up >= 2 else up
        raise ValueError(
            f"up and down are factors on the weights, and both are {up:.3g}. "
            f"Did you mean {1 + size:.4g} and {1 - size:.4g}?"
        )
    if down is not None and up > 0 and up * down >= MIN_PLAUSIBLE_FACTOR:
        return  # also a large variation that is about symmetric in the logarithm
    for side, factor, sign in (("up", up, 1), ("down", down, -1)):
        if factor and factor < MIN_PLAUSIBLE_FACTOR:  # 0 switches the events off
            intended = 1 + (factor if factor < 0 else sign * factor)
            raise ValueError(
                f"{side}: is a factor on the weights, and {factor:.3g} changes them by "
                f"{factor - 1:+.0%}. Did you mean {intended:.4g}? For a change that large, give "
                "up and down with a product near 1."
            )
    if down is None and up > 2:
        raise ValueError(
            f"up: the mirror image of the factor {up:.3g} is negative. "
            f"Give down, or write {1 + up / 100:.4g} for +{up:.3g}%."
        )


class WeightVariation(Section):
    """Factors on the events' weights. Without `down`, it mirrors `up`."""

    up: Definition
    """The factor at +1σ."""
    down: Definition | None = None
    """The factor at −1σ."""
    groups: Groups | None = None
    """The processes that it applies to; by default all."""

    @model_validator(mode="after")
    def _check_constant_factors(self) -> Self:
        up, down = _parse_constant(self.up), _parse_constant(self.down)
        if up is not None and (down is not None or self.down is None):
            check_weight_factors(up, down)
            if up == 1 and down in (None, 1):
                raise ValueError("a factor of 1 changes no weight. Write 1.03 for +3%.")
        return self


class ObjectVariation(Section):
    """The relative change in the momentum of each collection's objects."""

    scale: dict[str, Annotated[Definition, BeforeValidator(from_percent)]] = Field(min_length=1)
    """For each collection, a fraction such as `3%` or an expression."""
    groups: Groups | None = None
    """The processes that it applies to; by default all."""

    @model_validator(mode="after")
    def _check_constant_shifts(self) -> Self:
        shifts = {name: _parse_constant(size) for name, size in self.scale.items()}
        if all(shift == 0 for shift in shifts.values()):
            raise ValueError("a scale of 0 moves nothing. Write 0.03 or 3% for ±3%.")
        for name, shift in shifts.items():
            if shift is not None and MIN_PLAUSIBLE_FACTOR < shift < 1:
                raise ValueError(
                    f"scale.{name}: {shift:g} is a change of {shift:.0%}, not a factor. "
                    f"Did you mean {1 - shift:g}?"
                )
        return self


def _free_or_fraction(value: Any) -> Any:
    return value if value == "free" else TypeAdapter(Fraction).validate_python(value)


class Systematics(Section):
    luminosity: Fraction | None = None
    """The relative error of the luminosity, such as `2%`."""
    normalisation: Entries[
        Annotated[
            float | Literal["free"],
            PlainValidator(_free_or_fraction),
            WrittenAs(Fraction | Literal["free"]),
        ]
    ] = {}
    """The relative error of each group's yield, or `free`."""
    weights: Entries[WeightVariation] = {}
    """Uncertainties that change the events' weights."""
    objects: Entries[ObjectVariation] = {}
    """Uncertainties that change the objects' momenta."""


def _a_confidence_level(cl: float) -> float:
    if cl <= 0.5:
        raise ValueError(f"{cl:g} is no confidence level for a limit. The usual one is 0.95.")
    return cl


def _within_reach_of_toys(precision: float) -> float:
    if precision < bounds.FINEST_PRECISION:
        raise ValueError(f"this needs too many toys. Give {bounds.FINEST_PRECISION:.1%} or more.")
    return precision


class Statistics(Section):
    method: Literal["auto", "asymptotic", "toys"] = "auto"
    """`auto` takes the asymptotic formulas where they hold, and toys elsewhere."""
    cl: Annotated[Fraction, AfterValidator(_a_confidence_level)] = 0.95
    """The confidence level."""
    precision: Annotated[Fraction, AfterValidator(_within_reach_of_toys)] = 0.01
    """The relative error of a limit from toys."""
    smoothing: bool = True
    """Whether the background is smoothed. If not, its raw histograms are fitted."""
    min_effective_events: PositiveFloat | None = None
    """The fewest simulated background events in a bin: by default 8, or 10 without smoothing."""
    baseline: str = "ht"
    """The feature whose own limit the classifiers are compared with."""
    masses: dict[str, OneOrMore[float]] = {}
    """Where each family is interpolated; by default halfway between its simulated masses."""
