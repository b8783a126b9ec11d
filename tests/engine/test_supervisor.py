import os
import subprocess
import sys
import time

import psutil
import pytest

from cbcd import Limits, MediaError, stop_workers
from cbcd.engine.supervisor import start_workers, supervised


def call(name, *arguments, **limits):
    return supervised(f"tests.engine.mishaps:{name}", arguments, Limits(**limits))


@pytest.mark.parametrize(
    ("name", "limits", "cause"),
    [
        ("hang", {"stall_seconds": 0.3}, "no progress"),
        ("crash", {}, "crashed"),
        pytest.param(
            "hoard", {}, "4096 MB", marks=pytest.mark.skipif(sys.platform != "linux", reason="Linux")
        ),
    ],
)
def test_a_mishap_costs_one_call_and_names_its_cause(name, limits, cause):
    outcome = call(name, **limits)
    assert isinstance(outcome, MediaError)
    assert cause in str(outcome)
    assert supervised("math:sqrt", (9,), Limits()) == 3


def test_the_time_limit_is_on_progress_and_not_on_the_whole():
    assert call("plod", stall_seconds=0.3) == "done"


def test_a_crash_that_was_not_the_files_fault_costs_nothing(tmp_path):
    assert call("crash_once", tmp_path / "marker") == "done"


def test_a_worker_that_has_run_out_of_memory_is_replaced():
    assert [call("fill_up") for _ in range(3)] == ["done"] * 3


def test_a_bug_becomes_that_files_failure():
    assert "unexpected ValueError" in str(supervised("math:sqrt", (-1,), Limits()))


def test_a_worker_may_print_and_log(caplog):
    assert call("chatter") == "done"
    assert "from a worker" in caplog.text


def test_a_worker_is_kept_until_it_is_stopped():
    first, second = (supervised("os:getpid", (), Limits()) for _ in range(2))
    assert first == second != os.getpid()
    stop_workers()
    assert not psutil.pid_exists(first)


def test_a_worker_that_was_started_ahead_serves_the_next_call_with_its_modules_loaded():
    stop_workers()
    start_workers(1, "colorsys")
    assert supervised("sys:modules.__contains__", ("colorsys",), Limits()) is True


def test_a_busy_worker_dies_with_its_killed_parent(tmp_path, pytestconfig):
    note = tmp_path / "pid"
    script = (
        "import sys; from cbcd.engine.supervisor import *;"
        "supervised('tests.engine.mishaps:announce_and_hang', (sys.argv[1],), Limits())"
    )
    with subprocess.Popen([sys.executable, "-c", script, note], cwd=pytestconfig.rootpath) as parent:
        while not note.exists():
            assert parent.poll() is None
            time.sleep(0.02)
        worker = psutil.Process(int(note.read_text()))
        parent.kill()
    with pytest.raises(psutil.NoSuchProcess):
        for _ in range(1000):
            if worker.status() == psutil.STATUS_ZOMBIE:  # Dead, in a container that reaps no orphans.
                raise psutil.NoSuchProcess(worker.pid)
            time.sleep(0.02)
