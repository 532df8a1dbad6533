"""The world owns the clock and the truth, and tells a floor only what has happened.

Its own times are whole ticks, so that what it records can be checked exactly.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import helper, inline, kernel, pasted
from jssp.live.scenario import Scenario
from jssp.problem.calendars import NEVER, NO_DOWNTIME
from jssp.problem.heaps import entry_of, remove_top, sift_up
from jssp.problem.inputs import WAIT
from jssp.problem.timing import next_working_time, time_operation
from jssp.simulator.columns import FILLED
from jssp.simulator.floor import events
from jssp.simulator.floor.choosing import ASKS, BY_AGENT, Way, answer, choose
from jssp.simulator.floor.costs import costs_of
from jssp.simulator.floor.features import describe
from jssp.simulator.floor.records import NONE, Floor, floor_of
from jssp.simulator.floor.tables import Orders
from jssp.simulator.rewards import BOUND, SHAPED, SPARSE, Reward
from jssp.simulator.state import record
from jssp.simulator.stepping import STAY

GOING, OVER, CUT_OFF = range(3)  # a world's status, beside `ASKS` and `NEEDS_A_PLAN`
_SLICE = 20_000  # turns of the loop between returns to Python, unless an agent chooses

_CLOCK = record(
    ticks="now makespan",
    # A tick is `tick_top / tick_bottom` of the user's unit. `charged`: what rewards have counted.
    precise="tick_top tick_bottom reward_scale charged",
    counts="status n_jobs n_running cuts_off has_asked sets_par n_pars next_par",
)
_PAR = record(ticks="time", precise="cost")
# `between`: the number of its stretch between two breakdowns.
_MACHINE = record(ticks="free", counts="first_shift end_shift shift between")


class Truth(NamedTuple):
    """One world or, with a leading axis, a batch. All is numbered as on its floor."""

    clock: Any
    releases: NDArray
    durations: NDArray  # by option
    machines: NDArray
    shifts: NDArray  # which breakdowns cut short
    betweens: NDArray
    changeovers: NDArray
    ends: NDArray  # a heap of the running jobs, by how soon they end
    starts: NDArray  # by operation
    chosen: NDArray  # each operation's machine
    pars: NDArray  # what the same scenario had cost a rule, whenever a job came or left


def truth_of(scenario: Scenario, orders: Orders) -> Truth:
    shop, numbers = scenario.shop, orders.operations["number"]
    clock, machines = np.zeros((), _CLOCK), np.zeros(shop.n_machines, _MACHINE)
    clock["tick_top"], clock["tick_bottom"] = map(float, shop.tick.as_integer_ratio())
    clock["n_jobs"], machines["free"] = shop.n_jobs, shop.machine_release
    shifts, offsets = (scenario.truth.downtime or NO_DOWNTIME).shifts(shop.n_machines)
    machines["first_shift"], machines["end_shift"] = offsets[:-1], offsets[1:]
    betweens, offsets = (scenario.breakdowns or NO_DOWNTIME).shifts(shop.n_machines)
    machines["between"] = offsets[:-1]
    actual = shop.alternatives._replace(durations=scenario.actual).of_operations(numbers).durations
    changeovers = np.zeros(1, np.int64) if shop.changeovers is None else shop.changeovers.ravel()
    known = shop.job_release[orders.jobs["number"]], actual, machines, shifts, betweens, changeovers
    ends = np.zeros(shop.n_jobs + 1, entry_of(np.int64))
    happened = np.full(len(numbers), -1), shop.machines[numbers]
    return Truth(clock, *known, ends, *happened, np.zeros(2 * shop.n_jobs, _PAR))


@pasted
def _truth_in(batch: Truth, row: int) -> Truth:
    return Truth(
        batch.clock[row],
        batch.releases[row],
        batch.durations[row],
        batch.machines[row],
        batch.shifts[row],
        batch.betweens[row],
        batch.changeovers[row],
        batch.ends[row],
        batch.starts[row],
        batch.chosen[row],
        batch.pars[row],
    )


@kernel
def step_worlds(
    floors: Floor,
    truths: Truth,
    rows: NDArray,
    actions: NDArray,
    way: Way,
    reward: Reward,
    rewards: NDArray,
    observations: NDArray,
) -> None:
    """Take each row's action, go on until something is needed, and observe if there is room."""
    for row in rows:
        floor, truth = floor_of(floors, row), _truth_in(truths, row)
        clock = truth.clock
        if clock.status not in (OVER, CUT_OFF) and (clock.status != ASKS or actions[row] != STAY):
            _run(floor, truth, way, reward, actions[row])
            if clock.reward_scale:
                rewards[row] = _reward(floor, truth, reward)
        if observations.size and clock.status == OVER:
            observations[row, 0, 0] = FILLED  # trainers need a legal action even at the end
        elif observations.size:
            describe(floor, observations[row])


