"""What a maximum-likelihood fit returns. A number that could not be found is NaN."""

from dataclasses import dataclass, field

from bsmkit.stats.arrays import Floats
from bsmkit.stats.results import ActiveBound, ToyCount


@dataclass(frozen=True)
class Estimate:
    """A fitted parameter. The pull is in units of its constraint's σ, where it has one."""

    name: str
    value: float
    error: float
    pull: float | None
    pull_error: float | None


@dataclass(frozen=True)
class Impact:
    """The change in μ when a parameter is held 1σ above or below its best value.

    σ is the fitted error, or for `prefit_up` and `prefit_down` that of the constraint.
    """

    name: str
    up: float
    down: float
    prefit_up: float | None
    prefit_down: float | None


@dataclass(frozen=True)
class GoodnessOfFit:
    """-2 ln L against the saturated model. `p_value` comes from toys, so it holds at any count."""

    statistic: float
    p_value: float
    degrees_of_freedom: int
    chi2_p_value: float
    toys: ToyCount


@dataclass(frozen=True)
class LikelihoodScan:
    """The profiled -2 Δln L against μ, and the interval in which it is below 1."""

    mu: Floats
    twice_delta_nll: Floats
    interval: tuple[float, float]


@dataclass(frozen=True)
class Prediction:
    """The yields of a channel's samples, and the error of their sum."""

    samples: dict[str, Floats]
    error: Floats


@dataclass(frozen=True)
class ChannelFit:
    name: str
    data: Floats
    prefit: Prediction
    postfit: Prediction


@dataclass(frozen=True)
class Fit:
    """A fit with the signal strength free, and its diagnostics."""

    mu: Estimate
    goodness: GoodnessOfFit
    parameters: tuple[Estimate, ...] = field(repr=False)  # all that are free, μ among them
    correlations: Floats = field(repr=False)  # in the order of `parameters`
    impacts: tuple[Impact, ...] = field(repr=False)  # the largest first
    scan: LikelihoodScan = field(repr=False)
    channels: tuple[ChannelFit, ...] = field(repr=False)
    active_bounds: tuple[ActiveBound, ...] = ()  # in the best fit, its interval or an impact

    @property
    def mu_at_bound(self) -> bool:
        """Whether μ lies at its lower bound, where impacts on it say little."""
        low, high = self.scan.interval
        return self.mu.value - low < 1e-4 * (high - low)
