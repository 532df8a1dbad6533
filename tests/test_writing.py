import csv
import errno
import json
import os
from pathlib import Path
from xml.etree import ElementTree

import gymnasium
import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jssp
from tests.shops import SMALL, shops
from tests.test_envs import IDS

NAMES = [
    "=1+1",
    "<b>",
    "</script>",
    "-2",
    "@x",
    "'=a",
    'a;"b",\n=c',
    "$x^$",
    "007",
    "歯車",
    "<r>&</r>",
]
AWKWARD = jssp.Instance.from_jobs(
    {name: [(name, 1.5), ("=1+1", 0.1)] for name in NAMES}, name="</title>"
)


@settings(max_examples=40)
@given(shops() | st.just(AWKWARD), st.sampled_from([".csv", ".tsv", ".xlsx", ".json"]))
def test_what_is_written_reads_back_as_a_feasible_plan(tmp_path, shop, suffix):
    result = jssp.solve(shop, "mwkr")
    jssp.write(result, tmp_path / f"plan{suffix}")
    assert jssp.check(shop, tmp_path / f"plan{suffix}") == jssp.Verdict([], result.makespan)


def test_names_stay_text_in_spreadsheets(tmp_path):
    result = jssp.solve(AWKWARD, "spt")
    for suffix in ("csv", "xlsx", "json"):
        jssp.write(result, tmp_path / f"plan.{suffix}")
    cells = list(openpyxl.load_workbook(tmp_path / "plan.xlsx").active.iter_rows(min_row=2))
    assert [[cell.value for cell in row] for row in cells] == [
        list(row.values()) for row in result.schedule.operations
    ]
    assert {row[0].data_type for row in cells} == {"s"}
    with (tmp_path / "plan.csv").open(encoding="utf-8-sig", newline="") as file:
        jobs = [row["job"] for row in csv.DictReader(file)][::2]
    assert jobs == ["'=1+1", "<b>", "</script>", "'-2", "'@x", "''=a", *NAMES[6:]]
    assert (
        json.loads((tmp_path / "plan.json").read_text())["operations"] == result.schedule.operations
    )


def test_names_stay_text_in_charts(tmp_path):
    for suffix in ("html", "svg", "png"):
        jssp.write(jssp.solve(AWKWARD, "spt").schedule, tmp_path / f"plan.{suffix}")
    page = (tmp_path / "plan.html").read_text()
    assert (page.count("</script>"), "<b>" in page, "://" in page) == (2, False, False)
    assert json.loads(page.split('id="data">')[1].split("</script>")[0])["jobNames"] == NAMES
    assert {"<b>", "$x^$"} <= {
        node.text for node in ElementTree.parse(tmp_path / "plan.svg").iter()
    }
    assert (tmp_path / "plan.png").read_bytes().startswith(b"\x89PNG")


@given(shops())
def test_the_critical_path_is_unbroken_from_an_availability_to_the_makespan(shop):
    schedule = jssp.solve(shop, "random").schedule
    path = schedule.critical_path()
    assert schedule.ends[path].tolist() == [*schedule.starts[path[1:]], schedule.ends.max()]
    assert schedule.starts[path[0]] in (
        shop.job_release[shop.job_of[path[0]]],
        shop.machine_release[shop.machines[path[0]]],
    )


@pytest.mark.parametrize("env_id", IDS)
def test_environments_render_an_episode_in_progress(env_id):
    text, picture = (
        gymnasium.make(env_id, instances=[SMALL], render_mode=mode)
        for mode in ("ansi", "rgb_array")
    )
    text.reset(), picture.reset()
    empty = picture.render()
    text.step(0), picture.step(0)
    assert text.render().splitlines()[0].startswith("0 000")
    assert picture.render().shape == empty.shape == (480, 800, 3)
    assert (picture.render() != empty).any()


GOOD = ["0,0,0,0,3", "0,1,1,4,6", "1,0,1,0,4", "1,1,0,4,5", "1,2,1,6,8"]


@pytest.mark.parametrize(
    ("index", "row", "message"),
    [
        (
            1,
            "0,1,1,3.5,5.5",
            "job 0 step 1 in line 3 (3.5 to 5.5) overlaps job 1 step 0 in line 4 (0 to 4)",
        ),
        (3, "1,1,0,3,4", "starts before job 1 step 0"),
        (0, "0,0,0,-1,2", "before job 0 is available"),
        (0, "0,0,1,0,3", "needs machine 0"),
        (0, "0,0,0,0,2", "its duration is 3"),
        (4, "", "job 1 step 2 is missing"),
        (4, GOOD[0], "job 0 step 0 in line 2 appears twice: also in line 6"),
        (4, "7,2,1,6,8", "no job '7'"),
        (4, "1,3,1,6,8", "line 6: step 3 has no clear place in the route of job 1"),
    ],
)
def test_check_names_each_violation(cli, index, row, message):
    Path("shop.json").write_text(json.dumps(SMALL.jobs))
    Path("plan.csv").write_text(
        "\n".join(["job,step,machine,start,end", *GOOD[:index], row, *GOOD[index + 1 :]])
    )
    result = cli("check", "shop.json", "plan.csv")
    assert (result.exit_code, message in result.stdout) == (1, True), result.output


