"""What a limit, a CLs test and a discovery test return."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Method = Literal["asymptotic", "toys"]
MethodChoice = Literal["auto", "asymptotic", "toys"]
Engine = Literal["native", "pyhf"]

BAND_SIGMAS = (-2.0, -1.0, 0.0, 1.0, 2.0)


class Band(NamedTuple):
    """The median of a result where there is no signal, with its ±1σ and ±2σ quantiles."""

    minus2: float
    minus1: float
    median: float
    plus1: float
    plus2: float


@dataclass(frozen=True)
class ToyCount:
    """How many toys were thrown, how many needed a second fit, and how many never converged."""

    thrown: int
    retried: int
    failed: int


@dataclass(frozen=True)
class ActiveBound:
    """A bound that the workspace states, and that a fit behind the result reached."""

    parameter: str
    side: Literal["lower", "upper"]
    value: float

    def __str__(self) -> str:
        return f'"{self.parameter}" is at its {self.side} bound of {self.value:g}'


@dataclass(frozen=True)
class CLs:
    """CLs at one signal strength. The errors are those of the toys; asymptotics have none."""

    mu: float
    expected: Band
    observed: float | None
    method: Method
    expected_error: Band | None = None
    observed_error: float | None = None
    toys: ToyCount | None = None
    active_bounds: tuple[ActiveBound, ...] = ()


@dataclass(frozen=True)
class Limit:
    """Upper limit on the signal strength. The errors are those of the toys.

    An edge is infinite where no signal strength is excluded, as when the signal's own
    uncertainty lets it vanish.
    """

    expected: Band
    observed: float | None
    method: Method
    cl: float = 0.95
    expected_error: Band | None = None
    observed_error: float | None = None
    toys: ToyCount | None = None
    scan: tuple[CLs, ...] = field(default=(), repr=False)
    active_bounds: tuple[ActiveBound, ...] = ()


@dataclass(frozen=True)
class Significance:
    """Evidence against the background alone, in standard deviations.

    `expected` is the median where the signal has strength `mu`.
    """

    observed: float
    expected: float
    p_value: float
    mu: float
    method: Method
    observed_error: float | None = None
    expected_error: float | None = None
    toys: ToyCount | None = None
    active_bounds: tuple[ActiveBound, ...] = ()
