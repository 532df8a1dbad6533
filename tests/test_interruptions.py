"""Real processes that are killed, interrupted, short of disk, or run two at once."""

import json
import resource
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

import jssp
import jssp_tuning
from tests.shops import JSSP


def start(folder, arguments, **options):
    command = [JSSP, *arguments.split(), "--json"]
    return subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options
    )


def wait_for(process, word):
    shown = b""
    while word not in shown:
        assert process.poll() is None, shown
        shown += process.stderr.read1()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_training_leaves_the_earlier_file_or_a_whole_new_one(tmp_path, ending):
    (tmp_path / "policy.safetensors").write_text("earlier")
    with start(tmp_path, "train --seconds 1000 --sizes 5x5 --out policy.safetensors") as process:
        wait_for(process, b"Training")
        process.send_signal(ending)
        output, _ = process.communicate(timeout=60)
    if ending == signal.SIGINT:
        assert (
            jssp.Policy.load(tmp_path / "policy.safetensors").recipe["steps"]
            == json.loads(output)["steps"]
        )
    else:
        assert (tmp_path / "policy.safetensors").read_text() == "earlier"


def test_a_killed_study_leaves_no_worker_and_resumes(tmp_path):
    arguments = "tune --backend reference --sizes 5x5 --trial-steps 500 --reruns 0"
    journal = tmp_path / "studies.journal"
    with start(tmp_path, f"{arguments} --trials 1000 --workers 2") as process:
        wait_for(process, b"| 1/1000")
        family = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        process.communicate(timeout=60)  # the pipes close with the last worker
    assert all(member.status() == "zombie" for member in psutil.wait_procs(family, 1)[1])
    states = {trial.state.name for trial in jssp_tuning.tune(0, storage=journal).trials}
    assert "COMPLETE" in states


def test_a_full_standard_output_is_one_clear_error():
    with Path("/dev/full").open("w") as full:
        command = [JSSP, "solve", "ta71", "--method", "spt", "--json"]
        finished = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert finished.returncode == 2
    assert finished.stderr.endswith("jssp: Cannot go on: No space left on device.\n")


def test_a_save_that_runs_out_of_room_is_one_clear_error(tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    jssp.solve("ta01", "mwkr")  # so that the kernels are cached before the limit
    (tmp_path / "plan.csv").write_text("earlier")
    process = start(tmp_path, "solve ta01 --method mwkr --out plan.csv", preexec_fn=limit_file_size)
    assert process.communicate()[1] == b"jssp: plan.csv: File too large.\n"
    assert (process.returncode, [path.read_text() for path in tmp_path.iterdir()]) == (
        2,
        ["earlier"],
    )


def test_two_solves_at_once_leave_one_whole_plan(tmp_path):
    processes = [
        start(tmp_path, f"solve ta71 --method {rule} --out plan.csv") for rule in ("spt", "mwkr")
    ]
    makespans = [json.loads(process.communicate()[0])["makespan"] for process in processes]
    verdict = jssp.check("ta71", tmp_path / "plan.csv")
    assert verdict.feasible
    assert verdict.makespan in makespans


def test_two_studies_at_once_share_a_journal(tmp_path):
    arguments = (
        "tune --backend reference --sizes 5x5 --trials 2 --trial-steps 500 --workers 1 --reruns 0"
    )
    processes = [start(tmp_path, arguments) for _ in range(2)]
    summaries = [json.loads(process.communicate()[0]) for process in processes]
    assert max(summary["completed"] + summary["pruned"] for summary in summaries) == 4
