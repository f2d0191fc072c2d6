"""How far an expected limit would move with other simulated events and another training.

All errors here are standard deviations of ln(limit). The jackknife's blocks follow from the
events' hashes, so they are the same for every classifier, and give the correlation of two limits.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from bsmkit.configs.statistics import Systematics
from bsmkit.stats.approximate import approximate_limit
from bsmkit.stats.arrays import Floats
from bsmkit.stats.templates import Templates
from bsmkit.stats.weighted import compute_jackknife_variance, leave_blocks_out

SIGNIFICANCE = 2.0
MAX_CONTROL_PURITY = 0.1  # of the highest s/b, in the bins that fix a free normalisation


@dataclass(frozen=True)
class SimulationError:
    """The error of one limit.

    Training noise reshuffles which events score highest, which the jackknife already counts as
    a fluctuation of the sample. So `repeat_variance` adds only what it has beyond the jackknife's.
    """

    replicas: Floats
    """ln(limit) without each jackknife block."""
    empty_bins: float
    """The error from bins without a simulated event, which resampling cannot show."""
    repeat_variance: float
    """The variance of the mean over the repeats of the training."""
    sample_variances: Mapping[int, float]
    """The part of the variance that comes from each background sample."""
    signal_variance: float

    @property
    def training_variance(self) -> float:
        return max(self.repeat_variance - float(compute_jackknife_variance(self.replicas)), 0.0)

    @property
    def total(self) -> float:
        variance = compute_jackknife_variance(self.replicas) + self.training_variance
        return float(np.sqrt(variance + self.empty_bins**2))

    def compute_ratio_error(self, other: SimulationError) -> float:
        """Return the error of ln(limit / other limit), for two classifiers on the same events."""
        if other is self:
            return 0.0
        variance = max(
            float(compute_jackknife_variance(self.replicas - other.replicas)),
            self.repeat_variance + other.repeat_variance,
        )
        return float(np.sqrt(variance + (self.empty_bins - other.empty_bins) ** 2))


def find_significant_ratios(
    ratios: Floats, errors: Floats, significance: float = SIGNIFICANCE
) -> np.ndarray:
    """Return which ratios differ from 1 by more than `significance` errors, in the logarithm."""
    return np.abs(np.log(ratios)) * ratios > significance * errors


def estimate_simulation_error(
    channels: Sequence[Templates],
    repeats: Sequence[Sequence[Templates]] = (),
    *,
    systematics: Systematics,
    cl: float = 0.95,
    luminosity_factor: float = 1.0,
) -> SimulationError:
    """Return the error of the expected limit from these `channels`.

    Args:
        channels: The templates that are fitted.
        repeats: The same for each repeat of the training, whose scores were averaged.
        systematics: They decide how strongly the limit depends on the background.
        cl: The confidence level.
        luminosity_factor: Scales every yield.
    """

    compute_log_limit = partial(
        _compute_log_limit, systematics=systematics, cl=cl, luminosity_factor=luminosity_factor
    )
    nominal, total = compute_log_limit(channels), _join([c.background.values() for c in channels])
    signal_replicas, background_replicas = zip(*map(_resample_channel, channels), strict=True)
    replicas = compute_log_limit(channels, _join(signal_replicas), _join(background_replicas))
    signal_only = compute_log_limit(channels, signal=_join([c.signal_replicas for c in channels]))

    # One sample at a time.
    samples = sorted({sample for channel in channels for sample in channel.estimate.replicas})
    deviations = _join([_stack_deviations(channel, samples) for channel in channels])
    empty_errors = _join([_stack_empty_errors(channel, samples) for channel in channels])
    shifts = compute_log_limit(channels, background=total + empty_errors) - nominal
    variances = compute_jackknife_variance(
        compute_log_limit(channels, background=total + deviations)
    )
    signal_variance = float(compute_jackknife_variance(signal_only))
    scale = compute_jackknife_variance(replicas) / max(variances.sum() + signal_variance, 1e-300)

    repeat_limits = [compute_log_limit(repeat) for repeat in repeats]
    return SimulationError(
        replicas=replicas,
        empty_bins=float(np.linalg.norm(shifts)),
        repeat_variance=float(np.var(repeat_limits, ddof=1) / len(repeats)) if repeats else 0.0,
        sample_variances=dict(zip(samples, (scale * variances + shifts**2).tolist(), strict=True)),
        signal_variance=float(scale * signal_variance),
    )


def _join(arrays: Sequence[Floats]) -> Floats:
    return np.concatenate(arrays, axis=-1)


def _compute_log_limit(
    channels: Sequence[Templates],
    signal: Floats | None = None,
    background: Floats | None = None,
    *,
    systematics: Systematics,
    cl: float,
    luminosity_factor: float,
) -> Floats:
    """Return ln(limit), with other yields if given. Systematics count as uncorrelated."""
    nominal = _join([channel.background.values() for channel in channels])
    own_signal = _join([channel.signal.nominal.values() for channel in channels])
    scales = np.ones_like(nominal) if background is None else (background / nominal).clip(0.1)
    yields = luminosity_factor * nominal * scales
    # A raw bin gains simulated events with its yield; one at fixed ranks keeps their number.
    is_raw = _join([np.full(len(c.edges) + 1, c.signal_densities is None) for c in channels])
    statistical = 1 / (_join([c.effective_events for c in channels]) * np.where(is_raw, scales, 1))
    variance = _join([_sum_systematics(channel, systematics) for channel in channels]) / nominal**2

    purities = own_signal / nominal
    is_control = purities <= MAX_CONTROL_PURITY * purities.max()
    groups = channels[0].estimate.templates
    for group in (name for name in groups if systematics.normalisation.get(name) == "free"):
        shares = _join([c.estimate.templates[group].nominal.values() for c in channels]) / nominal
        if (shares * is_control).any():
            precisions = is_control * shares**2 / (1 / yields + statistical)
            variance = variance + shares**2 / precisions.sum(axis=-1, keepdims=True)
    signal = luminosity_factor * (own_signal if signal is None else signal)
    return np.log(approximate_limit(signal, yields, statistical + variance, cl))


def _sum_systematics(channel: Templates, systematics: Systematics) -> Floats:
    """Return the variance of each bin's background from the constrained systematics."""
    shifts: dict[tuple[str, str], Floats] = {}
    for group, template in channel.estimate.templates.items():
        if isinstance(size := systematics.normalisation.get(group), float):
            shifts["normalisation", group] = size * template.nominal.values()
        for name, (up, down) in template.variations.items():
            shift = (up.values() - down.values()) / 2
            shifts["variation", name] = shifts.get(("variation", name), 0) + shift
    luminosity = (systematics.luminosity or 0) * channel.background.values()
    return luminosity**2 + sum(shift**2 for shift in shifts.values())


