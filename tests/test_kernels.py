"""Compiling, caching and forking, each in a process of its own."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT

BOUND = "import jssp; print(jssp.Instance.from_jobs([[(0, 1), (1, 9)], [(0, 5)]]).lower_bound)"


@pytest.fixture
def run(tmp_path):
    """Run code beside a copy of the package, which caches its kernels as an installed one would."""
    shutil.copytree(ROOT / "jssp", tmp_path / "jssp", ignore=shutil.ignore_patterns("__pycache__"))

    def run_code(code, **variables):
        environment = os.environ | {"NUMBA_CACHE_DIR": "", **variables}
        command = [sys.executable, "-B", "-c", code]
        finished = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
        )
        assert finished.returncode == 0, finished.stderr
        return finished.stdout.strip(), finished.stderr

    return run_code


def test_the_cache_serves_until_any_source_of_a_kernel_changes(run, tmp_path):
    assert run(BOUND) == ("10", "Compiling for this machine; later runs skip this.\n")
    assert run(BOUND) == ("10", "")
    files = len(list(tmp_path.rglob("*.nb?")))
    heaps = tmp_path / "jssp/problem/heaps.py"  # only imported by the kernel's own file
    heaps.write_text(heaps.read_text().replace("priority > other", "priority < other"))
    assert run(BOUND)[0] == "15"
    assert len(list(tmp_path.rglob("*.nb?"))) == files


def test_kernels_run_where_no_cache_can_be_written(run, tmp_path):
    blocked = tmp_path / "jssp/problem/__pycache__"
    blocked.touch()  # not even root can make a folder of it
    output, notice = run(BOUND, XDG_CACHE_HOME=str(blocked), HOME=str(blocked))
    assert (output, "NUMBA_CACHE_DIR" in notice) == ("10", True)


def test_a_users_own_numba_code_compiles_in_silence_beside_ours(run):
    code = """
import jssp.kernels
from numba.experimental import jitclass

@jitclass
class Counter:
    count: int
    def __init__(self):
        self.count = 3

print(Counter().count)
"""
    assert run(code) == ("3", "")


def test_a_cpu_quota_limits_the_threads(run):
    # loky reads this limit together with a container's.
    code = "import jssp.kernels; print(jssp.kernels.count_cores())"
    assert run(code, LOKY_MAX_CPU_COUNT="1")[0] == "1"


def test_a_child_that_is_forked_while_another_thread_solves_can_solve(run):
    code = """
import os, signal, threading, jssp

def solve_for_ever():
    while True:
        jssp.solve(jssp.generate(3000, 30), "spt")

threading.Thread(target=solve_for_ever, daemon=True).start()
for _ in range(30):
    threading.Event().wait(0.01)
    if not (child := os.fork()):
        signal.alarm(20)
        os._exit(jssp.solve("ta01", "spt").makespan != 1462)
    assert os.waitpid(child, 0)[1] == 0
os._exit(0)
"""
    assert "Exception" not in run(code)[1]
