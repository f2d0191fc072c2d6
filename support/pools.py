"""Where tasks run on this machine: in threads, or in processes that end with their parent."""

import os
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pickle import PicklingError
from threading import Event, Thread
from typing import Any

import loky
import psutil

from bsmkit.support.errors import InputError
from bsmkit.support.stopping import until

QUEUED = 4  # tasks for each worker: none waits for work, and no results pile up in memory
UNSENDABLE = (
    "A Python function cannot be sent to a worker: it holds something that cannot be pickled, "
    "such as an open file. Open that inside the function, or use one worker."
)
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Or glibc would give each large array's pages back, and fault them in again for the next.
_KEPT_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**27), "MALLOC_MMAP_THRESHOLD_": str(2**25)}
_KEPT_MEMORY["LOKY_MAX_MEMORY_LEAK_SIZE"] = "2e9"  # or a large chunk would pass for a leak


@dataclass(frozen=True)
class Pool:
    """Workers that are set to do one kind of work."""

    submit: Callable[[Any], Future]
    room: Callable[[], int]
    """How many tasks may be under way."""
    result: Callable[[Future], Any] = Future.result


@contextmanager
def in_threads(work: Callable[[Any], Any], workers: int, queued: int) -> Iterator[Pool]:
    """After an error the running tasks may finish. After Ctrl-C they are told to stop."""
    threads, dropped = ThreadPoolExecutor(workers), Event()

    def submit(task: Any) -> Future:
        return threads.submit(until, dropped.is_set, work, task)

    try:
        yield Pool(submit, lambda: queued * workers)
    except Exception:
        threads.shutdown(cancel_futures=True)
        raise
    finally:
        dropped.set()
        threads.shutdown(cancel_futures=True)


@contextmanager
def in_processes(work: Callable[[Any], Any], workers: int) -> Iterator[Pool]:
    """They are spawned, since a fork hangs once JAX has started, and wait for the next work."""

    def submit(task: Any) -> Future:
        try:
            return _processes(workers).submit(work, task)
        except loky.BrokenProcessPool as error:
            failed: Future = Future()
            failed.set_exception(error)
            return failed

    try:
        yield Pool(submit, lambda: QUEUED * workers)
    except BaseException as error:
        end_processes(workers)
        if isinstance(error, PicklingError):
            raise InputError(UNSENDABLE) from error
        raise


def end_processes(workers: int) -> None:
    _processes(workers).shutdown(kill_workers=True)


def _processes(workers: int) -> Any:
    """A pool that has lost a worker is replaced."""
    return loky.get_reusable_executor(
        workers,
        timeout=300,
        env=_ONE_THREAD | _KEPT_MEMORY,
        initializer=_follow,
        initargs=(os.getpid(),),
    )


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even by `kill -9`."""

    def wait() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=wait, daemon=True).start()
