"""The observation of `JobShopLive-v0`: a row for each job that a free machine could take next.

Each is a ratio or a logarithm, and none counts on a shop's size, so one policy serves any.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import helper, inline
from jssp.problem.inputs import WAIT
from jssp.simulator.columns import Column, Group, squash
from jssp.simulator.floor.events import changeover_between
from jssp.simulator.floor.outlook import (
    expected_overrun,
    lead_over_others,
    likeliest_option,
    placement,
    prospects,
    relative_weight,
)
from jssp.simulator.floor.records import FOR_FLOW_TIME, FOR_TARDINESS, NONE, Floor

_SHORT = 0.05  # in mean durations; keeps logarithms finite
_MOST_SLACK = 500.0
_STEPS_AHEAD, _FADING = 6, 0.6  # later operations that are looked at, and how much less each counts
_USUAL_WAITING = 0.2  # of its measure in `prospects`


class Pair(Column):
    present = "1"
    weight = "The logarithm of the job's weight over the mean weight"
    length = "The logarithm of the duration and changeover"
    duration = "The duration"
    work_left = "The logarithm of the time that the job still needs, if it never waits"
    steps_left = "The logarithm of its number of operations left"
    is_last = "1 if this is the job's last operation"
    priced_work = "The logarithm of its work left, each operation at its machine's price"
    near_work = "The same, with later operations counting less and less"
    waiting = "The logarithm of 1 + its likely waiting in later queues, as they are now"
    slack = "The logarithm of 1 + its slack, if that is positive"
    lateness = "The same of how late it is sure to be"
    calm = "Its slack over 1 + its likely waiting, here and later, up to 4"
    slack_share = "Its slack's share of the time until it is due"
    slack_for_load = "The logarithm of 1 + its slack over what its machines' loads would cost it"
    spare = "Its slack beyond its likely waiting and half its later work / 4, up to 4"
    feed = "How much of its later work is for dear machines that would stand idle"
    next_length = "The logarithm of its next operation's duration"
    next_queue = "The logarithm of 1 + the work that this operation's machine has before it"
    next_hunger = "Near 1 if that machine runs out of work by the time the job gets there"
    next_price = "The logarithm of that machine's price"
    next_idle = "For how long it would stand idle first, at that price"
    second_length = "As `next_length`, for the operation after that"
    second_queue = "Likewise"
    second_hunger = "Likewise"
    second_price = "Likewise"
    second_idle = "Likewise"
    is_coming = "1 if the job is still on another machine"
    delay = "For how long this machine would idle for it"
    idle_cost = "That delay x the logarithm of 1 + this machine's load"
    changeover = "What is left of its changeover"
    changeover_cost = "That changeover x the logarithm of 1 + this machine's load"
    loner = "The share of the other waiting jobs that would need a changeover after it"
    slower = "How much longer it takes than on its quickest machine"
    elsewhere = "From 0 to 1, how nearly another machine suits it as well"
    pause = "How long downtime would interrupt it"


class Whole(Column):
    behind = "How far the fitted rule puts it behind its favourite"
    queue = "The logarithm of the number of jobs that wait for this machine"
    queued = "The logarithm of 1 + their work"
    price = "The logarithm of this machine's price"
    utilisation = "The share of recent time that the work arriving for this machine would fill"
    mean_utilisation = "4 x (the mean of that over the machines - 0.8), from -1 on"
    mean_load = "The logarithm of 1 + the machines' mean load / 4"
    unevenness = "The standard deviation of their loads, over 1 + the mean"
    hunger = "The mean of `next_hunger` over the machines, now"
    crowd = "The logarithm of 1 + the jobs in the shop for each machine"
    size = "The logarithm of the number of machines / 10"
    late_share = "The share of the jobs that are sure to be late, by weight"
    late_weight = "The logarithm of 1 + their weight for each machine"
    risk = "The logarithm of 1 + the further tardiness that waiting will bring, for each machine"
    mean_slack = "The mean of `slack_share` over the jobs, by weight"
    for_tardiness = "1 if the objective is tardiness"
    for_flow_time = "1 if it is flow time"


GROUPS = Group(Pair), Group(Whole)
NAMES = tuple(name for group in GROUPS for name in group.names)
N_PAIR, N_WHOLE = len(Pair), len(Whole)
_PER_STEP = Pair.second_length - Pair.next_length


@inline
def _price(floor: Floor, machine: Any) -> float:
    """A machine's load against the mean."""
    return (machine.load * floor.totals.unit + 1) / (floor.totals.mean_load * floor.totals.unit + 1)


