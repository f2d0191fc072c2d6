"""ScannerS's config files: the constraints' severities, and then the ranges under [scan]."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bsmkit.constraints.inputs import TYPE_NAMES, rule_for
from bsmkit.constraints.model import Ranges
from bsmkit.support.bounds import CONFIG_MEGABYTES, bounded_bytes
from bsmkit.support.errors import InputError, suggest

CONSTRAINTS = ("BFB", "Uni", "STU", "Higgs", "BPhys", "AbsStab", "eEDM", "DM", "vacstab", "EWPT")
_SEVERITIES = {"apply": "1", "ignore": "0", "skip": "-1"}
_NUMBERS = ("npoints", "seed")


@dataclass(frozen=True)
class Ini:
    ranges: Ranges = field(default_factory=dict)
    severities: dict[str, str] = field(default_factory=dict)
    numbers: dict[str, int] = field(default_factory=dict)
    """`npoints` and `seed`, where they are given."""

    @property
    def text(self) -> str:
        lines = [f"{name} = {severity}" for name, severity in self.severities.items()]
        if self.ranges:
            lines += ["[scan]", *(f"{k} = {spelt(ends)}" for k, ends in self.ranges.items())]
        return "".join(f"{line}\n" for line in lines)


def spelt(ends: tuple[float, float]) -> str:
    """With every digit, and whole numbers without a point, as ScannerS's `type` needs them."""
    return " ".join(repr(float(end)).removesuffix(".0") for end in ends)


def read_ini(path: Path, parameters: Collection[str], *, strict: bool = True) -> Ini:
    """ScannerS passes over unknown keys. `strict` refuses them: a slip would change the scan."""
    try:
        lines = bounded_bytes(path, CONFIG_MEGABYTES).decode("utf-8-sig").splitlines()
    except UnicodeError as error:
        raise InputError(f"{path}: cannot be read ({error}). Give an INI file in UTF-8.") from None
    ini, in_scan = Ini(), False
    for number, line in enumerate(lines, start=1):
        place, content = f"{path}, line {number}", re.split("[;#]", line)[0].strip()
        key, equals, value = (part.strip().strip(' "') for part in content.partition("="))
        if re.fullmatch(r"\[\s*scan\s*\]", content, re.IGNORECASE):
            in_scan = True
        elif equals and not strict and key.lower() not in map(str.lower, parameters):
            continue
        elif equals:
            name = _key(key, in_scan, parameters, place)
            if name in (*ini.ranges, *ini.severities, *ini.numbers):
                raise InputError(f"{place}: {name} is given twice. Remove one.")
            if name in CONSTRAINTS:
                ini.severities[name] = _severity(value, place)
            elif name in parameters:
                ini.ranges[name] = checked_range(name, value.split(), place)
            elif re.fullmatch(r"-?\d{1,20}", value):
                ini.numbers[name] = int(value)
            else:
                raise InputError(f'{place}: "{value}" cannot be {name}. Give a whole number.')
        elif content:
            raise InputError(
                f'{place}: "{content[:60]}" means nothing here. Write [scan] or NAME = VALUE, '
                "or begin a comment with ; or #."
            )
    if strict and not ini.text and not ini.numbers:
        raise InputError(f"{path}: holds no settings. Write [scan], and then NAME = LOW HIGH.")
    return ini


def _key(key: str, in_scan: bool, parameters: Collection[str], place: str) -> str:
    of_scan = (*parameters, *_NUMBERS)
    here, elsewhere = (of_scan, CONSTRAINTS) if in_scan else (CONSTRAINTS, of_scan)
    if key.lower() in map(str.lower, elsewhere):
        side = "above" if in_scan else "below"
        raise InputError(f"{place}: {key} is out of place. Move it {side} a line with [scan].")
    return known_name(key, here, place)


def known_name(name: str, known: Collection[str], place: str) -> str:
    """ScannerS's names ignore case."""
    for option in known:
        if option.lower() == name.lower():
            return option
    raise InputError(f'{place}: "{name}" is unknown. {suggest(name, known)}')


def _severity(value: str, place: str) -> str:
    words = {number: word for word, number in _SEVERITIES.items()}
    return words.get(value) or known_name(value, _SEVERITIES, place)


def checked_range(name: str, ends: Collection[str | float], place: str) -> tuple[float, float]:
    try:
        low, high = map(float, ends)
    except ValueError:
        low = high = math.nan
    if not math.isfinite(high - low):
        raise InputError(
            f'{place}: "{" ".join(map(str, ends))}" is no range for {name}. Give the lowest and '
            "the highest value, as in 1.5 2e3. Two equal ones fix the parameter."
        )
    if low > high:
        raise InputError(
            f"{place}: the range of {name}, {low:g} to {high:g}, is reversed. Put the lower first."
        )
    # A draw never lands on an end of a real range, so a mass may range from 0.
    inside = [low, high] if name in TYPE_NAMES else np.nextafter([low, high], [high, low])
    if not (rule := rule_for(name)).holds(np.array(inside)).all():
        raise InputError(
            f"{place}: {name} cannot range from {low:g} to {high:g}. It must be {rule.wanted}."
        )
    return low, high
