"""Sets of r events, as an experiment would see them, and how well their scores separate."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy.spatial import KDTree

from bsmkit.classifiers.metrics import placements, roc

FIRST_NEIGHBOURS = 16


@dataclass(frozen=True)
class Sets:
    members: np.ndarray
    """A row for each set, with its events' rows."""
    weights: np.ndarray
    independent: float
    """How many sets the events are worth, however many were drawn from them."""

    def __len__(self) -> int:
        return len(self.members)


def effective_events(weights: np.ndarray) -> float:
    return float(weights.sum() ** 2 / np.square(weights).sum()) if weights.sum() > 0 else 0.0


def without_negative_weights(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Let each negative weight cancel among its nearest neighbours (arXiv:2109.07851)."""
    weights = weights.astype(float)
    if not (weights < 0).any():
        return weights
    ranks = values.argsort(axis=0, kind="stable").argsort(axis=0)
    tree, count = KDTree(ranks), len(weights)
    for seed in np.flatnonzero(weights < 0):
        reach = FIRST_NEIGHBOURS
        while weights[seed] < 0:
            near = np.atleast_1d(tree.query(ranks[seed], min(reach, count))[1])
            enough = np.flatnonzero(np.cumsum(weights[near]) >= 0)
            if len(enough) or reach >= count:
                cell = near[: enough[0] + 1] if len(enough) else near
                sizes = np.abs(weights[cell])
                weights[cell] = sizes * max(weights[cell].sum(), 0) / sizes.sum()
            reach *= 4
    return weights


@dataclass(frozen=True)
class Pool:
    """Events that may be grouped together: all are for training, or all for one test."""

    rows: np.ndarray
    weights: np.ndarray
    chances: np.ndarray
    """The weights without negative ones."""

    @staticmethod
    def joined(parts: Sequence[tuple[Pool, float]]) -> Pool:
        """Several pools as one, each with its share of the weight."""
        scaled = [
            (p.rows, *(w * share / w.sum() for w in (p.weights, p.chances))) for p, share in parts
        ]
        return Pool(*map(np.concatenate, zip(*scaled, strict=True)))

    def drawn(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Rows, each as often as its weight asks. Equal weights give all once before any twice."""
        size, reach = len(self.rows), np.cumsum(self.chances)
        rounds = [self.rows[:0]]
        for _ in range(ceil(count / size)):
            places = (np.arange(size) + random.random()) * (reach[-1] / size)
            chosen = np.searchsorted(reach, places).clip(max=size - 1)
            rounds.append(self.rows[random.permutation(chosen)])
        return np.concatenate(rounds)[:count]

    def sets(self, r: int, random: np.random.Generator, at_least: int = 0) -> Sets:
        """The events dealt out into sets of r, and dealt again until there are enough."""
        worth, whole = effective_events(self.weights) / r, max(len(self.rows) // r, 1)
        if r == 1:
            return Sets(self.rows[:, None], self.weights, worth)
        deals = [self.drawn(whole * r, random) for _ in range(max(ceil(at_least / whole), 1))]
        members = np.reshape(deals, (-1, r))
        return Sets(members, np.ones(len(members)), worth)

    def mixed_sets(
        self, others: Pool, share: float, r: int, random: np.random.Generator, at_least: int = 0
    ) -> Sets:
        """Each event of a set is one of these with the chance `share`, and else of the others."""
        parts = (self, share), (others, 1 - share)
        whole = min(len(pool.rows) / part for pool, part in parts) // r
        own = random.random((max(int(whole), at_least, 1), r)) < share
        members = np.empty(own.shape, int)
        members[own], members[~own] = (
            self.drawn(int(own.sum()), random),
            others.drawn(int((~own).sum()), random),
        )
        worth = min(effective_events(pool.weights) / part for pool, part in parts) / r
        return Sets(members, np.ones(len(members)), min(worth, len(members)))


def auc_of_sets(
    scores: tuple[np.ndarray, np.ndarray], sets: tuple[Sets, Sets]
) -> tuple[float, float]:
    """The chance that a set of the first kind outscores one of the second, and its error.

    The error is DeLong's for the independent sets. Dealing again can only lower the true one
    (Hoeffding, Ann. Math. Stat. 19 (1948) 293), and for sums of scores hardly does.
    """
    first = np.repeat([True, False], [len(some) for some in sets])
    joined, weights = np.concatenate(scores), np.concatenate([some.weights for some in sets])
    # Neither tied scores nor a perfect separation make a few sets certain.
    untied = np.lexsort((np.random.default_rng(0).random(len(joined)), joined)).argsort()
    beaten = placements(untied, first, weights)
    variance = 0.25 / (sets[0].independent * sets[1].independent)
    for own, some in zip((first, ~first), sets, strict=True):
        squares = (beaten[own] - np.average(beaten[own], weights=some.weights)) ** 2
        variance += np.average(squares, weights=some.weights**2) / some.independent
    return roc(joined, first, weights).auc, float(np.sqrt(variance))
