import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import jssp
from jssp.training.checkpoint import digest
from jssp_cli import main
from tests.test_reading import workbook

PAIRS = "2 2\n0 3 1 2\n1 4 0 1\n"


def test_importing_and_help_load_no_heavy_library():
    code = (
        "import sys, jssp, jssp_cli; jssp_cli.main(['--help'], standalone_mode=False); "
        "heavy = {'torch', 'ray', 'ortools', 'matplotlib', 'numba'} & set(sys.modules); "
        "sys.exit(str(heavy) if heavy else 0)"
    )
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (finished.returncode, finished.stderr) == (0, "")


def test_train_then_solve_then_evaluate(cli):
    Path("a.txt").write_text(PAIRS)
    Path("b.txt").write_text(PAIRS.replace("4", "5"))
    trained = json.loads(
        cli("train", "--steps", 500, "--instances", "a.txt", "b.txt", "--json").stdout
    )
    assert (trained["backend"], trained["algo"]) == ("sb3", "ppo")
    assert 500 <= trained["steps"] < 1000

    method = "--method", "policy", "--policy", "policy.safetensors", "--json"
    solved = json.loads(cli("solve", "a.txt", *method).stdout)
    assert solved["operations"][2] == {"job": 1, "step": 0, "machine": 1, "start": 0, "end": 4}
    assert (solved["instance"], solved["makespan"], solved["optimal"]) == ("a", 6, True)

    evaluated = json.loads(cli("evaluate", "ta01", "a.txt", *method).stdout)
    public, own = evaluated["instances"]
    assert public["gap"] == pytest.approx(100 * (public["makespan"] / 1231 - 1))
    assert (own["best_known"], own["gap"]) == (None, 0)
    assert evaluated["mean_gap"] == public["gap"] / 2


def test_instances_and_validation_each_take_a_list(cli):
    arguments = "train --steps 1e2 --json --validation ta03 ta04 --instances=ta01 ta02"
    recipe = json.loads(cli(*arguments.split()).stdout)
    assert recipe["instances"] == digest([jssp.taillard("ta01"), jssp.taillard("ta02")])
    assert recipe["validation"] == digest([jssp.taillard("ta03"), jssp.taillard("ta04")])


def test_training_replaces_only_the_file_that_it_is_given(cli):
    Path("policy.safetensors").write_text("earlier")
    assert "exists" in cli("train", "--steps", 100).stderr
    cli("train", "--steps", 100, "--sizes", "3x3", "--out", "mine")
    cli("train", "--steps", 1000, "--resume", "mine")
    assert jssp.Policy.load("mine").recipe["steps"] > 1000
    assert Path("policy.safetensors").read_text() == "earlier"


def test_a_name_that_the_terminal_cannot_show_is_escaped():
    table = "job,machine,time\na,歯,1\n".encode()
    result = CliRunner("cp1252").invoke(main, ["solve", "-", "--method", "spt"], input=table)
    assert r"machine \u6b6f" in result.stdout


def test_evaluate_prints_a_table_beside_the_best_rule(cli):
    lines = cli("evaluate", "ta01", "ta11", "--method", "spt").stdout.splitlines()
    assert "best rule" in lines[0]
    assert [line.split()[0] for line in lines[1:4]] == ["15x15", "20x15", "all"]


def test_the_most_work_remaining_rule_has_its_known_gap():
    assert jssp.evaluate("taillard", "mwkr").mean_gap == pytest.approx(19.6, abs=0.3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("solve nothing.txt", "nothing.txt"),
        ("solve ta01 --policy nothing", "no policy file"),
        ("solve ta01 --method mwkr --samples 4", "samples is for"),
        ("solve ta01 --time-limit nan", "time_limit"),
        ("train --out no/folder/p", "no folder"),
        ("train --out .", "folder"),
        ("train --seconds 0", "seconds"),
        ("train --params params.json", "'out'"),
        ("train --instances . --out params.json", "replace an input"),
        ("tune --params params.json --out params.json", "replace an input"),
        ("tune --out same --report same", "different files"),
        ("tune --trials 0", "no journal"),
        ("solve ta1", "ta01 to ta80"),
        ("train --algo a2c", "rllib or reference"),
        ("train stray.txt", "--instances"),
    ],
)
def test_bad_input_exits_with_2_and_one_line(cli, arguments, message):
    Path("params.json").write_text('{"out": "elsewhere"}')
    result = cli(*arguments.split())
    assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert message in result.stderr


def test_every_command_can_pick_a_sheet(cli):
    shop, other = ([["job", "machine", "time"], ["a", "saw", time]] for time in (3, 9))
    Path("book.xlsx").write_bytes(workbook(Week=shop, Scratch=other))
    evaluated = json.loads(cli("evaluate", "book.xlsx", "--sheet", "week", "--json").stdout)
    assert [each["makespan"] for each in evaluated["instances"]] == [3]
    assert cli("solve", "book.xlsx", "--sheet", "Week", "--out", "plan.csv").exit_code == 0
    assert cli("check", "book.xlsx", "plan.csv", "--sheet", "Week").exit_code == 0
