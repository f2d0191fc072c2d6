import sys

import psutil
import pytest

from bsmkit.support.errors import InputError
from bsmkit.support.programs import run_program


def test_arguments_arrive_as_typed_and_both_streams_reach_the_log(tmp_path):
    script = "import sys; print(sys.argv[1], flush=True); sys.exit('broken')"
    arguments = [sys.executable, "-c", script, "$(touch x); a b"]
    ended = run_program(arguments, folder=tmp_path, log=tmp_path / "log")
    assert (ended.code, ended.last_lines()) == (1, ["$(touch x); a b", "broken"])


def test_a_time_out_ends_the_program_and_its_children(tmp_path):
    arguments = ["sh", "-c", "sleep 60 & echo $!; wait"]
    ended = run_program(arguments, folder=tmp_path, log=tmp_path / "log", timeout=0.5)
    assert ended.code is None
    child = int(ended.last_lines()[0])
    left = [p for p in psutil.process_iter() if p.pid == child]
    assert all(p.status() == psutil.STATUS_ZOMBIE for p in psutil.wait_procs(left, 0.5)[1])


def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(InputError, match="nowhere: cannot be started"):
        run_program([tmp_path / "nowhere"], folder=tmp_path, log=tmp_path / "log")
