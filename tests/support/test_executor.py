import os
import signal
from threading import Event

import pytest

from bsmkit.support.errors import BsmkitError, InputError
from bsmkit.support.executor import Executor
from bsmkit.support.stopping import stop_if_dropped


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("method", ["map", "map_in_threads"])
def test_results_come_in_order_and_errors_keep_their_kind(workers, method):
    def square(number):
        if number < 0:
            raise InputError("negative")
        return number**2

    run = getattr(Executor(workers), method)
    assert list(run(square, list(range(30)))) == [number**2 for number in range(30)]
    with pytest.raises(InputError, match="negative"):
        list(run(square, [1, -1, 2]))


def test_a_dead_worker_is_reported_with_the_likely_cause():
    with pytest.raises(BsmkitError, match="memory ran out"):
        list(Executor(2).map(os._exit, [1, 1]))


def test_the_task_of_a_killed_worker_is_run_again(tmp_path):
    def dies_once(number):
        if number == 5 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number

    assert list(Executor(2).map(dies_once, list(range(20)))) == list(range(20))
    assert (tmp_path / "died").exists()


def test_a_finished_task_does_not_wait_for_an_earlier_one():
    handed_over = Event()
    tasks = {"slow": lambda: handed_over.wait(60), "quick": lambda: 1}
    results = Executor(2).as_done(lambda task: task(), tasks, threads=True)
    assert next(results) == ("quick", 1)
    handed_over.set()
    assert list(results) == [("slow", True)]


def test_a_task_in_a_thread_stops_when_nobody_waits_for_it():
    stopped = []

    def work(is_long):
        try:
            while is_long:
                stop_if_dropped()
        finally:
            stopped.append(is_long)

    results = Executor(2).as_done(work, {"long": True, "short": False}, threads=True)
    next(results)
    results.close()
    assert stopped == [False, True]


def test_there_is_at_least_one_worker():
    with pytest.raises(InputError, match="workers: 0"):
        Executor(0)
