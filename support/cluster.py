"""Running tasks on a `dask.distributed` cluster.

Work, tasks and results travel as bytes that Dask never opens. So the scheduler needs no bsmkit,
a worker's version is checked before it loads anything, and no URL's token reaches Dask's logs.
"""

import asyncio
import time
import traceback
import warnings
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any
from uuid import uuid4

import cloudpickle
import numpy as np
from distributed import Client, KilledWorker, get_worker
from distributed.deploy import Cluster as Deployment
from threadpoolctl import threadpool_limits

from bsmkit.support.digest import edition
from bsmkit.support.errors import BsmkitError, InputError
from bsmkit.support.pools import QUEUED, UNSENDABLE, Pool
from bsmkit.support.progress import console
from bsmkit.support.stopping import until
from bsmkit.support.urls import without_secrets

CONNECT_SECONDS = 10
FEWEST_QUEUED = 16  # so that an adaptive cluster sees a reason to grow

_LOADING = Lock()
_loaded: dict[int, Callable[[Any], Any]] = {}


@dataclass(frozen=True)
class Cluster:
    scheduler: Any
    """An address, a client, or a cluster such as dask-jobqueue's."""
    marker: Path | None = None
    """A file that each worker must see."""

    def connected(self) -> AbstractContextManager[Client]:
        if isinstance(self.scheduler, Client):
            return nullcontext(self.scheduler)
        try:
            return Client(self.scheduler, set_as_default=False, timeout=CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(
                f"{self.scheduler}: no Dask scheduler answers here ({error}). "
                "Give its address, as in tcp://host:8786."
            ) from None

    @contextmanager
    def pool(self, work: Callable[[Any], Any]) -> Iterator[Pool]:
        with self.connected() as client:
            # As a task's result, and not scattered, it outlives the worker that holds it.
            packed = np.frombuffer(_pickled((work, self.marker)), np.uint8)
            with _reaching(client), warnings.catch_warnings(action="ignore"):  # of its size
                sent = client.submit(np.ravel, packed, key=f"bsmkit_work-{uuid4().hex}")
            call = _checking(edition())

            async def answer(remote: Any) -> bytes | str:
                with _reaching(client):
                    return await client.gather(remote, asynchronous=True)

            def submit(task: Any) -> Future:
                # Dask's own `get_executor` would wait for ever if the scheduler went in a gather.
                with _reaching(client):
                    remote = client.submit(call, sent, _pickled(task), pure=False)
                return asyncio.run_coroutine_threadsafe(answer(remote), client.loop.asyncio_loop)

            @lru_cache(maxsize=1)
            def room(_second: int) -> int:
                with _reaching(client):
                    if not (threads := sum(client.nthreads().values())):
                        console.print("Note: the cluster has no worker. Waiting for one.")
                return max(QUEUED * threads, FEWEST_QUEUED)

            try:
                yield Pool(submit, lambda: room(int(time.monotonic())), _opened)
            finally:
                with suppress(BsmkitError), _reaching(client):
                    client.cancel(sent)  # and every task with it


@contextmanager
def _reaching(client: Client) -> Iterator[None]:
    try:
        if client.status != "running":
            raise CancelledError
        yield
    except KilledWorker:
        raise BsmkitError(
            "Workers keep dying, which most often means that memory ran out. "
            "Give each more, or use a smaller chunk_size."
        ) from None
    except CancelledError, OSError:
        raise BsmkitError(
            "The Dask scheduler has gone, or has dropped the work, or the client is closed. "
            "Run again with one that works; what was finished is kept."
        ) from None


def checked_cluster(scheduler: Any) -> Cluster:
    """Check the workers that are there. One that joins later is checked at its first task."""
    if not isinstance(scheduler, str | Client | Deployment):
        raise InputError(
            f"workers: {scheduler!r} is no number of cores, scheduler's address or Dask client."
        )
    cluster = Cluster(scheduler)
    with cluster.connected() as client, _reaching(client):
        answers = client.run(_checking(edition()), on_error="ignore")
    if refusal := next(filter(None, answers.values()), None):
        raise InputError(refusal)
    return cluster


def _pickled(value: Any) -> bytes:
    try:
        return cloudpickle.dumps(value)
    except Exception as error:
        raise InputError(UNSENDABLE) from error


def _checking(wanted: str) -> Callable[..., bytes | str | None]:
    """A nested function travels whole, so it also runs where bsmkit differs or is missing."""

    def bsmkit_task(*task: Any, dask_worker: Any = None) -> bytes | str | None:
        try:
            from bsmkit.support import cluster, digest

            found = digest.edition()
        except Exception as error:
            found = f"no bsmkit that works ({error})"
        if found != wanted:
            return (
                f"The worker {(dask_worker or get_worker()).address} has {found}, and this "
                f"machine has {wanted}. Install the same there, and restart the worker."
            )
        return cluster.perform(*task) if task else None

    return bsmkit_task


def perform(sent: np.ndarray, task: bytes) -> bytes:
    """On a worker: the task's result, or its error, which Dask would log with the task."""
    worker = get_worker()
    own = worker.state.tasks.get(worker.get_current_task())

    def is_dropped() -> bool:
        return own is None or own.state == "cancelled"

    try:
        return cloudpickle.dumps((until(is_dropped, _load(sent), _unpickled(task)), None))
    except (BsmkitError, OSError) as error:
        return cloudpickle.dumps((None, error))
    except Exception:
        report = f"A task failed on a worker.\n{without_secrets(traceback.format_exc())}"
        return cloudpickle.dumps((None, RuntimeError(report)))


def _load(sent: np.ndarray) -> Callable[[Any], Any]:
    """Once a worker, and kept as long as Dask keeps the bytes."""
    with _LOADING:
        if id(sent) not in _loaded:
            work, marker = _unpickled(sent.data)
            if marker and not marker.exists():
                raise InputError(
                    f"{marker.parent}: the worker {get_worker().address} does not see this "
                    "folder, and must write there. Choose one that the cluster shares."
                )
            threadpool_limits(1)  # for good, since a worker's threads share the setting
            _loaded[id(sent)] = work
            weakref.finalize(sent, _loaded.pop, id(sent))
        return _loaded[id(sent)]


def _unpickled(content: bytes | memoryview) -> Any:
    try:
        return cloudpickle.loads(content)
    except ModuleNotFoundError as error:
        raise InputError(
            f'The worker {get_worker().address} lacks the module "{error.name}". Install it there, '
            'or name your function as {python: "my_file.py:my_function"}, which sends its file.'
        ) from None


def _opened(future: Future) -> Any:
    if isinstance(answer := future.result(), str):
        raise InputError(answer)
    result, error = cloudpickle.loads(answer)
    if error:
        raise error
    return result