@inline
def _hunger(floor: Floor, machine: Any, time: float) -> float:
    work = (machine.busy + machine.queued + machine.coming / 2) * floor.totals.unit
    return 1 / (1 + max(work - time, 0) / 2) ** 2


@inline
def _log(value: float) -> np.float32:
    return np.log(np.float32(value))


@helper
def describe_pair(floor: Floor, option: Any, row: NDArray) -> None:
    """Fill the columns of `Pair`, not yet squashed."""
    totals, unit = floor.totals, floor.totals.unit
    job, machine = floor.jobs[option.job], floor.machines[option.machine]
    operation, weight = floor.operations[option.operation], relative_weight(floor, job)
    start, end, changeover = placement(floor, option)
    length, span = (option.duration + changeover) * unit, (end - totals.now) * unit
    tail, steps = operation.work_after * unit, job.end - option.operation - 1
    priced = near = length * _price(floor, machine) + _SHORT
    time, counts, waiting, loads, feed, unseen = span, 1.0, 0.0, 0.0, 0.0, tail
    row[Pair.next_length : Pair.is_coming] = 0
    for step in range(min(steps, _STEPS_AHEAD)):
        later = likeliest_option(floor, option.operation + 1 + step)
        own = later.duration * unit
        unseen -= floor.operations[later.operation].duration * unit
        if later.machine != WAIT:
            target = floor.machines[later.machine]
            price, hunger = _price(floor, target), _hunger(floor, target, time)
            queue, behind = (target.busy + target.queued) * unit, (own + 0.3) / (own + 0.3 + weight)
            feed, counts = feed + counts * hunger * price, counts * _FADING
            priced, near = priced + own * price, near + counts * own * price
            waiting, loads = waiting + queue * behind, loads + target.load * unit * behind
            if step < 2:
                columns = row[step * _PER_STEP :]
                columns[Pair.next_length], columns[Pair.next_hunger] = _log(own + _SHORT), hunger
                columns[Pair.next_queue], columns[Pair.next_price] = _log(1 + queue), _log(price)
                columns[Pair.next_idle] = min(max(time - queue, 0) * price, 4)
        time += own
    row[Pair.present], row[Pair.weight], row[Pair.feed] = 1, _log(weight), feed
    row[Pair.length], row[Pair.duration] = _log(length + _SHORT), min(option.duration * unit, 4)
    row[Pair.work_left], row[Pair.steps_left] = _log(span + tail + _SHORT), _log(1 + steps)
    row[Pair.is_last], row[Pair.waiting] = steps == 0, _log(1 + waiting)
    row[Pair.priced_work], row[Pair.near_work] = _log(priced + max(unseen, 0)), _log(near)

    slack = 0.0
    if totals.objective == FOR_TARDINESS:
        slack = min((job.due - end) * unit - tail, _MOST_SLACK)
    row[Pair.lateness], slack = _log(1 + max(-slack, 0)), max(slack, 0)
    whole_route = max(steps / _STEPS_AHEAD, 1)
    waiting, loads = waiting * whole_route, loads * whole_route
    row[Pair.slack], row[Pair.slack_share] = _log(1 + slack), slack / (slack + span + tail + _SHORT)
    row[Pair.calm] = min(slack / (1 + waiting + machine.queued * unit / 2), 4)
    row[Pair.slack_for_load] = _log(1 + slack / (1 + loads / 2))
    row[Pair.spare] = min(max(slack - waiting - tail / 2, 0) / 4, 4)

    delay, load = (start - totals.now - changeover) * unit, _log(1 + machine.load * unit)
    row[Pair.is_coming], row[Pair.delay], row[Pair.idle_cost] = (
        job.running != NONE,
        delay,
        delay * load,
    )
    row[Pair.changeover], row[Pair.changeover_cost] = changeover * unit, changeover * unit * load
    row[Pair.loner] = _loner(floor, machine, option) if machine.table else 0
    row[Pair.slower] = (option.duration - operation.duration) * unit
    row[Pair.elsewhere] = 1 / (1 + max(lead_over_others(floor, option) * unit, 0))
    row[Pair.pause] = min((end - start - option.duration) * unit, 8)


