"""The text that a simulation's config may put into a card or a script.

Each kind admits only the characters that it needs, so none can end its line or start a command.
"""

import re
from os.path import isabs, isfile
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, PlainValidator, TypeAdapter

from bsmkit.configs.section import ConfigPath, WrittenAs
from bsmkit.support.errors import suggest

# $mass, ${mass}, or with one step of arithmetic, ${mass * 0.1}
PLACEHOLDER = re.compile(
    r"\$(?P<brace>\{)?(?P<name>\w+)"
    r"(?(brace)(?: *(?P<sign>[-+*/]) *(?P<number>\d+(?:\.\d+)?(?:[eE][-+]?\d+)?))?\})"
)

PARTICLES = {
    **{"d": 1, "u": 2, "s": 3, "c": 4, "b": 5, "t": 6, "e": 11, "mu": 13, "tau": 15},
    **{"nu_e": 12, "nu_mu": 14, "nu_tau": 16, "g": 21, "photon": 22, "Z": 23, "W": 24, "H": 25},
}

_SET_BY_BSMKIT = {
    "random:": "seed",
    "beams:ecm": "energy",
    **dict.fromkeys(("beams:ea", "beams:eb", "beams:px", "beams:py", "beams:pz"), "energy"),
    "beams:frametype": "energy",
    "beams:lhef": "lhe",
    "main:numberofevents": "events",
    "jetmatching:merge": "merging",
    "bsmkit:": "filter",
    "iseed": "seed",
    "ebeam": "energy",
    "nevents": "events",
    "ickkw": "merging",
    "xqcut": "merging",
    "run_tag": "the process's name",
}
_MATHEMATICS = (
    *("abs", "fabs", "sqrt", "pow", "exp", "log", "log10", "min", "max", "floor", "ceil", "erf"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh"),
)


def _matching(pattern: str, what: str) -> AfterValidator:
    def check(value: Any) -> Any:
        if isinstance(value, str) and not re.fullmatch(pattern, value, re.ASCII):
            raise ValueError(f"{value!r} is not {what}.")
        return value

    return AfterValidator(check)


def _not_set_by_bsmkit(setting: str) -> str:
    for start, key in _SET_BY_BSMKIT.items():
        if setting.lower().startswith(start):
            raise ValueError(f'bsmkit sets "{setting}" itself. Remove it, and use {key}.')
    return setting


def check_arithmetic(value: str) -> None:
    """A generator would read the first number of what is left over, and ignore the rest."""
    marked = PLACEHOLDER.sub("\0", value)
    if "$" in marked or re.search(r"\0 *[*/^]|\0( +[-+] +|[-+])[\d\0]|[*^] *\0", marked):
        raise ValueError(
            f'"{value}" has arithmetic that a scan lacks. Write one step, as in ${{mass * 0.1}}.'
        )


def check_divisors(value: str) -> None:
    for found in PLACEHOLDER.finditer(value):
        if found["sign"] == "/" and float(found["number"]) == 0:
            raise ValueError(f'"{value}" divides by zero. Correct it.')


def _calls_only_mathematics(formula: str) -> str:
    """Delphes hands a formula to ROOT, which would call any function of C++."""
    if isabs(formula) and isfile(formula):  # noqa: PTH113, PTH117 (never raises)
        return formula
    for name in re.findall(r"(?<![\w:])([\w:]+) *\(", formula):
        if not (name in _MATHEMATICS or re.fullmatch(r"TMath::\w+", name)):
            raise ValueError(f"{name} is no function of a formula. {suggest(name, _MATHEMATICS)}")
    if re.search(r"\) *\(|[;'\"]", formula):
        raise ValueError(f"{formula!r} has quotes, a ; or brackets with no operator between them.")
    return formula


def _single_value(value: Any) -> Any:
    if not isinstance(value, bool | int | float | str):
        raise ValueError("give one number or word here. Quote a list or a mapping as text.")
    return value if isinstance(value, str) else str(value).lower()


def _particle_code(particle: Any) -> int:
    if str(particle).isdecimal():
        return int(particle)
    if str(particle) not in PARTICLES:
        raise ValueError(
            f'"{particle}" is no PDG code or name. {suggest(str(particle), PARTICLES)}'
        )
    return PARTICLES[particle]


def _name_or_path(value: Any) -> str | Path:
    if isinstance(value, str) and re.fullmatch(r"\w[\w-]*", value, re.ASCII):
        return str(value)
    if not isinstance(value, str | Path):
        raise ValueError("give a name, or a path such as ./name.")
    return TypeAdapter(ConfigPath).validate_python(value)


NameOrPath = Annotated[str | Path, PlainValidator(_name_or_path), WrittenAs(str)]
"""A bare word names something installed. Anything with a dot or a slash is a path."""

Particle = Annotated[int, BeforeValidator(_particle_code), WrittenAs(str)]
Word = Annotated[str, _matching(r"\w+", "a name of letters, digits and _")]
_Value = Annotated[str, BeforeValidator(_single_value)]

PythiaLine = Annotated[
    str,
    _matching(r"\w+(:\w+)+ *=[ -~]+", 'one Pythia setting. Write it as "Top:gg2ttbar = on"'),
    AfterValidator(_not_set_by_bsmkit),
]
ProcessLine = Annotated[
    str,
    _matching(
        r"[\w ~+-]+>([\w ~+<>=^,/|@(){}-]|\$(?![({]))+",
        'one MadGraph process at leading order. Write it as "p p > t t~ QED=0"',
    ),
]
ParticleList = Annotated[str, _matching(r"[\w ~+-]+", 'a list of particles, such as "u u~ g"')]
ParticleLabel = Annotated[str, _matching(r"[\w~+-]+", "a label of letters, digits and ~+-")]
ParameterName = Annotated[
    str, _matching(r"\w+( \d+)*", 'a parameter\'s name, or a block and an index such as "mass 6"')
]
ParameterValue = Annotated[
    _Value,
    _matching(
        rf"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?|[aA]uto|{PLACEHOLDER.pattern}",
        'a number, "auto" or a scanned "$name"',
    ),
]
RunName = Annotated[Word, AfterValidator(_not_set_by_bsmkit)]
RunValue = Annotated[
    _Value, _matching(rf"[\w.,:+{{}}\[\]$ -]+|{PLACEHOLDER.pattern}", "a value for the run card")
]
ModuleSetting = Annotated[
    str, _matching(r"\w+\.\w+", "a module and its parameter, such as FastJetFinder.ParameterR")
]
ModuleValue = Annotated[
    _Value,
    _matching(r"[^{}\\\x00-\x1f]+", "a value on one line, without braces or backslashes"),
    AfterValidator(_calls_only_mathematics),
]
