"""The free machines take turns to choose a job: by a rule, by a plan, or by asking an agent."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import helper, inline
from jssp.problem import rules
from jssp.problem.inputs import WAIT
from jssp.problem.rules import Facts, Moment, Rule, Tuning
from jssp.simulator.floor.events import changeover_left, options_of
from jssp.simulator.floor.features import N_PAIR, describe_pair
from jssp.simulator.floor.fitted import FITTED_RULES
from jssp.simulator.floor.outlook import is_free, lead_over_others, placement, survey
from jssp.simulator.floor.records import NONE, Floor
from jssp.simulator.lookahead.lanes import scratch
from jssp.simulator.state import DEFAULT, NON_DELAY
from jssp.simulator.urgency import urgency

BY_RULE, BY_FITTED_RULE, BY_AGENT, BY_PLAN = range(4)
ASKS, NEEDS_A_PLAN = -2, -3  # beside an option's number, and `NONE`
_MOST = 6  # candidates by default
_MARGIN = 2.0  # by default, a job that the fitted rule puts further behind is not offered
_LONGEST_IDLING = 1.0  # mean durations

fixed_priority = inline(rules.fixed_priority)


class Way(NamedTuple):
    """How machines choose."""

    by: int
    rule: int = 0
    tuning: Tuning = Tuning()
    offer: int = DEFAULT
    voided_by: int = 0  # the news that calls for a new plan
    fitted_rules: NDArray = FITTED_RULES


@helper
def choose(floor: Floor, way: Way) -> int:
    """Return an option to start, `NONE` when all have had their turn, or what the way needs."""
    totals = floor.totals
    while totals.machine < totals.n_machines:
        machine, number = floor.machines[totals.machine], NONE
        if machine.queue_length and is_free(floor, machine):
            if way.by == BY_PLAN:
                if totals.news >= way.voided_by:
                    return NEEDS_A_PLAN
                number = _by_plan(floor, machine)
            elif way.by == BY_RULE:
                number = _by_rule(floor, machine, way)
            elif _offer(floor, machine, way):
                if way.by == BY_AGENT:
                    return ASKS
                number = _if_waiting(floor, floor.candidates[0].option)
        totals.machine += 1
        if number != NONE:
            return number
    return NONE


@inline
def answer(floor: Floor, slot: int) -> int:
    """End the turn of the machine that asked. For a job that is still coming, it idles."""
    floor.totals.machine += 1
    return _if_waiting(floor, floor.candidates[slot % floor.totals.n_candidates].option)


@inline
def _if_waiting(floor: Floor, number: int) -> int:
    option = floor.options[number]
    job = floor.jobs[option.job]
    return number if job.next == option.operation and job.running == NONE else NONE


@inline
def _by_plan(floor: Floor, machine: Any) -> int:
    return NONE if machine.planned_next == NONE else _if_waiting(floor, machine.planned_next)


@helper
def _by_rule(floor: Floor, machine: Any, way: Way) -> int:
    """Of the jobs that no other machine suits better. Ties go to the earlier arrival."""
    number, work, has_choice = machine.head, 0.0, False
    while number != NONE:
        option = floor.options[number]
        number, work = option.after, work + option.duration
        has_choice |= len(options_of(floor, option.operation)) > 1
    if has_choice:
        survey(floor)
    number, best, highest = machine.head, NONE, (0.0, 0.0, 0)
    while number != NONE:
        option = floor.options[number]
        if lead_over_others(floor, option) >= 0:
            job, first = floor.jobs[option.job], 0.0
            if way.rule >= Rule.atc:
                moment = _moment(floor, option, work / machine.queue_length)
                first = urgency(way.rule, moment, way.tuning)
            first = -job.ready if way.rule == Rule.fifo else first
            rank = first, fixed_priority(way.rule, _facts(floor, option)), -job.serial
            if best == NONE or rank > highest:
                best, highest = number, rank
        number = option.after
    return best


@inline
def _facts(floor: Floor, option: Any) -> Facts:
    job, own = floor.jobs[option.job], floor.operations[option.operation]
    luck = np.uint64(floor.totals.seed) + np.uint64(job.serial * 2**20 + job.next - job.first)
    for _ in range(3):  # a hash, so that no draw depends on the others
        luck = (luck ^ (luck >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9) + np.uint64(1)
    work_left, flow_due = (
        own.duration + own.work_after,
        job.release + own.work_before + own.duration,
    )
    steps = float(job.end - job.next)
    return Facts(own.duration, work_left, steps, flow_due, job.due, job.weight, float(luck))


@inline
def _moment(floor: Floor, option: Any, mean_duration: float) -> Moment:
    job, ahead = floor.jobs[option.job], 0.0
    if job.next + 1 < job.end:
        following = options_of(floor, job.next + 1)[0]
        ahead = following.duration
        ahead += 0 if following.machine == WAIT else floor.machines[following.machine].queued
    duration = option.duration + changeover_left(floor, floor.machines[option.machine], job)
    work_left = duration + floor.operations[option.operation].work_after
    time_left = job.due - floor.totals.now
    return Moment(duration, work_left, time_left, job.weight, mean_duration, ahead)


@helper
def _offer(floor: Floor, machine: Any, way: Way) -> int:
    """List the fitted rule's favourites, and return their number.

    Beside the waiting jobs, these are those that would come before any of them could end.
    """
    totals, number, first_end = floor.totals, machine.head, np.inf
    totals.n_candidates = 0
    survey(floor)
    while number != NONE:
        option = floor.options[number]
        if lead_over_others(floor, option) >= 0:
            _consider(floor, way, number)
            first_end = min(first_end, placement(floor, option)[1] - totals.now)
        number = option.after
    if totals.n_candidates and way.offer != NON_DELAY:
        for other in floor.machines[: totals.n_machines]:
            is_soon = other.busy < min(first_end, _LONGEST_IDLING / totals.unit)
            if other.running != NONE and is_soon and not other.is_broken:
                _consider_next(floor, way, floor.jobs[floor.options[other.running].job])
    while way.offer == DEFAULT and totals.n_candidates > 1:
        if floor.candidates[totals.n_candidates - 1].key >= floor.candidates[0].key - _MARGIN:
            break
        totals.n_candidates -= 1
    return totals.n_candidates


@inline
def _consider_next(floor: Floor, way: Way, job: Any) -> None:
    if job.next + 1 < job.end:
        operation = floor.operations[job.next + 1]
        for number in range(operation.first_option, operation.end_option):
            option = floor.options[number]
            if option.machine == floor.totals.machine and lead_over_others(floor, option) >= 0:
                _consider(floor, way, number)


@helper
def _consider(floor: Floor, way: Way, number: int) -> None:
    totals, row, key = floor.totals, scratch(N_PAIR, (N_PAIR,)), 0.0
    describe_pair(floor, floor.options[number], row)
    for column in range(N_PAIR):
        key += row[column] * way.fitted_rules[totals.objective, column]
    slots = floor.candidates[: _MOST if way.offer == DEFAULT else len(floor.candidates)]
    place = totals.n_candidates
    while place and (slots[place - 1].key, number) < (key, slots[place - 1].option):
        if place < len(slots):
            slots[place] = slots[place - 1]
        place -= 1
    if place < len(slots):
        slots[place].option, slots[place].key = number, key
    totals.n_candidates = min(totals.n_candidates + 1, len(slots))
