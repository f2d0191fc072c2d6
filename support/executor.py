"""The one way to run many tasks, on this machine or on a Dask cluster."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from numbers import Integral
from pathlib import Path
from sys import maxsize
from typing import TYPE_CHECKING, Any

import loky

from bsmkit.support.errors import BsmkitError, InputError
from bsmkit.support.files import scratch_file
from bsmkit.support.pools import QUEUED, Pool, end_processes, in_processes, in_threads

if TYPE_CHECKING:
    from distributed import Client

    from bsmkit.support.cluster import Cluster

type Workers = int | str | Client | None
"""So many of this machine's cores, by default all; or a Dask scheduler's address, or a client."""

LOOK_AGAIN = 30  # seconds
MOST_DEATHS = 3  # of workers under one task, as in Dask


@dataclass(frozen=True)
class Executor:
    """On a cluster the work goes to each worker once, so let it hold what all its tasks share."""

    workers: int = field(default_factory=loky.cpu_count)
    """The cores to use on this machine."""
    cluster: Cluster | None = None

    def __post_init__(self) -> None:
        if self.workers < 1:
            raise InputError(f"workers: {self.workers} is too few. Ask for 1 or more.")

    def __reduce__(self) -> tuple[Any, ...]:
        """Within a task, work stays on the task's core."""
        return Executor, (1,)

    @property
    def local(self) -> Executor:
        """For work that is quicker done than sent."""
        return Executor(self.workers)

    def map[Task, Result](
        self, work: Callable[[Task], Result], tasks: list[Task]
    ) -> Iterator[Result]:
        """Run in processes. Results come in the order of the tasks."""
        if self._in_place(len(tasks)):
            return map(work, tasks)
        return (result for _, result in _run(self._pool(work), enumerate(tasks), in_order=True))

    def map_in_threads[Task, Result](
        self, work: Callable[[Task], Result], tasks: Iterable[Task], at_most: int = maxsize
    ) -> Iterator[Result]:
        """The same in threads, for compiled work that shares its code and data.

        `at_most` bounds the tasks under way, for those that are large.
        """
        found = _run(self._pool(work, QUEUED), enumerate(tasks), in_order=True, at_most=at_most)
        return (result for _, result in found)

    def as_done[Key: Hashable, Task, Result](
        self, work: Callable[[Task], Result], tasks: Mapping[Key, Task], *, threads: bool = False
    ) -> Iterator[tuple[Key, Result]]:
        """Each result as soon as it is there, so that it is stored before any kill."""
        if not tasks or (self._in_place(len(tasks)) and not threads):
            return zip(tasks, map(work, tasks.values()), strict=True)
        # With no queue, no thread starts a task once another has failed.
        return _run(self._pool(work, threads_queue=int(threads)), tasks.items(), in_order=False)

    @contextmanager
    def writing_to(self, folder: Path) -> Iterator[Executor]:
        """For tasks that write files. A worker that does not see this very folder is refused."""
        if not self.cluster:
            yield self
            return
        with scratch_file(folder.absolute() / "shared") as marker:
            marker.touch()
            yield replace(self, cluster=replace(self.cluster, marker=marker))

    def restart(self) -> None:
        """Let go of the processes that earlier tasks left, with all that they had imported."""
        if self.workers > 1 and not self.cluster:
            end_processes(self.workers)

    def _in_place(self, tasks: int) -> bool:
        return tasks == 0 or (not self.cluster and min(tasks, self.workers) == 1)

    def _pool(
        self, work: Callable[[Any], Any], threads_queue: int = 0
    ) -> AbstractContextManager[Pool]:
        if self.cluster:
            return self.cluster.pool(work)
        if threads_queue:
            return in_threads(work, self.workers, threads_queue)
        return in_processes(work, self.workers)


def _run[Key: Hashable](
    opening: AbstractContextManager[Pool],
    tasks: Iterable[tuple[Key, Any]],
    *,
    in_order: bool,
    at_most: int = maxsize,
) -> Iterator[tuple[Key, Any]]:
    waiting, deaths = iter(tasks), Counter[Key]()
    running: dict[Key, tuple[Any, Future]] = {}
    with opening as pool:

        def fill() -> None:
            for key, task in islice(waiting, max(min(pool.room(), at_most) - len(running), 0)):
                running[key] = task, pool.submit(task)

        fill()
        while running:
            keys = {future: key for key, (_, future) in running.items()}
            wanted = list(keys)[: 1 if in_order else None]
            if not (ready := wait(wanted, LOOK_AGAIN, FIRST_COMPLETED).done):
                fill()  # a cluster may have grown, or lost its workers
                continue
            key = keys[next(iter(ready))]
            task, future = running[key]
            try:
                result = pool.result(future)
            except loky.BrokenProcessPool as error:
                deaths[key] += 1
                if deaths[key] == MOST_DEATHS:
                    raise BsmkitError(
                        "Workers keep dying, which most often means that memory ran out. "
                        "Use fewer workers, or a smaller chunk_size."
                    ) from error
                running[key] = task, pool.submit(task)
                continue
            del running[key]
            fill()
            yield key, result


def executor_for(workers: Workers) -> Executor:
    if workers is None:
        return Executor()
    if isinstance(workers, Integral):
        return Executor(int(workers))
    try:
        from bsmkit.support.cluster import checked_cluster
    except ModuleNotFoundError:
        raise InputError(
            'A cluster needs Dask. In bsmkit\'s folder, run: pip install ".[cluster]"'
        ) from None
    return Executor(cluster=checked_cluster(workers))
