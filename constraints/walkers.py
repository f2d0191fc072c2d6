"""Filling rare classes by random walks that never leave their class.

The steps are those of differential evolution: along the difference of two other walkers, so they
take the size and the slant of a thin region. They are symmetric, so the walkers tend to an even
spread over their class. In a thin one that is slow, and successive points stay correlated.
"""

from collections.abc import Callable, Iterator

import numpy as np

from bsmkit.constraints.classes import NO_CLASS

SCOUTS, MOST_WALKERS = 128, 2048  # of a class
SETTLING_STEPS = 200  # after the last new class
FORGETTING_STEPS = 1000
STEPS_A_POINT = 40
SHORTEST_STEP, LONGEST_STEP = 0.08, 0.8  # of a difference
JITTER = 0.005  # lets walkers part that start on one point
IDLE_ROUNDS = 20


class Walkers:
    """`places` has the axes dimension, class and walker, and lies in the unit cube."""

    def __init__(
        self, classify: Callable[[np.ndarray], np.ndarray], start: np.ndarray, seed: int
    ) -> None:
        """Find the classes of the starting points, and then those that border on them."""
        self._classify, self._random = classify, np.random.default_rng([seed % 2**64, 1])
        self.classes = np.empty(0, int)
        self.places = np.empty((len(start), 0, SCOUTS))
        self._adopt(start, classify(start))
        calm = 0
        while len(self.classes) and calm < SETTLING_STEPS:
            calm = 0 if self._adopt(*self._step()) else calm + 1

    def keep(self, joint: int) -> None:
        """Go on with one class, which can then afford to forget where it was first found."""
        kept = self.classes == joint
        self.classes, self.places = self.classes[kept], np.tile(self.places[:, kept], 2)
        for _ in range(FORGETTING_STEPS * len(self.classes)):
            self._step()

    def points(self, count: int) -> Iterator[np.ndarray]:
        """Blocks with equally many distinct points of each class, unless a walk is stuck."""
        classes = len(self.classes)
        wanted = count // classes + (np.arange(classes) < count % classes)
        while self.places.shape[2] < min(int(wanted.max()), MOST_WALKERS):
            self.places = np.tile(self.places, 2)
            self._walk()
        idle = 0
        while wanted.any() and idle < IDLE_ROUNDS:
            moved = self._walk()
            taken = moved & (moved.cumsum(axis=1) <= wanted[:, None])
            wanted -= taken.sum(axis=1)
            idle = 0 if taken.any() else idle + 1
            yield self._random.permutation(self.places[:, taken], axis=1)

    def _walk(self) -> np.ndarray:
        """Returns which walkers moved."""
        before = self.places.copy()
        for _ in range(STEPS_A_POINT):
            self._step()
        return (self.places != before).any(axis=0)

    def _step(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns the places that were tried, and their classes."""
        random, shape = self._random, self.places.shape
        one, other = (self.places[..., random.permutation(shape[2])] for _ in range(2))
        direction = one - other + JITTER * (random.random(shape) - 0.5)
        # Most steps change every parameter, and the others only some.
        draws = random.random(shape)
        changes = draws <= np.maximum(3 * random.random(shape[1:]), draws.min(axis=0))
        reach = SHORTEST_STEP * (LONGEST_STEP / SHORTEST_STEP) ** random.random(shape[1:])
        tried = self.places + changes * direction * reach
        inside = ((tried > 0) & (tried < 1)).all(axis=0)
        found = np.full(shape[1:], NO_CLASS)
        found[inside] = self._classify(tried[:, inside])
        self.places = np.where(found == self.classes[:, None], tried, self.places)
        return tried[:, inside], found[inside]

    def _adopt(self, places: np.ndarray, classes: np.ndarray) -> bool:
        """Give each new class its walkers. Returns whether there was one."""
        new = np.setdiff1d(classes, [NO_CLASS, *self.classes])
        for joint in new:
            members = np.resize(np.flatnonzero(classes == joint), SCOUTS)
            self.places = np.concatenate([self.places, places[:, None, members]], axis=1)
            self.classes = np.append(self.classes, joint)
        return len(new) > 0
