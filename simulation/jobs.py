"""Jobs: each makes a range of a sample's events, and ends as a folder that is never changed."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from bsmkit.support.digest import digest
from bsmkit.support.errors import InputError

LARGEST_SEED = 900_000_000  # that Pythia and MadGraph take
JOB_FILE = "job.json"


class Job(BaseModel, frozen=True):
    format_version: Literal[1] = 1
    first: int
    last: int
    file: str
    file_bytes: int
    seeds: dict[str, int]
    versions: dict[str, str]
    seconds: float

    @property
    def span(self) -> range:
        return range(self.first, self.last + 1)


def span_name(span: range) -> str:
    return f"{span[0]}-{span[-1]}"


@dataclass(frozen=True)
class Shelf[Done: Job]:
    """The finished jobs of one sample and one set of settings."""

    folder: Path
    kind: type[Done]

    def finished(self) -> list[Done]:
        folders = (path for path in self.folder.glob("*") if re.fullmatch(r"\d+-\d+", path.name))
        return sorted(map(self._read, folders), key=lambda job: job.first)

    def file_of(self, job: Done) -> Path:
        return self.folder / span_name(job.span) / job.file

    def put(self, job: Done, work: Path) -> None:
        """Move a job's folder into place in one step."""
        (work / JOB_FILE).write_text(job.model_dump_json(indent=2), encoding="utf-8")
        self.folder.mkdir(parents=True, exist_ok=True)
        work.rename(self.file_of(job).parent)

    def _read(self, folder: Path) -> Done:
        try:
            job = self.kind.model_validate_json((folder / JOB_FILE).read_bytes())
            intact = folder.name == span_name(job.span)
            intact = intact and self.file_of(job).stat().st_size == job.file_bytes
        except FileNotFoundError, NotADirectoryError, ValidationError:
            intact = False
        if not intact:
            raise InputError(
                f"{folder}: is not as this version of bsmkit leaves a job. "
                "Move the folder away, and the job will run again."
            )
        return job


def missing_spans(wanted: range, done: Iterable[Job], size: int) -> Iterator[range]:
    """Ranges of at most `size` events that cover what the finished jobs do not."""
    start = wanted.start
    spans = sorted((job.span for job in done), key=lambda span: span.start)
    for span in [*spans, range(wanted.stop, wanted.stop)]:
        stop = min(span.start, wanted.stop)
        yield from (range(first, min(first + size, stop)) for first in range(start, stop, size))
        start = max(start, span.stop)


class Seeds:
    """Seeds that follow from the config's seed and a job's name, and never repeat in a folder."""

    def __init__(self, seed: int, done: Iterable[Job]) -> None:
        self._seed = seed
        self._used = {value for job in done for value in job.seeds.values()}

    def draw(self, sample: str, span: range, programs: Iterable[str]) -> dict[str, int]:
        return {program: self._unused(sample, span_name(span), program) for program in programs}

    def _unused(self, *name: str) -> int:
        seed = int(digest(self._seed, name), 16) % LARGEST_SEED + 1
        while seed in self._used:
            seed = seed % LARGEST_SEED + 1
        self._used.add(seed)
        return seed