def _resample_channel(channel: Templates) -> tuple[Floats, Floats]:
    """Return the signal's and the background's replicas. Edges at fixed ranks move with them."""
    signal, estimate = channel.signal_replicas, channel.estimate
    background = np.sum(list(estimate.replicas.values()), axis=0)
    if channel.signal_densities is None or not len(channel.edges):
        return signal, background
    counts = estimate.counts.sum(axis=0)
    ranks = np.cumsum(counts[::-1])[::-1][1:]
    replica_ranks = np.cumsum(leave_blocks_out(estimate.counts)[:, ::-1], axis=1)[:, ::-1][:, 1:]
    gained_events = ranks - replica_ranks  # by the side above each edge
    mean_weights = channel.background.values() / counts
    edge_weights = np.sqrt(mean_weights[1:] * mean_weights[:-1])

    def move(yields: Floats, gains: Floats) -> Floats:
        return yields - np.diff(gains, axis=1, prepend=0, append=0)

    return (
        move(signal, channel.signal_densities * gained_events / ranks),
        move(background, edge_weights * gained_events),
    )


def _stack_deviations(channel: Templates, samples: list[int]) -> Floats:
    """Return each sample's replicas less their mean, of shape `(block, sample, bin)`."""
    absent = np.zeros_like(channel.signal_replicas)
    replicas = np.stack([channel.estimate.replicas.get(s, absent) for s in samples], axis=1)
    return replicas - replicas.mean(axis=0)


def _stack_empty_errors(channel: Templates, samples: list[int]) -> Floats:
    absent = np.zeros(len(channel.edges) + 1)
    return np.sqrt([channel.estimate.empty_bin_variances.get(sample, absent) for sample in samples])
