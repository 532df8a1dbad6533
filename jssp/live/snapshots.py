"""A real floor as JSON data, and back. Reading replays checked events, so it trusts nothing."""

from itertools import pairwise
from typing import Any

import numpy as np

from jssp.errors import InputError, check_number, check_whole
from jssp.live.belief import link_plan
from jssp.live.ledger import Layout, Ledger, check_size, size_of
from jssp.problem.inputs import WAIT
from jssp.simulator.floor.records import A_NEW_JOB, HISTORY, NONE, PAST

_LARGEST = 1e200


def snapshot(ledger: Ledger) -> dict[str, Any]:
    floor, families = ledger.floor, {it: name for name, it in ledger.layout.families.items() if it}
    return {
        "history": {name: floor.totals[name].item() for name in (*HISTORY, "news")},
        "machines": [
            {name: machine[name].item() for name in PAST}
            | {"family": families.get(machine["family"])}
            for machine in floor.machines
        ],
        "jobs": [_job(ledger, number) for number in ledger.orders],
    }


def _job(ledger: Ledger, number: int) -> dict[str, Any]:
    own = ledger.floor.jobs[number]
    plan = [
        [step["planned_at"].item(), ledger.machine_of(step["planned_option"])]
        for step in ledger.floor.operations[own["next"] + (own["running"] != NONE) : own["end"]]
        if step["planned_option"] != NONE
    ]
    return ledger.orders[number]._asdict() | {
        "serial": own["serial"].item(),
        "arrived": own["release"].item(),
        "step": ledger.step_of(own),
        "since": own["ready"].item(),
        "running_on": None if own["running"] == NONE else ledger.machine_of(own["running"]),
        "plan": plan,
    }


def restored(layout: Layout, seed: int, data: Any, more_room: int = 0) -> Ledger:
    """Damage raises an `InputError`, or one of Python's for a missing or mistyped part."""
    jobs = list(data["jobs"])
    orders = [
        layout.order(it["job"], [*map(dict, it["steps"])], it["due"], it["weight"], it["family"])
        for it in jobs
    ]
    check_size(size := size_of(orders) + more_room)
    ledger = Ledger(layout, seed, 2 * size)
    floor, planned = ledger.floor, []
    for order, saved in zip(orders, jobs, strict=True):
        check_whole("step", saved["step"], low=0, high=len(order.steps) - 1)
        check_whole("serial", saved["serial"], low=0, high=2**40)
        floor.totals["n_arrived"] = saved["serial"]
        ledger.arrive(ledger.checked_time(saved["arrived"]), order, saved["step"])
    for own, saved in zip(floor.jobs, jobs, strict=False):
        check_number("since", saved["since"], high=_LARGEST)
        own["ready"] = saved["since"]
        if saved["running_on"] is not None:
            ledger.start(float(floor.totals["now"]), saved["job"], saved["running_on"])
        planned += _restore_plan(ledger, own, saved["plan"])
    ledger.checked_time(data["history"]["now"])
    link_plan(floor, np.array(planned, np.int64))
    is_whole = len(planned) == sum(
        own["end"] - own["next"] - (own["running"] != NONE) for own in floor.jobs[: len(jobs)]
    )
    _restore_past(ledger, data)
    floor.totals["news"] = floor.totals["news"] if is_whole else A_NEW_JOB
    return ledger


def _restore_plan(ledger: Ledger, job: Any, plan: Any) -> list[int]:
    operations = range(job["next"] + (job["running"] != NONE), job["end"]) if plan else range(0)
    for operation, (time, machine) in zip(operations, plan, strict=True):
        check_number("A planned time", time, high=_LARGEST)
        option = ledger.option_on(
            operation, WAIT if machine is None else ledger.layout.number_of(machine)
        )
        if option == NONE:
            raise InputError(f"The plan has an operation on {machine!r}, where it cannot run.")
        own = ledger.floor.operations[operation]
        own["planned_at"], own["planned_option"] = time, option
    if any(later[0] < earlier[0] for earlier, later in pairwise(plan)):
        raise InputError("The plan has a job's operations out of order.")
    return list(operations)


def _restore_past(ledger: Ledger, data: Any) -> None:
    floor, totals = ledger.floor, ledger.floor.totals
    highest = {"is_broken": 1, "is_used": 1, "news": A_NEW_JOB}
    least = {name: totals[name].item() for name in ("n_arrived", "n_operations")}
    records = [(totals, data["history"], [*HISTORY, "news"])]
    records += [
        (own, saved, PAST) for own, saved in zip(floor.machines, data["machines"], strict=True)
    ]
    for own, saved, names in records:
        for name in names:
            check_number(name, saved[name], high=highest.get(name, _LARGEST))
            own[name] = max(saved[name], own[name]) if name == "is_used" else saved[name]
    for own, saved in zip(floor.machines, data["machines"], strict=True):
        own["family"] = 0 if saved["family"] is None else ledger.layout.families[saved["family"]]
    if any(totals[name] < count for name, count in least.items()) or (
        totals["work"] and not totals["n_operations"]
    ):
        raise InputError("Its history is shorter than its jobs'.")
    totals["n_used"] = floor.machines["is_used"].sum()
    totals["unit"] = totals["n_operations"] / totals["work"] if totals["work"] else 1
