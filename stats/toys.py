"""One set of toys that gives the distribution of the test statistic under every μ.

Toys for a given μ have the nuisance parameters that fit the data best at that μ, and both
their counts and their auxiliary data fluctuate. They are thrown from a mixture of a few such
hypotheses, and weighted by the exact likelihood ratio to the one that is wanted.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from bsmkit.stats.arrays import Floats, Mask
from bsmkit.stats.experiment import Experiment
from bsmkit.stats.profile import Statistics, StatisticsMaker
from bsmkit.stats.results import ToyCount
from bsmkit.stats.sampling import Sampler
from bsmkit.support.errors import FitError

TIE = 1e-5  # test statistics that differ by less are equal
TOY_TOLERANCE = 1e-6
_REPLICAS = 40
_MOST_FAILURES = 0.05


@dataclass
class _Batch:
    data: Floats
    log_source: Floats
    repeats: np.ndarray  # [replica, toy] how often a toy is in each bootstrap sample
    statistics: Statistics
    q: dict[float, Floats] = field(default_factory=dict)

    def q_at(self, mu: float) -> Floats:
        if mu not in self.q:
            self.q[mu] = self.statistics.q(mu)
        return self.q[mu]

    def failed(self) -> Mask:
        return np.isnan(np.sum(list(self.q.values()), axis=0))


class Toys:
    """Toys from `sources`, a list of (share, mean data)."""

    def __init__(
        self,
        experiment: Experiment,
        statistics: StatisticsMaker,
        sources: Sequence[tuple[float, Floats]],
        seed: int,
    ) -> None:
        self._experiment, self._statistics = experiment, statistics
        self._sampler = Sampler(experiment.widths)
        self._shares = np.array([share for share, _ in sources])
        self._sources = [means for _, means in sources]
        self._rng = np.random.default_rng(seed)
        self._batches: list[_Batch] = []

    def __len__(self) -> int:
        return sum(len(batch.data) for batch in self._batches)

    def throw(self, size: int) -> None:
        sizes = np.ceil(size * self._shares / self._shares.sum()).astype(int)
        data = np.vstack(
            [
                self._sampler.throw(means, count, self._rng)
                for means, count in zip(self._sources, sizes, strict=True)
            ]
        )
        repeats = self._rng.poisson(size=(1 + _REPLICAS, len(data))).astype(np.uint8)
        repeats[0] = 1
        log_source = self._sampler.log_mixture(data, self._sources, sizes / len(data))
        statistics = self._statistics(data, self._experiment.conditional_fit(0.0), TOY_TOLERANCE)
        self._batches.append(_Batch(data, log_source, repeats, statistics))

    def count(self) -> ToyCount:
        return ToyCount(
            thrown=len(self),
            retried=sum(int(batch.statistics.retried.sum()) for batch in self._batches),
            failed=sum(int(batch.failed().sum()) for batch in self._batches),
        )

    def tails(
        self, mu: float, other_mu: float, quantiles: Floats, observed_q: float | None
    ) -> tuple[Floats, Floats]:
        """P(q ≥ threshold) for the test of `mu`: under `mu` itself, and under `other_mu`.

        There is a column for each threshold: the values of q that toys under `other_mu` reach
        or pass with the probabilities `quantiles`, then `observed_q` if given. The first row is
        the estimate; the others are its bootstrap replicas. A toy whose fit failed is put in the
        first tail and kept out of the second, so that it can only weaken a claim.
        """
        q = np.concatenate([batch.q_at(mu) for batch in self._batches])
        failed = np.isnan(q)
        if failed.mean() > _MOST_FAILURES:
            raise FitError(
                f"The fits of {failed.sum()} of {len(q)} toys did not converge at μ = {mu:.4g}. "
                "Check for bounds or fixed parameters that exclude their data."
            )
        key = np.where(failed, np.inf, -q)  # ascending, from the largest q
        order = np.argsort(key, kind="stable")
        key = key[order]
        repeats = np.hstack([batch.repeats for batch in self._batches])[:, order]
        tested, other = (self._cumulative(repeats, order, value) for value in (mu, other_mu))

        # A quantile is a value that some toy has, never a point between two counts.
        thresholds = key[[np.searchsorted(row[1:], quantiles * row[-1]) for row in other]]
        if observed_q is not None:
            thresholds = np.column_stack([thresholds, np.full(len(other), -observed_q)])
        fitted = len(q) - failed.sum()
        ends = np.minimum(np.searchsorted(key, thresholds + TIE, side="right"), fitted)
        unknown = tested[:, [-1]] - tested[:, [fitted]]
        return np.take_along_axis(tested, ends, 1) + unknown, np.take_along_axis(other, ends, 1)

    def _cumulative(self, repeats: np.ndarray, order: np.ndarray, mu: float) -> Floats:
        """[replica, n] the probability under `mu` of the first n toys."""
        means = self._experiment.asimov(mu)
        log_weights = np.concatenate(
            [self._sampler.log_density(b.data, means) - b.log_source for b in self._batches]
        )
        sums = np.zeros((len(repeats), len(order) + 1))
        np.cumsum(repeats * (np.exp(log_weights[order]) / len(order)), axis=1, out=sums[:, 1:])
        return sums
