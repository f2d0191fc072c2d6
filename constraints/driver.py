"""Running ScannerS's `scan` and `check` in many processes, each in a folder of its own."""

import os
import signal
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path

import numpy as np
import pyarrow as pa

from bsmkit.constraints.builds import Program
from bsmkit.constraints.ini import CONSTRAINTS, Ini
from bsmkit.constraints.model import Columns, Ranges, joined, length, rows_of
from bsmkit.support.errors import BsmkitError, InputError
from bsmkit.support.executor import Executor
from bsmkit.support.programs import Ended, run_program
from bsmkit.support.progress import track
from bsmkit.support.table_writing import table_writer
from bsmkit.support.tables import INDEX, Table

TIMEOUT = 3600.0  # seconds for each process
# The shares of the work do not depend on the number of workers, so neither do the points.
PROCESSES, FEWEST_ROWS, MOST_ROWS = 64, 10, 1000
TIMED_OUT = "ran out of time"
_CAUSES = {
    103: "could not read its config",
    104: "could not convert a value",
    105: "refused a severity or found no input",
    106: "lacked a subcommand, an input or a range",
    109: "did not know an argument",
    114: "wanted two numbers for a range",
    -signal.SIGABRT: "aborted",
}


@dataclass(frozen=True)
class Job:
    places: range
    """Its share of all the points."""
    seed: int = 0
    points: Columns | None = None
    """Those to check. Without them the job is a scan."""


@dataclass(frozen=True)
class Outcome:
    job: Job
    rows: Columns | None
    """The rows that the process finished. INDEX holds their places."""
    problem: str | None
    last_words: str


@dataclass
class Driver:
    program: Program
    severities: Mapping[str, str]
    """Any other constraint is ignored: it gives its label, and drops no point."""
    executor: Executor
    timeout: float = TIMEOUT
    _has_run: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        if not self.timeout > 0:
            raise InputError(f"timeout: {self.timeout:g} seconds are too few. Give more than 0.")

    def scan(self, box: Ranges, points: int, seed: int) -> Iterator[Outcome]:
        shares = self._shares(points)
        seeds = np.random.default_rng(seed % 2**64).choice(2**31, len(shares), replace=False)
        return self._run(list(map(Job, shares, seeds.tolist(), strict=True)), box)

    def check(self, points: Columns) -> Iterator[Outcome]:
        """The points have the names of ScannerS's `check`."""
        inputs = {name: points[name] for name in self.program.model.inputs}
        shares = self._shares(length(inputs))
        return self._run([Job(s, points=rows_of(inputs, np.array(s))) for s in shares], {})

    def _shares(self, points: int) -> list[range]:
        size = int(np.clip(ceil(points / PROCESSES), FEWEST_ROWS, MOST_ROWS))
        alone = [] if self._has_run or not points else [range(1)]
        return alone + [range(k, min(k + size, points)) for k in range(len(alone), points, size)]

    def _run(self, jobs: list[Job], box: Ranges) -> Iterator[Outcome]:
        # Left unmentioned, a constraint would be applied. One that the build lacks does no harm.
        config = Ini(box, dict.fromkeys(CONSTRAINTS, "ignore") | dict(self.severities)).text
        if jobs and not self._has_run:
            # HiggsBounds and HiggsSignals write caches at their first start, so one goes alone.
            first = self._process(jobs.pop(0), config)
            if first.problem and not first.rows:
                raise BsmkitError(self._why_nothing(first))
            self._has_run = True
            yield first
        outcomes = self.executor.map_in_threads(lambda job: self._process(job, config), jobs)
        yield from track(outcomes, "Running ScannerS", len(jobs))

    def _process(self, job: Job, config: str) -> Outcome:
        with tempfile.TemporaryDirectory(prefix="bsmkit-scanners-") as name:
            folder = Path(name)
            (folder / "config.ini").write_text(config, encoding="utf-8")
            command = ["scan", "-n", str(len(job.places)), "--seed", str(job.seed)]
            if job.points:
                command, table = ["check", "in.tsv"], pa.table(job.points)
                with table_writer(folder / "in.tsv", table, index=True) as write:
                    write(table)
            ended = run_program(
                [self.program.path, "out.tsv", "--config", "config.ini", *command],
                folder=folder,
                log=folder / "log",
                timeout=self.timeout,
            )
            if rows := _finished_rows(folder / "out.tsv"):
                rows[INDEX] = rows[INDEX].astype(int) + job.places.start
            return Outcome(job, rows, _problem(ended), " | ".join(ended.last_lines(3)))

    def _why_nothing(self, outcome: Outcome) -> str:
        start = f"{self.program.path}: {outcome.problem} before its first point."
        if outcome.problem != TIMED_OUT:
            return f"{start} Check the build. It said: {outcome.last_words or 'nothing'}"
        cause = "" if outcome.job.points else " The ranges may hold no allowed point: change them."
        return f"{start}{cause} If it only needs more than {self.timeout:g} s, raise --timeout."


def _problem(ended: Ended) -> str | None:
    if ended.code is None:
        return TIMED_OUT
    return f"{_CAUSES.get(ended.code, 'failed')} (status {ended.code})" if ended.code else None


def _finished_rows(path: Path) -> Columns | None:
    """The file is empty if no point survived, and a killed process may leave half a line."""
    content = path.read_bytes() if path.exists() else b""
    if content.count(b"\n") < 2:
        return None
    os.truncate(path, content.rindex(b"\n") + 1)
    table = Table(path)
    # As text, since ScannerS also writes inf and nan.
    batches = (batch.stored for batch in table.batches([], table.names))
    return joined(
        [
            {k: np.array(cells.cast("double")) for k, cells in zip(table.names, batch, strict=True)}
            for batch in batches
        ]
    )
