"""A run that is killed, interrupted or out of disk resumes, and ends with the same files."""

import os
import random
import shlex
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

KILLS = 20


def _files(folder):
    return {
        os.path.relpath(os.path.join(parent, name), folder)  # noqa: PTH118 (rglob trips over renames)
        for parent, _, names in os.walk(folder)
        for name in names
    }


def _outputs(folder):
    shown = (name for name in _files(folder) if not name.startswith(".") and "/." not in name)
    return {name: (folder / name).read_bytes() for name in shown if name != "run.json"}


def _finished_work(folder):
    """Each cached chunk, fold and limit, with the time at which it was written."""
    patterns = ("events/[0-9a-f]*.json", "models/*/fold-*", "limits/[0-9a-f]*")
    found = (path for pattern in patterns for path in folder.glob(f".cache/bsmkit/{pattern}"))
    return {path: path.stat().st_mtime_ns for path in found}


@contextmanager
def _started(words):
    """In a process group of its own, as a terminal starts it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, process_group=0) as run:
        try:
            yield run
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)


def _alive(processes):
    alive = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            alive += [process] * (process.status() != psutil.STATUS_ZOMBIE)
    return alive


def test_twenty_kills_lose_no_finished_work_and_change_nothing(
    command, reference, wait_for, tmp_path
):
    chance, expected, finished = random.Random(9), _outputs(reference.folder), {}
    # Moments are drawn among the files of a whole run, so that they fall in every stage.
    moments = sorted(chance.sample(range(len(_files(reference.folder)) - 8), KILLS))
    for moment in moments:
        moment = max(moment, len(_files(tmp_path)) + 1)
        with _started(command(tmp_path, "--workers", "2")) as run:
            wait_for(lambda at=moment: len(_files(tmp_path)) >= at or run.poll() is not None)
            time.sleep(chance.uniform(0, 0.003))
            assert run.poll() is None, run.stderr.read()
            run.kill()
        assert _outputs(tmp_path).items() <= expected.items()
        assert finished.items() <= _finished_work(tmp_path).items()
        finished = _finished_work(tmp_path)
    subprocess.run(command(tmp_path), check=True)
    assert finished.items() <= _finished_work(tmp_path).items()
    assert _outputs(tmp_path) == expected
    assert _files(tmp_path) == _files(reference.folder)


def test_a_second_run_is_refused_and_workers_end_with_their_parent(
    command, cli, agrees, wait_for, tmp_path
):
    words = command(tmp_path, "--workers", "2", "--until", "events")
    with _started(words) as run:
        wait_for(lambda: _finished_work(tmp_path))
        run.send_signal(signal.SIGSTOP)
        second = cli(*words[1:])
        assert second.status == 2
        assert "another run is writing here" in second.err
        children = psutil.Process(run.pid).children()
        assert len(children) >= 2
        run.kill()
        run.wait()
        wait_for(lambda: not _alive(children), seconds=60)
    assert cli(*words[1:]).status == 0
    agrees(tmp_path, limits=False)


def test_ctrl_c_and_a_killed_worker_change_nothing(command, reference, wait_for, tmp_path):
    for stage in ("events/*.json", "models/*/fold-*"):
        with _started(command(tmp_path, "--workers", "2")) as run:
            wait_for(lambda stage=stage: list(tmp_path.glob(f".cache/bsmkit/{stage}")))
            if "fold" not in stage:
                children = psutil.Process(run.pid).children()
                next(c for c in children if "LokyProcess" in " ".join(c.cmdline())).kill()
                before = len(_finished_work(tmp_path))
                wait_for(lambda before=before: len(_finished_work(tmp_path)) > before + 10)
            os.killpg(run.pid, signal.SIGINT)
            assert "Traceback" not in run.communicate(timeout=120)[1]
            assert run.returncode == 130
    subprocess.run(command(tmp_path), check=True)
    assert _outputs(tmp_path) == _outputs(reference.folder)


def test_a_full_disk_is_named_and_the_run_resumes_once_there_is_room(
    command, reference, program, tmp_path
):
    """A small tmpfs, which grows after each failure, in a mount namespace of the test's own."""
    disk, copy = tmp_path / "disk", tmp_path / "copy"
    disk.mkdir()
    stored = [reference.folder / name for name in _files(reference.folder)]
    pages = sum(-(-path.stat().st_size // 4096) for path in stored)
    sizes = [1, *(int(share * pages) for share in (0.2, 0.7, 0.9, 0.98)), 2 * pages]
    lines = [f"mount -t tmpfs none {shlex.quote(str(disk))}"]
    for size in sizes:
        lines.append(shlex.join(["mount", "-o", f"remount,size={4096 * size}", str(disk)]))
        lines.append(f"{shlex.join(command(disk))} >/dev/null; echo $?")
    lines.append(shlex.join(["cp", "-r", str(disk), str(copy)]))
    words = [program("unshare"), "-rm", "sh", "-c", "\n".join(lines)]
    ended = subprocess.run(words, capture_output=True, text=True, check=True)
    assert ended.stdout.split() == ["2"] * 5 + ["0"], ended.stderr
    assert ended.stderr.count("cannot be written (No space left on device)") == 5
    assert "Traceback" not in ended.stderr
    assert _outputs(copy) == _outputs(reference.folder)


def test_an_outside_program_and_its_children_end_with_a_killed_run(wait_for, tmp_path):
    script = (
        "import sys, pathlib; from bsmkit.support.programs import run_program; "
        "here = pathlib.Path(sys.argv[1]); "
        "words = ['sh', '-c', 'sleep 600 & sleep 1; touch on; wait']; "
        "run_program(words, folder=here, log=here / 'log')"
    )
    with _started([sys.executable, "-c", script, tmp_path]) as run:
        wait_for((tmp_path / "on").exists)
        children = psutil.Process(run.pid).children(recursive=True)
        assert "sleep" in [child.name() for child in _alive(children)]
        run.kill()
        wait_for(lambda: not _alive(children), seconds=30)