@inline
def _run(floor: Floor, truth: Truth, way: Way, reward: Reward, slot: int) -> None:
    """An agent is asked only if it has a choice, or else has not seen the shop yet."""
    clock, totals, turns = truth.clock, floor.totals, 0
    number = answer(floor, slot) if clock.status == ASKS else NONE
    is_idle, clock.status = False, GOING
    while number >= 0 or turns < _SLICE or way.by == BY_AGENT:
        if number >= 0:
            _start(floor, truth, number)
        if is_idle or not totals.n_known or _next_end(truth) == clock.now:
            jobs_before = totals.n_known, totals.n_active
            _pass_time(floor, truth)
            if not totals.n_active and totals.n_known == clock.n_jobs:
                clock.status = OVER
            if clock.sets_par and jobs_before != (totals.n_known, totals.n_active):
                par, clock.n_pars = truth.pars[clock.n_pars], clock.n_pars + 1
                par.time, par.cost = clock.now, _cost(floor, clock, reward)
            if clock.status == OVER:
                return
        number, turns = choose(floor, way), turns + 1
        is_idle = number == NONE
        if number == ASKS and totals.n_candidates == 1 and clock.has_asked:
            number = answer(floor, 0)
        elif number < NONE:
            is_cut = clock.cuts_off and clock.has_asked and totals.n_known == clock.n_jobs
            is_cut = is_cut and 2 * totals.n_active <= clock.n_jobs  # or it has hardly begun
            clock.status, clock.has_asked = CUT_OFF if is_cut else number, 1
            return


@helper
def _start(floor: Floor, truth: Truth, number: int) -> None:
    option = floor.options[number]
    known, machine = floor.machines[option.machine], truth.machines[option.machine]
    families = known.family * floor.totals.n_families + floor.jobs[option.job].family
    start, machine.free, machine.shift = time_operation(
        truth.shifts[machine.first_shift : machine.end_shift],
        machine.shift,
        truth.clock.now,
        max(machine.free, truth.releases[option.job]),  # when the changeover could begin
        truth.changeovers[known.table + families],
        truth.durations[number],
    )
    _note(truth, option, start, machine.free)
    events.start(floor, number)


@inline
def _note(truth: Truth, option: Any, start: int, end: int) -> None:
    truth.starts[option.operation], truth.chosen[option.operation] = start, option.machine
    sift_up(truth.ends, truth.clock.n_running, -end, option.job)
    truth.clock.n_running += 1


@inline
def _next_end(truth: Truth) -> int:
    return -truth.ends[0].priority if truth.clock.n_running else NEVER


@helper
def _pass_time(floor: Floor, truth: Truth) -> None:
    """Go to the next moment at which anything happens, and tell the floor all that does."""
    clock, totals = truth.clock, floor.totals
    now = clock.now = _next_moment(floor, truth)
    events.move_clock(floor, now * clock.tick_top / clock.tick_bottom)
    while True:
        if _next_end(truth) == now:
            index, clock.n_running, clock.makespan = truth.ends[0].number, clock.n_running - 1, now
            remove_top(truth.ends, clock.n_running)
            events.finish(floor, index)
        elif totals.n_known < clock.n_jobs and truth.releases[totals.n_known] == now:
            index = totals.n_known
            events.arrive(floor)
        else:
            break
        number = floor.jobs[index].running
        if number != NONE and floor.options[number].machine == WAIT:
            _note(truth, floor.options[number], now, now + truth.durations[number])
    for number in range(totals.n_machines):
        if _next_change(floor, truth, number) == now:
            if floor.machines[number].is_broken:
                events.mend(floor, number)
            else:
                events.break_down(floor, number)
                truth.machines[number].between += 1


@inline
def _next_change(floor: Floor, truth: Truth, number: int) -> int:
    between = truth.betweens[truth.machines[number].between]
    return between.opens if floor.machines[number].is_broken else between.closes


@inline
def _next_moment(floor: Floor, truth: Truth) -> int:
    """An end, an arrival, a breakdown, a repair, or the opening of a machine that jobs wait for."""
    clock, totals, moment = truth.clock, floor.totals, _next_end(truth)
    if totals.n_known < clock.n_jobs:
        moment = min(moment, truth.releases[totals.n_known])
    for number in range(totals.n_machines):
        known, machine = floor.machines[number], truth.machines[number]
        moment = min(moment, _next_change(floor, truth, number))
        if known.queue_length and known.running == NONE:
            shifts = truth.shifts[machine.first_shift : machine.end_shift]
            opens = next_working_time(shifts, machine.shift, max(clock.now, machine.free))
            moment = min(moment, opens) if opens > clock.now else moment
    if moment == NEVER:
        raise RuntimeError("Jobs wait, and nothing is going to happen.")
    return moment


@helper
def _cost(floor: Floor, clock: Any, reward: Reward) -> float:
    incurred, certain, from_waiting = costs_of(floor, reward.shaping_lambda)
    if reward.kind == BOUND:
        return certain + from_waiting
    is_due = reward.kind == SHAPED or (reward.kind == SPARSE and clock.status in (OVER, CUT_OFF))
    return incurred * is_due + from_waiting


@inline
def _reward(floor: Floor, truth: Truth, reward: Reward) -> float:
    """By how much less the cost has risen than under the rule.

    No action changes the rule's part. It takes out the luck of the arrivals, and the gain that
    discounting would give to spreading a cost over more steps.
    """
    clock, cost = truth.clock, _cost(floor, truth.clock, reward)
    until = NEVER if clock.status == OVER else clock.now
    while clock.next_par < clock.n_pars and truth.pars[clock.next_par].time <= until:
        clock.next_par += 1
    cost -= truth.pars[clock.next_par - 1].cost if clock.next_par else 0
    before, clock.charged = clock.charged, cost
    return (before - cost) * clock.reward_scale
