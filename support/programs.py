"""The one way to run an outside program: no shell, a folder of its own, and a log."""

import subprocess
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path

from bsmkit.support.errors import InputError
from bsmkit.support.stopping import stop_if_dropped


@dataclass(frozen=True)
class Ended:
    code: int | None
    """The exit status, or minus the signal that ended it. None if it ran out of time."""
    log: Path

    def last_lines(self, count: int = 10) -> list[str]:
        with self.log.open(encoding="utf-8", errors="replace") as file:
            return list(deque(filter(None, map(str.rstrip, file)), count))


def run_program(
    arguments: Sequence[str | Path],
    *,
    folder: Path,
    log: Path,
    timeout: float | None = None,
    environment: Mapping[str, str] | None = None,
) -> Ended:
    """Wait for the program. If the wait ends early, so does the program with all it started."""
    with log.open("wb") as output, _mortal_group() as group:
        try:
            process = subprocess.Popen(
                arguments,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                process_group=group,
            )
        except OSError as error:
            raise InputError(
                f"{arguments[0]}: cannot be started ({error.strerror}). Check the path."
            ) from None
        try:
            return Ended(_status(process, time.monotonic() + (timeout or inf)), log)
        finally:
            process.kill()
            process.wait()


@contextmanager
def _mortal_group() -> Iterator[int]:
    """A process group that dies when its leader's input closes, as it does even on `kill -9`."""
    words = ["/bin/sh", "-c", "read _; kill -9 0"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, process_group=0) as leader:
        yield leader.pid


def _status(process: subprocess.Popen, deadline: float) -> int | None:
    while (left := deadline - time.monotonic()) > 0:
        stop_if_dropped()
        with suppress(subprocess.TimeoutExpired):
            return process.wait(min(left, 0.5))
    return None