@pytest.mark.parametrize(
    "steps",
    [[1, 2, 1, 2, 3], [10, 20, 10, 20, 30], [1, 2, 1, 2, 4], [1, 2, 1, 1.5, 2], range(5), "abcde"],
)
def test_a_plan_may_number_its_steps_in_its_own_way(tmp_path, steps):
    rows = [f"{row[0]},{step},{row[4:]}" for row, step in zip(GOOD, steps, strict=True)]
    (tmp_path / "plan").write_text("\n".join(["job,operation,machine,start,end", *rows]))
    assert jssp.check(SMALL, tmp_path / "plan") == jssp.Verdict([], 8)


@pytest.mark.parametrize(
    ("steps", "name"), [([1, 2, 1, 2, 3], "step 2"), ([10, 20, 10, 20, 30], "operation 2 of 3")]
)
def test_a_deleted_row_is_one_violation_in_the_plans_own_numbers(steps, name):
    rows = jssp.solve(SMALL, "mwkr").schedule.operations
    plan = [row | {"step": step} for row, step in zip(rows, steps, strict=True)]
    del plan[3]
    verdict = jssp.check(SMALL, plan)
    assert not verdict
    assert verdict.violations == [f"job 1 {name} is missing, on machine 0"]


def test_a_plan_may_be_an_object_or_have_other_headings():
    result = jssp.solve(AWKWARD, "mwkr")
    frame = pd.DataFrame(result.schedule.operations)
    for plan in (result, result.schedule, result.to_dict(), frame):
        assert jssp.check(AWKWARD, plan)
    assert jssp.check(AWKWARD, frame.rename(columns={"start": "ab"}), columns={"start": "ab"})
    assert jssp.check(AWKWARD, frame.replace("007", 7))  # as Excel saves it


@given(st.randoms(use_true_random=True))
def test_the_noise_of_floats_is_no_violation(random):
    durations = [10 * random.random() + 0.1 for _ in range(6)]
    shop = jssp.Instance.from_jobs([[(0, duration)] for duration in durations])
    ends = np.cumsum(durations)
    plan = {"job": np.arange(6.0), "step": [0] * 6, "start": np.r_[0, ends[:-1]], "end": ends}
    assert jssp.check(shop, plan | {"Setup time": [0] * 6}).violations == []
    plan["start"][3] -= 1e-9
    assert len(jssp.check(shop, plan).violations) == 2  # too long, and overlapping


def test_labels_may_end_in_point_zero_and_named_steps_must_be_numbers():
    plan = [{"job": "0.0", "machine": "1.0", "start": 0, "op": "cut"}]
    shop = jssp.Instance.from_jobs([[(1, 2)]])
    assert jssp.check(shop, plan)
    with pytest.raises(jssp.InputError, match="'cut'"):
        jssp.check(shop, plan, columns="step=op")


def test_a_plan_may_go_by_machines_and_start_between_ticks(tmp_path):
    (tmp_path / "plan").write_text(
        "Job;Machine;Start time\n1;1;6,1\n0;0;0,7\n0;1;4\n1;1;0\n1;0;4\n"
    )
    assert jssp.check(SMALL, tmp_path / "plan") == jssp.Verdict([], 8.1)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "json"])
def test_long_numbers_as_names_keep_every_digit(tmp_path, suffix):
    first, second, path = 10**16 + 1, 10**16 + 2, tmp_path / f"plan.{suffix}"
    shop = jssp.Instance.from_jobs(
        {first: [(0, 1)], second: [(0, 2), (1, 1)]}, machine_names=[first, second]
    )
    jssp.write(jssp.solve(shop, "spt"), path)
    assert jssp.check(shop, path).violations == []


def test_solve_writes_what_check_accepts_and_never_over_its_input(cli):
    Path("shop.csv").write_text("job,machine,duration\na,saw,2\nb,saw,1.5\nb,oven,4\n")
    shown = cli(
        "solve", "shop.csv", "--method", "mwkr", "--out", "plan.xlsx", "--gantt", "plan.html"
    ).stdout
    assert all(part in shown for part in ("5.5", "optimal", "machine oven"))
    assert cli("check", "shop.csv", "plan.xlsx").exit_code == 0
    assert cli("solve", "shop.csv", "--out", "./shop.csv").exit_code == 2
    assert cli("solve", "shop.csv", "--out", "plan.doc").exit_code == 2


def test_a_full_disk_leaves_the_earlier_file(tmp_path, monkeypatch):
    def no_space(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "plan.csv").write_text("earlier")
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(OSError, match=r"No space.*plan\.csv"):
        jssp.write(jssp.solve(SMALL, "spt"), tmp_path / "plan.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
