"""Checking and scanning: the exact constraints, with the Higgs label from a surrogate."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from threadpoolctl import threadpool_limits

from bsmkit.analysis.constraints.output import Labelled, write_points
from bsmkit.analysis.constraints.points import PathName, Points, read_points, refuse_same_file
from bsmkit.analysis.constraints.referral import Referee, Referral
from bsmkit.analysis.constraints.surrogates import RANGES, load_surrogate
from bsmkit.constraints.catalogue import find_model
from bsmkit.constraints.exact import UNPHYSICAL, evaluate, labelled
from bsmkit.constraints.model import Columns, Model, length
from bsmkit.constraints.sampling import Changes, points_and_seed, scan_settings
from bsmkit.constraints.scans import PATIENCE, Scan
from bsmkit.constraints.surrogate import HIGGS, without_surrogate
from bsmkit.support.errors import InputError
from bsmkit.support.executor import Workers, executor_for
from bsmkit.support.files import refuse_foreign
from bsmkit.support.progress import track
from bsmkit.support.table_writing import refuse_other_table
from bsmkit.support.tables import Table

MOST_THREADS = 3  # more would only wait for the writer, each with its blocks in memory
SLOW_SEARCH = 10**7  # draws


def label(model: str, points: Mapping[str, Any], *, surrogate: PathName | None = None) -> Columns:
    """The columns of `check` for points in memory: a DataFrame, or arrays and numbers by name."""
    return evaluate(model, points, _Labeller(model, surrogate).higgs)


def check(
    model: str,
    points: PathName,
    out: PathName,
    *,
    surrogate: PathName | None = None,
    referral: Referral | None = None,
    workers: Workers = None,
) -> Labelled:
    """Label each row of a table, in order. Its other columns are passed on."""
    labeller, table = _Labeller(model, surrogate, referral, workers), Table(Path(points))
    labeller.protect(out, points)
    found, higgs = labeller.model, labeller.higgs

    def with_labels(given: Points) -> Points:
        return replace(given, columns=labelled(found, given.columns, higgs))

    blocks = labeller.threads.map_in_threads(with_labels, read_points(labeller.model, table))
    reviewed = (replace(block, columns=labeller.review(block.columns)) for block in blocks)
    return labeller.write(reviewed, out).with_notes(*table.notes)


def scan(
    model: str,
    out: PathName,
    *,
    points: int | None = None,
    ranges: PathName | None = None,
    changes: Changes | None = None,
    keep: Literal["all", "physical", "valid", "balanced"] = "all",
    walk: bool = False,
    sampler: Literal["uniform", "lhs", "sobol"] = "uniform",
    seed: int | None = None,
    patience: int | None = None,
    surrogate: PathName | None = None,
    referral: Referral | None = None,
    workers: Workers = None,
) -> Labelled:
    """Draw and label so many points, in the ranges of an INI file or else the model's own.

    `changes` replaces single ranges, as in {"mHb": (200, 600)}. With `walk`, valid points come
    from random walks, as balanced ones always do. A search by draws gives up when it has made
    `patience` of them (by default 10⁷) for each point that it found.
    """
    if keep not in ("all", "physical", "valid", "balanced"):
        raise InputError(f'keep: "{keep}" is unknown. Give all, physical, valid or balanced.')
    if walk and keep != "valid":
        raise InputError("--walk finds allowed points. Use it with --valid, or leave it out.")
    if patience is not None and (walk or keep in ("all", "balanced")):
        raise InputError(
            "--patience applies only to --physical, and to --valid without --walk. Remove it."
        )
    if patience is not None and patience < 1:
        raise InputError(f"--patience: {patience} is not a positive number of draws.")
    labeller = _Labeller(model, surrogate, referral, workers)
    labeller.protect(out, ranges)
    ini = scan_settings(labeller.model, Path(ranges) if ranges else None, changes)
    points, seed = points_and_seed(ini, points, seed)
    job = Scan(
        *(labeller.model, ini.ranges, points, sampler, seed),
        *(labeller.higgs, labeller.review, labeller.threads),
    )
    learned = () if labeller.higgs is without_surrogate else ("Higgs",)
    applied = (*labeller.model.constraints, *learned) if keep == "valid" else ()
    if walk or keep == "balanced":
        blocks = job.walking(allowed_only=keep == "valid")
    else:
        blocks = job.every_draw() if keep == "all" else job.passing(applied, patience or PATIENCE)
    result = labeller.write(map(Points, _tracked(blocks, points)), out)
    result = replace(result, applied=applied, unfilled=tuple(job.unfilled))
    if "apply" in ini.severities.values() and keep != "valid":
        result = result.with_notes(f'"apply" in {ranges} is only for ScannerS. Here it is --valid.')
    return result.with_notes(*_scan_notes(job, result, keep))


def _scan_notes(job: Scan, result: Labelled, keep: str) -> Iterator[str]:
    if keep == "valid":
        higgs = "" if "Higgs" in result.applied else " Higgs was applied to no point."
        yield f"Applied: {', '.join(result.applied)}.{higgs}"
    if job.unclassed:
        yield "The ranges reach beyond the surrogate's. No point was taken from there."
    if keep == "valid" and job.draws > SLOW_SEARCH:
        yield f"This took {job.draws:,} draws. --walk is faster, but its points are correlated."
    if result.unfilled:
        yield f"No point was found in these classes: {'; '.join(result.unfilled)}."
    if result.rows < job.points:
        yield f"{job.points - result.rows:,} points are missing, since walks got stuck."


def _tracked(blocks: Iterable[Columns], points: int) -> Iterator[Columns]:
    steps, done, shown = track(range(100), "Scanning, percent", 100), 0, 0
    try:
        next(steps)
        for block in blocks:
            yield block
            done += length(block)
            for _ in range(shown, shown := 100 * done // points):
                next(steps, None)
    finally:
        del steps  # ends the bar before an error is printed


class _Labeller:
    """What checks and scans share: the surrogate, the referee, and the notes on both."""

    def __init__(
        self,
        model: str,
        folder: PathName | None,
        referral: Referral | None = None,
        workers: Workers = None,
    ) -> None:
        self.model: Model = find_model(model)
        self._surrogate, executor = load_surrogate(self.model, folder), executor_for(workers)
        self.higgs = self._surrogate.labels if self._surrogate else without_surrogate
        self.threads = replace(executor, workers=min(executor.workers, MOST_THREADS))
        self._training = referral.training if referral else None
        self._referee = referral and Referee(referral, self.model, self._surrogate, executor)

    def protect(self, out: PathName, source: PathName | None) -> None:
        refuse_same_file(out, source)
        refuse_same_file(self._training, out, source)
        refuse_other_table(Path(out), UNPHYSICAL)
        if self._training:
            refuse_foreign(Path(self._training))

    def review(self, block: Columns) -> Columns:
        return self._referee.review(block) if self._referee else block

    def write(self, blocks: Iterable[Points], out: PathName) -> Labelled:
        lacking = (
            f"{HIGGS} is empty, since {self.model.name} has no surrogate. A build of ScannerS "
            "gives it, with `bsmkit constraints scanners check`."
        )
        with threadpool_limits(1):
            about = self._surrogate.origin if self._surrogate else lacking
            result = write_points(blocks, Path(out), [about])
        notes = [self._referee.finish()] if self._referee else []
        if self._surrogate and (outside := result.empty["Higgs"] - result.unphysical):
            notes.append(
                f"{HIGGS} is empty for {outside:,} points outside the surrogate's ranges. They are "
                f"in its {RANGES}; `bsmkit constraints models {self.model.name}` lists the usual."
            )
        if result.unphysical:
            notes.append(
                f"ScannerS would drop {result.unphysical:,} of the points, whatever their labels. "
                f'The column "{UNPHYSICAL}" says why.'
            )
        return result.with_notes(*notes)
