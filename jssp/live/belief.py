"""The rest of a live shop as its floor believes it to be, as a shop that any solver can plan."""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import kernel
from jssp.problem.alternatives import Alternatives, spans
from jssp.problem.calendars import Downtime
from jssp.problem.inputs import WAIT
from jssp.problem.instance import Instance
from jssp.problem.objectives import OBJECTIVES
from jssp.simulator.floor.events import worked
from jssp.simulator.floor.outlook import is_free, ready_in, relative_variance, survey
from jssp.simulator.floor.records import NO_NEWS, NONE, Floor, floor_of

_DIGITS = 4  # of a mean duration, that ticks keep. A plan gives only an order, so that will do.
_FURTHEST = 2.0**50  # ticks
_HORIZON = 5  # times the work that is left: later downtime is of no concern yet


class Belief(NamedTuple):
    shop: Instance
    now: int  # in its ticks. Changeovers may have begun before.
    operations: NDArray  # the floor's numbers for its operations
    options: NDArray  # and for its alternatives


def one_floor(batch: Floor, row: int) -> Floor:
    return Floor(*(array[row] for array in batch))


def unstarted(floor: Floor) -> tuple[NDArray, NDArray, NDArray]:
    """Return the known jobs that have operations yet to start, how many each has, and those."""
    numbers = np.sort(floor.active[: floor.totals["n_active"]])
    firsts = floor.jobs["next"][numbers] + (floor.jobs["running"][numbers] != NONE)
    lengths = (floor.jobs["end"][numbers] - firsts).astype(np.int64)
    return numbers[lengths > 0], lengths[lengths > 0], spans(firsts, lengths)


def believe(batch: Floor, row: int) -> Belief:
    """Nothing in it depends on what is hidden, not even its tick or its families' numbers."""
    floor = one_floor(batch, row)
    totals, machines = floor.totals, floor.machines[: floor.totals["n_machines"]]
    numbers, lengths, operations = unstarted(floor)
    jobs, ready, free = floor.jobs[numbers], np.empty(len(numbers)), np.empty(len(machines))
    _look_around(batch, row, numbers, ready, free)
    counts = (
        floor.operations["end_option"][operations] - floor.operations["first_option"][operations]
    )
    options = spans(floor.operations["first_option"][operations], counts)
    tick = Fraction(10) ** (int(np.floor(-np.log10(totals["unit"]))) - _DIGITS)

    def ticks(times: NDArray) -> NDArray[np.int64]:
        return np.clip(times / float(tick), -_FURTHEST, _FURTHEST).round().astype(np.int64)

    durations = ticks(floor.options["duration"][options])
    offsets, owners = np.append(0, counts.cumsum()), np.repeat(np.arange(len(counts)), counts)
    own = Alternatives(
        offsets, owners, floor.options["machine"][options].astype(np.int64), durations
    )
    fields = _changeovers(floor, jobs["family"], ticks) | own.as_fields()
    now = int(fields["changeovers"].max()) if "changeovers" in fields else 0
    # What is not free must not look it.
    releases = np.where(jobs["running"] == NONE, 0, np.maximum(ticks(ready), 1))
    openings = np.where(free < 0, np.maximum(ticks(free), -now), np.maximum(ticks(free), 1))
    if len(durations) > len(operations):  # a repair may take for ever, so no job counts on it
        slowest = (durations - fields["durations"][owners]).max()
        openings += machines["is_broken"] * (slowest + now)
    if np.isfinite(jobs["due"]).any():
        has_due = np.isfinite(jobs["due"])
        fields |= {
            "job_due": has_due * (now + ticks(jobs["due"] - totals["now"])),
            "job_has_due": has_due,
        }
    if np.ptp(jobs["weight"]):
        fields["job_weight"] = (
            (jobs["weight"] / jobs["weight"].max() * 10**_DIGITS).round().astype(int)
        )
    horizon = _HORIZON * (
        durations.sum() + now * len(durations) + max(releases.max(), openings.max())
    )
    shop = Instance(
        offsets=np.append(0, lengths.cumsum()),
        job_release=now + releases,
        machine_release=now + openings,
        tick=tick,
        job_names=range(len(jobs)),
        machine_names=range(len(machines)),
        name="the rest of the shop",
        downtime=_downtime(floor, now, horizon * float(tick), ticks),
        _objective=list(OBJECTIVES)[totals["objective"]],
        **fields,
    )
    return Belief(shop, now, operations, options)


@kernel
def _look_around(batch: Floor, row: int, jobs: NDArray, ready: NDArray, free: NDArray) -> None:
    """How long until each job is ready and each machine free. One that is has a negative time."""
    floor = floor_of(batch, row)
    survey(floor)
    # To wait for a job loses more if it is late than it gains if it is early.
    caution = 1 + np.sqrt(relative_variance(floor))
    for index, number in enumerate(jobs):
        ready[index] = caution * ready_in(floor, floor.jobs[number])
    for number in range(len(free)):
        machine = floor.machines[number]
        idle = max(worked(floor, machine, floor.totals.now) - machine.done_at, 1e-300)
        free[number] = -idle if is_free(floor, machine) else machine.busy


def _changeovers(floor: Floor, job_families: NDArray, ticks: Any) -> dict[str, Any]:
    """Between the families that are in the shop, numbered as they first appear."""
    size, machines = floor.totals["n_families"], floor.machines[: floor.totals["n_machines"]]
    if size == 1:
        return {}
    families = np.append(job_families, machines["family"])
    present = families[np.sort(np.unique(families, return_index=True)[1])]
    starts, table_of = np.unique(np.append(0, machines["table"]), return_inverse=True)
    tables = ticks(floor.changeovers[starts[:, None, None] + size * present[:, None] + present])
    matters = tables.any((0, 1)) | tables.any((0, 2))
    if not matters.any():
        return {}
    numbers = np.zeros(size, np.int64)
    numbers[present[matters]] = 1 + np.arange(matters.sum())
    return {
        "changeovers": np.pad(tables[:, matters][:, :, matters], ((0, 0), (1, 0), (1, 0))),
        "changeover_table": table_of[1:],
        "job_family": numbers[job_families],
        "machine_family": numbers[machines["family"]],
    }


def _downtime(floor: Floor, now: int, horizon: float, ticks: Any) -> Downtime | None:
    machines, time = floor.machines[: floor.totals["n_machines"]], floor.totals["now"]
    shifts = floor.shifts[: machines["end_shift"][-1]]
    begins, ends = shifts["closes"][:-1] - time, shifts["opens"][1:] - time
    ahead = np.flatnonzero((ends > 0) & (begins < horizon))
    if not len(ahead):
        return None
    owners = machines["end_shift"].searchsorted(ahead, side="right")
    return Downtime.of(owners, now + ticks(np.maximum(begins[ahead], 0)), now + ticks(ends[ahead]))


def link_plan(floor: Floor, operations: NDArray) -> None:
    """Make each machine follow the plan of these operations, none of which has started."""
    own = floor.operations[operations]
    options = own["planned_option"][own["planned_at"].argsort(kind="stable")]
    options = options[floor.options["machine"][options] != WAIT]
    options = options[floor.options["machine"][options].argsort(kind="stable")]
    machines = floor.options["machine"][options]
    is_first = np.diff(machines, prepend=NONE) != 0
    floor.options["planned_next"][options] = np.where(
        np.roll(is_first, -1), NONE, np.roll(options, -1)
    )
    floor.machines["planned_next"] = NONE
    floor.machines["planned_next"][machines[is_first]] = options[is_first]
    floor.totals["news"] = NO_NEWS