@helper
def _loner(floor: Floor, machine: Any, option: Any) -> float:
    family, number, count = floor.jobs[option.job].family, machine.head, 0
    while number != NONE:
        other = floor.options[number]
        needs = changeover_between(floor, machine, family, floor.jobs[other.job].family) > 0
        number, count = other.after, count + (needs and other.job != option.job)
    return count / machine.queue_length


@helper
def describe(floor: Floor, observation: NDArray) -> None:
    """Fill a zeroed observation with the candidates."""
    whole = observation[0, N_PAIR : N_PAIR + N_WHOLE]
    _describe_machines(floor, whole)
    _describe_jobs(floor, whole)
    for slot in range(floor.totals.n_candidates - 1, -1, -1):
        row, candidate = observation[slot], floor.candidates[slot]
        describe_pair(floor, floor.options[candidate.option], row)
        for column in range(N_WHOLE):
            row[N_PAIR + column] = whole[column]
        row[N_PAIR + Whole.behind] = floor.candidates[0].key - candidate.key
        for column in range(N_PAIR + N_WHOLE):
            row[column] = squash(row[column])


@inline
def _describe_machines(floor: Floor, row: NDArray) -> None:
    totals, unit, own = floor.totals, floor.totals.unit, floor.machines[floor.totals.machine]
    work = variance = hunger = 0.0
    for machine in floor.machines[: totals.n_machines]:
        if machine.is_used:
            work, hunger = work + machine.recent_work, hunger + _hunger(floor, machine, 0.0)
            variance += ((machine.load - totals.mean_load) * unit) ** 2
    # The ten durations keep the first few arrivals from looking like a flood.
    time = totals.recent_time + totals.now - totals.last_arrival + 10 / unit
    row[Whole.queue], row[Whole.queued] = _log(own.queue_length), _log(1 + own.queued * unit)
    row[Whole.price], row[Whole.utilisation] = _log(_price(floor, own)), own.recent_work / time
    row[Whole.mean_utilisation] = max(4 * (work / totals.n_used / time - 0.8), -1)
    row[Whole.mean_load] = _log(1 + totals.mean_load * unit / 4)
    row[Whole.unevenness] = np.sqrt(variance / totals.n_used) / (1 + totals.mean_load * unit)
    row[Whole.hunger], row[Whole.size] = hunger / totals.n_used, _log(totals.n_used / 10)
    row[Whole.crowd] = _log(1 + totals.n_active / totals.n_used)
    row[Whole.for_tardiness] = totals.objective == FOR_TARDINESS
    row[Whole.for_flow_time] = totals.objective == FOR_FLOW_TIME


@inline
def _describe_jobs(floor: Floor, row: NDArray) -> None:
    totals, unit = floor.totals, floor.totals.unit
    weights = late = risk = slacks = 0.0
    for index in floor.active[: totals.n_active]:
        job = floor.jobs[index]
        (end, waiting), weight = prospects(floor, job), relative_weight(floor, job)
        slack = min(max(job.target - end, 0) * unit, _MOST_SLACK)
        weights, late = weights + weight, late + weight * (end > job.target)
        risk += weight * expected_overrun(-slack, _USUAL_WAITING * waiting * unit)
        slacks += weight * slack / (slack + (end - totals.now) * unit + _SHORT)
    row[Whole.late_share], row[Whole.late_weight] = late / weights, _log(1 + late / totals.n_used)
    row[Whole.risk], row[Whole.mean_slack] = _log(1 + risk / totals.n_used), slacks / weights
