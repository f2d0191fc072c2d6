"""Quantities that are written with a unit."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer, WithJsonSchema

FEMTOBARNS = {"ab": 1e-3, "fb": 1.0, "pb": 1e3, "nb": 1e6, "ub": 1e9, "μb": 1e9, "mb": 1e12}
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_QUANTITY = re.compile(rf"({_NUMBER})\s*(.*)", re.DOTALL)
WITH_A_UNIT = WithJsonSchema({"type": "string", "pattern": rf"^\s*{_NUMBER}"})
_A_FRACTION = {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}
_INVERSE = ("/{}", "1/{}", "{}^-1", "{}-1", "{}⁻¹", "i{}", "{}^{{-1}}", "{}^(-1)", "{}**-1")
_PER_FEMTOBARN = {
    form.format(unit): 1 / size for unit, size in FEMTOBARNS.items() for form in _INVERSE
}


def quantity(value: Any, units: dict[str, float], examples: tuple[str, str]) -> float:
    match = _QUANTITY.fullmatch(str(value).strip().casefold())
    if match and (unit := "".join(match[2].split()).replace("−", "-")) in units:
        return float(match[1]) * units[unit]
    number = match[1] if match and "," not in match[2] else "1.5"
    cure = f'Write "{number} {examples[0]}" or "{number} {examples[1]}".'
    if value is None:
        raise ValueError(f"this is blank. {cure}")
    if match and not match[2]:
        raise ValueError(f"{value} has no unit. {cure}")
    if "," in str(value):
        raise ValueError(f'"{value}" has a comma, where a number takes a decimal point. {cure}')
    raise ValueError(f'"{value}" is not a number with a known unit. {cure}')


def from_percent(value: Any) -> Any:
    """Turn "3%" into 0.03, and leave anything else as it is."""
    match = _QUANTITY.fullmatch(str(value).strip())
    return float(match[1]) / 100 if match and match[2] == "%" else value


def _fraction(value: Any) -> Any:
    if isinstance(value, int | float) and value >= 1:
        raise ValueError(f'{value} is no fraction. Write "{value}%" or {value / 100:g}.')
    return from_percent(value)


CrossSection = Annotated[
    float,
    Field(gt=0),
    BeforeValidator(lambda value: quantity(value, FEMTOBARNS, ("pb", "fb"))),
    PlainSerializer(lambda femtobarns: f"{femtobarns!r} fb"),
    WITH_A_UNIT,
]
"""Held in fb."""

Luminosity = Annotated[
    float,
    Field(gt=0),
    BeforeValidator(lambda value: quantity(value, _PER_FEMTOBARN, ("/fb", "/pb"))),
    PlainSerializer(lambda per_femtobarn: f"{per_femtobarn!r} /fb"),
    WITH_A_UNIT,
]
"""Held in 1/fb."""

Energy = Annotated[
    float,
    Field(gt=0),
    BeforeValidator(lambda value: quantity(value, {"gev": 1.0, "tev": 1e3}, ("TeV", "GeV"))),
    PlainSerializer(lambda gev: f"{gev!r} GeV"),
    WITH_A_UNIT,
]
"""Held in GeV."""

Fraction = Annotated[
    float,
    Field(gt=0, lt=1),
    BeforeValidator(_fraction),
    WithJsonSchema({"anyOf": [_A_FRACTION, {"type": "string", "pattern": rf"^{_NUMBER}\s*%$"}]}),
]
"""Written as 0.03 or as "3%"."""
