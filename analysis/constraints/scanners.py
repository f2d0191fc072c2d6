"""Labelling points with a user's build of ScannerS."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from bsmkit.analysis.constraints.output import Labelled, write_points
from bsmkit.analysis.constraints.points import PathName, Points, read_points, refuse_same_file
from bsmkit.constraints.builds import Program, program_in
from bsmkit.constraints.catalogue import find_model
from bsmkit.constraints.driver import TIMED_OUT, TIMEOUT, Driver, Outcome
from bsmkit.constraints.exact import UNPHYSICAL, is_physical, labelled
from bsmkit.constraints.ini import known_name, read_ini
from bsmkit.constraints.model import joined, length, rows_of
from bsmkit.constraints.sampling import Changes, points_and_seed, scan_settings
from bsmkit.constraints.scans import Scan
from bsmkit.support.errors import InputError
from bsmkit.support.executor import Workers, executor_for
from bsmkit.support.files import refuse_foreign
from bsmkit.support.table_writing import check_extension, refuse_other_table
from bsmkit.support.tables import INDEX, Table

UNFINISHED = "unfinished"


def scanners_scan(
    build: PathName,
    model: str,
    out: PathName,
    *,
    points: int | None = None,
    ranges: PathName | None = None,
    changes: Changes | None = None,
    apply: Collection[str] = (),
    ignore: Collection[str] = (),
    skip: Collection[str] = (),
    seed: int | None = None,
    timeout: float = TIMEOUT,
    workers: Workers = None,
) -> Labelled:
    """Run ScannerS's `scan`. A constraint is ignored, and so gives a label, unless told otherwise.

    A process that fails, or runs for `timeout` seconds, leaves the rows that it had finished.
    """
    refuse_foreign(Path(out))  # in ScannerS's form, it could be any run's
    program = program_in(Path(build), find_model(model))
    ini = scan_settings(program.model, Path(ranges) if ranges else None, changes)
    points, seed = points_and_seed(ini, points, seed)
    chosen = _severities(program, ini.severities, apply=apply, ignore=ignore, skip=skip)
    driver, problems = Driver(program, chosen, executor_for(workers), timeout), _Problems()
    # In seconds, the exact constraints show an empty box that ScannerS would search for ever.
    exact = [name for name in _applied(driver) if name in program.model.constraints]
    list(Scan(program.model, ini.ranges, 1).passing(exact))

    def blocks() -> Iterator[Points]:
        for outcome in problems.noted(driver.scan(ini.ranges, points, seed)):
            if outcome.rows:
                yield Points({k: values for k, values in outcome.rows.items() if k != INDEX})

    result = replace(write_points(blocks(), Path(out)), applied=_applied(driver))
    short = [f"Only {result.rows:,} of {points:,} points were found."] * (result.rows < points)
    return result.with_notes(*problems.notes, *short)


def scanners_check(
    build: PathName,
    model: str,
    points: PathName,
    out: PathName,
    *,
    config: PathName | None = None,
    apply: Collection[str] = (),
    ignore: Collection[str] = (),
    skip: Collection[str] = (),
    timeout: float = TIMEOUT,
    workers: Workers = None,
) -> Labelled:
    """Run ScannerS's `check`, with the severities of an INI file and of these arguments.

    Only rows that fail an applied constraint are dropped. Any other row without a result keeps
    its inputs, and the column `unphysical` or `unfinished` says why.
    """
    refuse_same_file(out, points, config)
    refuse_other_table(Path(out), UNPHYSICAL)
    check_extension(Path(out))
    program = program_in(Path(build), scalar := find_model(model))
    in_file = read_ini(Path(config), scalar.ranges).severities if config else {}
    chosen = _severities(program, in_file, apply=apply, ignore=ignore, skip=skip)
    driver, problems = Driver(program, chosen, executor_for(workers), timeout), _Problems()
    blocks = list(read_points(scalar, Table(Path(points))))
    exact = labelled(scalar, joined([block.columns for block in blocks]))
    count, sent = length(exact), np.flatnonzero(is_physical(exact))

    columns, unfinished = {}, np.full(count, None)
    dropped = np.zeros(count, bool)
    for outcome in problems.noted(driver.check(rows_of(exact, sent))):
        results, share = dict(outcome.rows or {}), sent[outcome.job.places]
        done = sent[results.pop(INDEX, np.empty(0, int))]
        for name, values in results.items():
            if name not in columns:
                columns[name] = (
                    np.array(exact[name]) if name in scalar.inputs else np.full(count, np.nan)
                )
            columns[name][done] = values
        # A process that stopped early had dealt with the rows up to its last, and not the rest.
        missing = np.setdiff1d(share, done)
        unseen = missing > done.max(initial=-1) if outcome.problem else np.zeros(len(missing), bool)
        unfinished[missing] = np.where(unseen, f"ScannerS {outcome.problem}", "ScannerS dropped it")
        dropped[missing[~unseen]] = bool(_applied(driver))

    columns = columns or {name: exact[name] for name in scalar.inputs}
    columns |= {UNPHYSICAL: exact[UNPHYSICAL], UNFINISHED: unfinished}
    others = {
        name: pa.concat_arrays([block.others[name] for block in blocks]).filter(pa.array(~dropped))
        for name in blocks[0].others
    }
    result = write_points([Points(rows_of(columns, ~dropped), others)], Path(out))
    lost = [f"{dropped.sum():,} points failed an applied constraint."] * bool(dropped.any())
    return replace(result, applied=_applied(driver)).with_notes(*problems.notes, *lost)


def _severities(
    program: Program, in_file: Mapping[str, str], **by_severity: Collection[str]
) -> dict[str, str]:
    chosen: dict[str, str] = {}
    for severity, names in by_severity.items():
        for given in [names] if isinstance(names, str) else names:
            name = known_name(given, program.constraints, f"{program.path}, --{severity}")
            if chosen.setdefault(name, severity) != severity:
                raise InputError(f"{name}: is to {chosen[name]} and to {severity}. Choose one.")
    return {**in_file, **chosen}


def _applied(driver: Driver) -> tuple[str, ...]:
    return tuple(k for k in driver.program.constraints if driver.severities.get(k) == "apply")


class _Problems:
    def __init__(self) -> None:
        self._counts, self._last_words = Counter[str](), dict[str, str]()

    def noted(self, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
        for outcome in outcomes:
            if outcome.problem:
                self._counts[outcome.problem] += 1
                self._last_words[outcome.problem] = outcome.last_words
            yield outcome

    @property
    def notes(self) -> list[str]:
        return [
            f"ScannerS {problem} in {count} of its processes, whose finished rows are kept. "
            + (
                "Raise --timeout."
                if problem == TIMED_OUT
                else f"It said: {self._last_words[problem]}"
            )
            for problem, count in self._counts.items()
        ]
