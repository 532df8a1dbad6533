"""Offers in a wide shop, where a candidate is a job and a machine.

One pair leads, and the others are those that it would rule out: other jobs on its machine, and
its job on other machines. A pair's key is what the look-ahead's first rule makes of it.
"""

from typing import Any

import numpy as np
from numba import literal_unroll

from jssp.kernels import inline
from jssp.simulator.lookahead.rules import MOST_SLACK, WIDE_RULES, Weight
from jssp.simulator.placing import alternatives_of, placement_of, times_on
from jssp.simulator.queues import MOST_READ, job_at
from jssp.simulator.routing import best_alternative, crowding
from jssp.simulator.state import ACTIVE, DEFAULT, NEVER, NON_DELAY, TRAITS, State, wide_helper

_FIRST_RULES = WIDE_RULES[:, 0].copy()
_MARGIN = 0.75  # in mean durations; a pair that the rule puts further behind is not offered
_MOST = 6  # candidates by default: more would leave each too few rollouts
_ANY_MACHINE = -1


@wide_helper(0)
def find_pairs(state: State) -> int:
    """Look at every pair, and return the number of candidates."""
    totals = state.totals
    now, first_end, least_key = NEVER, NEVER, np.inf
    for job_index in range(totals.n_jobs):
        job = state.jobs[job_index]
        if job.next == job.end:
            continue
        for alternative in alternatives_of(state, state.operations[job.next]):
            start, end, key = _judge(state, job_index, alternative)
            if totals.offer == DEFAULT:
                leads = key < least_key
            else:
                leads = start < now if totals.offer == NON_DELAY else end < first_end
            if leads:
                totals.machine, totals.leader, least_key = alternative.machine, job_index, key
                totals.cutoff = start + 1 if totals.offer == NON_DELAY else max(end, start + 1)
            now, first_end = min(now, start), min(first_end, end)
    if totals.offer == ACTIVE and totals.n_families > 1:  # then even the earliest end can harm
        totals.machine, totals.cutoff = _ANY_MACHINE, NEVER
    totals.unread = 0
    count = fill_with_pairs(state, 0, least_key + _MARGIN if totals.offer == DEFAULT else np.inf)
    totals.now = now
    return count


@wide_helper(0)
def fill_with_pairs(state: State, count: int, worst_key: float) -> int:
    """A complete offer goes by number, from `unread` on. The others keep the rule's favourites."""
    totals, first_unread = state.totals, state.totals.unread
    is_complete, totals.unread = totals.offer >= ACTIVE, 0
    slots = state.candidates[: _MOST if totals.offer == DEFAULT else len(state.candidates)]
    for job_index in range(totals.n_jobs):
        job = state.jobs[job_index]
        if job.next == job.end or not _competes(state, job):
            continue
        operation = state.operations[job.next]
        leads = totals.offer == DEFAULT and job_index == totals.leader and totals.jobs_left > 1
        anywhere = leads or totals.offer == NON_DELAY or totals.machine == _ANY_MACHINE
        for index, alternative in enumerate(alternatives_of(state, operation)):
            number = operation.first_alternative + index
            if number < first_unread or not (anywhere or alternative.machine == totals.machine):
                continue
            if is_complete and count == len(slots):
                totals.unread = totals.unread or number
                continue
            key = 0.0 if is_complete else _judge(state, job_index, alternative)[2]
            if key <= worst_key:
                count = _insert(slots, count, job_index, number, key)
    totals.n_candidates = count
    return count


@wide_helper(0)
def find_in_queue(state: State) -> int:
    """In a crowd with extras, offer the rule's favourites in the queue of `machine`."""
    totals, machine = state.totals, state.machines[state.totals.machine]
    slots, count, startable = state.candidates[:_MOST], 0, 0
    for place in range(machine.queue_length - 1, -1, -1):
        job_index = job_at(state, machine, place)
        job = state.jobs[job_index]
        for alternative in alternatives_of(state, state.operations[job.next]):
            if alternative.machine == totals.machine:
                count = _insert(
                    slots, count, job_index, 0, _judge(state, job_index, alternative)[2]
                )
        startable += job.ready <= totals.now
        if startable == MOST_READ:
            break
    while slots[count - 1].key > slots[0].key + _MARGIN:
        count -= 1
    totals.n_candidates, totals.unread = count, 0
    return count


@wide_helper()
def choose_machines(state: State) -> None:
    """Where jobs are offered from a queue, each comes with the machine that suits it best."""
    totals = state.totals
    for candidate in state.candidates[: totals.n_candidates]:
        candidate.alternative = best_alternative(state, candidate.job, True)
        candidate.key = candidate.key if totals.has_extras else 0
        totals.now = min(
            totals.now, placement_of(state, candidate.job, candidate.alternative).start
        )


@inline
def _competes(state: State, job: Any) -> bool:
    found = state.totals.machine == _ANY_MACHINE
    for alternative in alternatives_of(state, state.operations[job.next]):
        found |= alternative.machine == state.totals.machine
    return found and job.ready < state.totals.cutoff


@inline
def _judge(state: State, job_index: int, alternative: Any) -> tuple[int, int, float]:
    """Return a pair's start, end and key. Keys count from the last decision, to stay exact."""
    totals, operation = state.totals, state.operations[state.jobs[job_index].next]
    machine, rule, unit = (
        state.machines[alternative.machine],
        _FIRST_RULES[totals.rules],
        totals.unit,
    )
    start, end, changeover = times_on(state, machine, job_index, 0, alternative.duration)
    key, column = (start - totals.now) * unit, 0
    for trait in literal_unroll(TRAITS):
        key, column = key + rule[column] * operation[trait], column + 1
    key += rule[Weight.waste] * crowding(totals) * alternative.waste
    pause = (end - start - alternative.duration) * unit
    if totals.jobs_left == 1:  # then the earliest end is best
        return start, end, key + alternative.slower + pause
    key = key + rule[Weight.slower] * alternative.slower + rule[Weight.share] * alternative.share
    if totals.has_extras:
        work_left = alternative.length + operation.tail
        slack = (state.orders[job_index].target - start) * unit - rule[Weight.lead] * work_left
        key += rule[Weight.slower] * pause + rule[Weight.changeover] * changeover * unit
        key += rule[Weight.length_by_weight] * alternative.length_by_weight
        key += rule[Weight.work_by_weight] * alternative.work_by_weight
        key += rule[Weight.slack] * min(max(slack, 0), MOST_SLACK)
    return start, end, key


@inline
def _insert(slots: np.ndarray, count: int, job_index: int, alternative: int, key: float) -> int:
    place = count
    while place and slots[place - 1].key > key:
        if place < len(slots):
            slots[place] = slots[place - 1]
        place -= 1
    if place < len(slots):
        slots[place].job, slots[place].alternative, slots[place].key = job_index, alternative, key
    return min(count + 1, len(slots))
