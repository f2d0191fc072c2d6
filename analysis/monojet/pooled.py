"""`pooled`: a set's log-likelihood is the sum of its events'."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import logsumexp, ndtri

from bsmkit.analysis.monojet.contests import TEST_SETS, Contest, Outcome, dealt, judged, pairs
from bsmkit.analysis.monojet.processes import Processes, backgrounds, pools_among
from bsmkit.classifiers.model import Classifier, Rows
from bsmkit.classifiers.sets import Pool, effective_events
from bsmkit.classifiers.splits import split
from bsmkit.configs import MonojetConfig

CONFIDENCE = 0.95
SIGNIFICANT = 3.0  # standard errors, by which two processes' mean log-ratios must differ
LARGEST_DRAWN_SET = 200  # beyond this, a sum is Gaussian


def mixed(logits: np.ndarray, outputs: Sequence[str], shares: Mapping[str, float]) -> np.ndarray:
    """Each event's log-likelihood under a mixture of processes, but for a term common to all."""
    columns = logits[:, [outputs.index(name) for name in shares]]
    return logsumexp(columns, axis=1, b=list(shares.values()))


def hypothesis(signal: str, fraction: float, others: Mapping[str, float]) -> dict[str, float]:
    """The shares in a set of which this fraction is the signal."""
    rest = {name: (1 - fraction) * share for name, share in others.items() if fraction < 1}
    return rest | {signal: fraction + rest.get(signal, 0.0)}


class Pooled:
    """Each event is scored by the network that never saw it, and grouped within that fold."""

    def __init__(self, config: MonojetConfig, processes: Processes, model: Classifier) -> None:
        self._config, self._processes, self._model = config, processes, model
        self.logits = {
            name: model.log_odds(Rows(process.values(config.inputs), hashes=process.events))
            for name, process in processes.items()
        }
        self._all = np.concatenate(list(self.logits.values()))
        self._pools = cache(self._folds)
        self.version, self.outputs = model.version, model.outputs

    def _folds(self, name: str) -> list[Pool]:
        process, recipe = self._processes[name], self._model.recipe
        fold = split(process.events, recipe, self._model.seed).fold
        parts = (fold == k for k in range(recipe.folds))
        return pools_among(self._processes, name, parts, self._config.inputs)

    def ratios(self, a: str, b: str, fraction: float = 1.0) -> np.ndarray:
        """The log of the likelihood ratio of a to b, for the events of all processes."""
        outputs, others = self._model.outputs, backgrounds(self._processes)
        if fraction == 1:
            return self._all[:, outputs.index(a)] - self._all[:, outputs.index(b)]
        first, second = (mixed(self._all, outputs, hypothesis(s, fraction, others)) for s in (a, b))
        return first - second

    def outcome(self, contest: Contest) -> Outcome:
        names, folds = (contest.a, contest.b), self._model.recipe.folds
        ratios, shares = self.ratios(*names, contest.signal_fraction), backgrounds(self._processes)
        parts = []
        for fold in range(folds):
            others = [(self._pools(name)[fold], share) for name, share in shares.items()]
            a, b = (
                dealt(
                    self._pools(name)[fold],
                    others,
                    contest,
                    self._random(name, fold),
                    4 * TEST_SETS // folds,
                )
                for name in names
            )
            parts.append(((ratios[a.members].sum(axis=1), ratios[b.members].sum(axis=1)), (a, b)))
        found = judged(parts)
        # Each fold's events trained the other folds' networks. What those learned from noise
        # therefore counts twice, and that is a share p / (p + z²) of it, for p inputs.
        inputs, error = len(self._config.pooled_formulas), found.auc_error
        noise = inputs * error**2 / (inputs * error**2 + (found.auc - 0.5) ** 2 or 1)
        return replace(found, auc_error=error * float(np.sqrt(1 + noise)))

    def _random(self, name: str, fold: int) -> np.random.Generator:
        return self._processes[name].random(self._config.seed, fold)

    def confusion(self) -> pd.DataFrame:
        """How often a set of each process is likeliest under each."""
        rows, outputs = [], self._model.outputs
        for r in self._config.events_per_sample:
            for name in self._processes:
                found = np.zeros(len(outputs))
                for fold, pool in enumerate(self._pools(name)):
                    sets = pool.sets(r, self._random(name, fold), TEST_SETS // 2)
                    best = self._all[sets.members].sum(axis=1).argmax(axis=1)
                    found += np.bincount(best, sets.weights, len(outputs))
                shares = dict(zip(outputs, found / found.sum(), strict=True))
                rows += [(r, name, other, shares[other]) for other in self._processes]
        return pd.DataFrame(rows, columns=["events_per_sample", "true", "predicted", "fraction"])

    def events_needed(self) -> pd.DataFrame:
        rows = [(a, b, self._needed(a, b)) for a, b in pairs(self._processes)]
        return pd.DataFrame(rows, columns=["a", "b", "events"]).astype({"events": "Int64"})

    def _needed(self, a: str, b: str) -> int | None:
        """The fewest events for which a threshold is right 95% of the time on either process."""
        names, ratios = (a, b), self.ratios(a, b)
        pools = [Pool.joined([(pool, 1.0) for pool in self._pools(name)]) for name in names]
        means = np.array([np.average(ratios[p.rows], weights=p.chances) for p in pools])
        spreads = np.sqrt([np.cov(ratios[p.rows], aweights=p.chances) for p in pools])
        error = np.sqrt(np.sum(spreads**2 / [effective_events(p.weights) for p in pools]))
        if means[0] - means[1] <= SIGNIFICANT * error:
            return None
        gaussian = int(np.ceil((ndtri(CONFIDENCE) * spreads.sum() / (means[0] - means[1])) ** 2))
        if gaussian > LARGEST_DRAWN_SET:
            return gaussian
        shape = TEST_SETS, 3 * gaussian + 10
        low, high = (
            np.quantile(
                ratios[pool.drawn(int(np.prod(shape)), self._random(name, 0))]
                .reshape(shape)
                .cumsum(axis=1),
                tail,
                axis=0,
            )
            for name, pool, tail in zip(names, pools, (1 - CONFIDENCE, CONFIDENCE), strict=True)
        )
        return int(np.argmax(low > high)) + 1 if np.any(low > high) else shape[1]
