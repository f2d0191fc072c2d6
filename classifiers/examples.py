"""The events that a classifier learns from, and how their weights count."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bsmkit.classifiers.schema import Outputs

BACKGROUND = 0
FEWEST_SIGNAL_DRAWS = 0.25  # of all draws
_COLUMNS = ("rows", "events", "process", "weights", "parameters")


@dataclass(frozen=True)
class Examples:
    """Rows of a table. Process 0 is the background; signals count from 1.

    With a `task`, the process is the class, or has a bit for each label.
    """

    rows: np.ndarray
    events: np.ndarray
    process: np.ndarray
    weights: np.ndarray
    parameters: np.ndarray
    """A column for each parameter of a parameterised network. The background's are drawn."""
    task: Outputs | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: np.ndarray | slice) -> Examples:
        return replace(self, **{name: getattr(self, name)[index] for name in _COLUMNS})

    def sampled(self, count: int) -> Examples:
        """At most so many, chosen by their hashes, so that no order of rows matters."""
        return self[np.argsort(self.events, kind="stable")[:count]]

    def joined(self, other: Examples) -> Examples:
        both: dict[str, Any] = {
            name: np.concatenate([getattr(some, name) for some in (self, other)])
            for name in _COLUMNS
        }
        return replace(self, **both)

    @property
    def labels(self) -> np.ndarray:
        return (self.process != BACKGROUND).astype(np.float32)

    @property
    def targets(self) -> np.ndarray:
        """A column of 0 and 1 for each label."""
        return (self.process[:, None] >> np.arange(self.task.size if self.task else 1)) & 1

    @property
    def outputs(self) -> Outputs:
        """A network has an output for each signal, unless a parameter tells them apart."""
        return self.task or Outputs(size=1 if self.parameters.shape[1] else int(self.process.max()))

    def balanced_weights(self, power: float, signal_share: float = 0.5) -> np.ndarray:
        """sign(w) |w|^power, adding up to 1/2 in the signals, which is their share of all.

        The signals weigh the same. With a power of 1 and a share of one half, these are the
        class-normalised weights of arXiv:1912.04220, eq. 1. Classes all weigh the same, and
        labels keep their shares.
        """
        weights = np.sign(self.weights) * np.abs(self.weights.astype(np.float64)) ** power
        if self.task and self.task.kind == "labels":
            return weights / weights.sum()
        totals = np.bincount(self.process, weights, minlength=1)
        # A few events of both signs can add up to nothing, and then have only their sizes.
        totals = np.where(totals > 0, totals, np.bincount(self.process, abs(weights), minlength=1))
        shares = (totals > 0).astype(float)
        if self.task:
            shares /= shares.sum()
        else:
            shares /= 2 * (shares[1:].sum() or 1)
            shares[BACKGROUND] = (1 - signal_share) / signal_share / 2
        return weights * (shares / np.where(totals > 0, totals, 1))[self.process]

    def with_drawn_parameters(self, random: np.random.Generator) -> np.ndarray:
        """The background takes the signals' values, so that they alone tell nothing."""
        if self.parameters.shape[1] == 0 or not self.labels.any():
            return self.parameters
        _, first = np.unique(self.process, return_index=True)
        choices = self.parameters[first[self.process[first] != BACKGROUND]]
        drawn = choices[random.integers(len(choices), size=len(self))]
        return np.where(self.process[:, None] == BACKGROUND, drawn, self.parameters)

    def weighted(self, weights: np.ndarray, random: np.random.Generator) -> Examples:
        """The examples as a loss takes them."""
        return replace(self, weights=weights, parameters=self.with_drawn_parameters(random))

    def drawn(self, count: int, weights: np.ndarray, random: np.random.Generator) -> Examples:
        """So many events, whose mean loss estimates the sum over all with these weights.

        An event is drawn as the root of its weight, and carries the other root. So neither do
        light events go unseen, nor does a heavy one swamp its batch.
        """
        roots = np.sqrt(np.abs(weights))
        is_signal = ((self.process != BACKGROUND) & (self.task is None)).astype(np.int8)
        sums = np.bincount(is_signal, roots, minlength=2).clip(min=np.finfo(float).tiny)
        share = np.clip(np.average(is_signal, weights=roots**2), FEWEST_SIGNAL_DRAWS, 0.5)
        chances = roots * (np.array([1 - share, share]) / sums)[is_signal]
        reach = np.cumsum(chances)
        # Evenly spaced draws have the right mean, and less scatter than independent ones.
        places = (np.arange(count) + random.random()) * (reach[-1] / count)
        index = random.permutation(np.searchsorted(reach, places).clip(max=len(self) - 1))
        return self[index].weighted(weights[index] * reach[-1] / chances[index], random)
