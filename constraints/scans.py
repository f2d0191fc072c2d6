"""The kinds of scan. Each gives labelled points in blocks, so that any number fits in memory."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

import numpy as np

from bsmkit.constraints.classes import ALLOWED, NO_CLASS, class_name, joint_classes
from bsmkit.constraints.exact import BLOCK, LABEL, is_physical, labelled, sieve
from bsmkit.constraints.model import Columns, Model, Ranges, length, rows_of
from bsmkit.constraints.sampling import in_box, unit_blocks
from bsmkit.constraints.surrogate import HIGGS, without_surrogate
from bsmkit.constraints.walkers import Walkers
from bsmkit.support.errors import InputError
from bsmkit.support.executor import Executor

TASK = 2 * BLOCK  # points
STARTING_POINTS = 2**16  # of the walkers
MAX_OVERRULED_PER_POINT = 20  # walk points that the review may reject for each requested point
PATIENCE = 10**7  # draws for each point found
NO_HIGGS_LABEL = "no Higgs label"
_SURROGATE_RANGE_HINT = (
    " A point outside the surrogate's ranges has no Higgs label and is not allowed; "
    "`bsmkit constraints models MODEL` lists those ranges."
)


@dataclass
class Scan:
    model: Model
    box: Ranges
    points: int
    sampler: str = "uniform"
    seed: int = 1
    higgs: Callable[[Columns], Columns] = without_surrogate
    review: Callable[[Columns], Columns] = lambda columns: columns
    """Sees each labelled block before any point of it is chosen, and may correct labels."""
    executor: Executor = field(default_factory=lambda: Executor(1))

    draws: int = field(default=0, init=False)
    rejected: Counter[str] = field(default_factory=Counter, init=False)
    unfilled: list[str] = field(default_factory=list, init=False)
    unclassed: bool = field(default=False, init=False)
    """Whether a part of the box was excluded because it has no Higgs label."""

    def every_draw(self) -> Iterator[Columns]:
        blocks = zip(range(self.points, 0, -TASK), self._unit(self.points, TASK), strict=False)
        units = (unit[:, :left] for left, unit in blocks)
        return map(self.review, self.executor.map_in_threads(self._labelled, units))

    def passing(self, applied: Collection[str], patience: int = PATIENCE) -> Iterator[Columns]:
        """The first physical draws that have, and pass, the label of each applied constraint."""

        model, box, higgs = self.model, self.box, self.higgs

        def sieved(unit: np.ndarray) -> tuple[Columns, dict[str, int]]:
            kept, rejected = sieve(model, in_box(box, unit), applied)
            return labelled(model, kept, higgs), rejected

        found = 0
        for block, rejected in self.executor.map_in_threads(sieved, self._unit(TASK, TASK)):
            self.draws += TASK
            self.rejected.update(rejected)
            block = self._without_failures(block, [name for name in applied if name != "Higgs"])
            # Only as many as are still wanted, since a review can cost seconds a point.
            while length(block) and found < self.points:
                head = self.review(rows_of(block, slice(self.points - found)))
                block = rows_of(block, slice(self.points - found, None))
                yield (kept := self._without_failures(head, applied))
                found += length(kept)
            if found == self.points:
                return
            if self.draws >= patience * (found + 1):
                raise InputError(self._why_so_few(found))

    def walking(self, *, allowed_only: bool = False) -> Iterator[Columns]:
        """As many points of each joint class that can be found, or all of the allowed one."""
        start = next(self._unit(STARTING_POINTS, STARTING_POINTS))
        first = self._labelled(start)
        labels = [LABEL + name for name in sorted(self.model.constraints)]
        known = np.isfinite(first[HIGGS][is_physical(first)])
        if known.any() or (allowed_only and self.higgs is not without_surrogate):
            labels, self.unclassed = [*labels, HIGGS], not known.all()

        def classify(unit: np.ndarray) -> np.ndarray:
            columns = self._labelled(unit)
            return np.where(is_physical(columns), joint_classes(columns, labels), NO_CLASS)

        walkers = Walkers(classify, start, self.seed)
        if allowed_only:
            walkers.keep(ALLOWED)
        if not len(walkers.classes):
            raise InputError(
                f"The ranges hold no {'allowed' if allowed_only else 'physical'} point that "
                f"{STARTING_POINTS:,} draws and the walks from them could find. Widen them; a "
                f"plain scan shows why its points fail.{_SURROGATE_RANGE_HINT * self.unclassed}"
            )
        wanted = [ALLOWED] if allowed_only else range(2 ** len(labels))
        self.unfilled = [class_name(c, labels) for c in wanted if c not in walkers.classes]
        applied = [name.removeprefix(LABEL) for name in labels]
        remaining_count = self.points
        while remaining_count:
            # The review can overrule the surrogate. Further steps replace the rejected points.
            walked_count = kept_count = 0
            for unit in walkers.points(remaining_count):
                block = self.review(self._labelled(unit))
                kept = self._without_failures(block, applied) if allowed_only else block
                walked_count, kept_count = walked_count + length(block), kept_count + length(kept)
                yield kept
            is_stuck = walked_count < remaining_count or self.rejected["Higgs"] > (
                MAX_OVERRULED_PER_POINT * self.points
            )
            remaining_count = 0 if is_stuck else remaining_count - kept_count

    def _unit(self, design: int, block: int) -> Iterator[np.ndarray]:
        return unit_blocks(self.box, self.sampler, self.seed, design, block)

    @property
    def _labelled(self) -> Callable[[np.ndarray], Columns]:
        """It holds only what a worker needs."""
        model, box, higgs = self.model, self.box, self.higgs
        return lambda unit: labelled(model, in_box(box, unit), higgs)

    def _without_failures(self, block: Columns, applied: Collection[str]) -> Columns:
        kept = is_physical(block)
        for name in applied:
            fails = kept & (block[LABEL + name] == 0)
            self.rejected[name] += int(fails.sum())
            kept &= ~fails
        if "Higgs" in applied and (unlabelled := kept & np.isnan(block[HIGGS])).any():
            self.rejected[NO_HIGGS_LABEL] += int(unlabelled.sum())
            self.unclassed = True
            kept &= ~unlabelled
        return rows_of(block, kept)

    def _why_so_few(self, found: int) -> str:
        counts = ", ".join(f"{name} {n:,}" for name, n in self.rejected.most_common() if n)
        return (
            f"The ranges gave {f'only {found:,}' if found else 'no'} allowed points in "
            f"{self.draws:,} draws. Rejected: {counts}. Change the ranges. If allowed points are "
            "only rare, `constraints scan --valid` goes further with --walk or more --patience."
            f"{_SURROGATE_RANGE_HINT * self.unclassed}"
        )
