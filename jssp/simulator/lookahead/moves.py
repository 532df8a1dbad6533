"""A rollout's step: each lane starts its chosen job, and then all choose their next."""

from typing import Any

import numpy as np
from numba import literal_unroll
from numpy.typing import NDArray

from jssp.kernels import inline
from jssp.simulator.lookahead.copies import (
    ARRIVAL,
    BIAS,
    CHANGEOVER,
    CHOICE,
    CHOSEN_OPERATION,
    CHOSEN_START,
    FAMILY,
    FINISHED,
    FREE,
    JOB,
    JOB_WORK,
    LAST_FAMILY,
    LATEST,
    LEFT_WITH,
    MACHINE,
    MACHINE_WORK,
    OPERATION,
    PRICED_WORK,
    READY,
    SHIFT,
    START,
    TAKEN,
    UNTIL,
    USUAL_CHANGEOVER,
    Copies,
)
from jssp.simulator.lookahead.lanes import (
    LANES,
    lanes,
    maximum,
    minimum,
    store,
    where_equal,
    where_less,
)
from jssp.simulator.lookahead.rules import MOST_SLACK, Weight
from jssp.simulator.placing import changeover_on, timed, when_open
from jssp.simulator.routing import crowding, least_price
from jssp.simulator.state import TRAITS, State, is_wide, wide_helper

_ZERO = np.float32(0)
_index = np.uint32  # spares the test for a negative one


@inline
def take_step(state: State, copies: Copies, horizon: Any) -> bool:
    """Lanes whose chosen start is past the horizon stay. Tell whether any moved."""
    if is_wide(state):
        return _take_wide_step(state, copies, horizon)
    started = _start_operations(state, copies, horizon)
    if started:
        _choose(copies, False)
    return started


@wide_helper(False)
def _take_wide_step(state: State, copies: Copies, horizon: Any) -> bool:
    if state.totals.has_extras:  # a constant makes each a loop of its own
        return _step_with(state, copies, horizon, True)
    return _step_with(state, copies, horizon, False)


@inline
def _step_with(state: State, copies: Copies, horizon: Any, has_extras: bool) -> bool:
    thrift, per_width = np.float32(crowding(state.totals)), np.float32(1 / copies.width)
    started = False
    for lane in range(LANES):
        if copies.move[CHOSEN_START, lane] < horizon:
            job = _index((copies.move[CHOICE, lane] + np.float32(0.5)) * per_width)
            _start_alternative(
                state, copies, lane, job * np.uint64(copies.width), thrift, has_extras
            )
            started = True
    if started:
        _choose(copies, has_extras)
    return started


@inline
def _choose(copies: Copies, has_extras: bool) -> None:
    """Delay the jobs that wait for the machine just taken, and find each lane's next job."""
    move, rules = copies.move, copies.rules
    taken, until = lanes(move[TAKEN]), lanes(move[UNTIL])
    best, chosen_start = lanes(FINISHED), lanes(np.inf)
    index = choice = operation = lanes(0)
    for place, row in enumerate(copies.rows):
        if has_extras:  # a guess at the changeover, as looking it up in each lane would be slow
            details = copies.details[place]
            needed = where_equal(details[FAMILY], move[LEFT_WITH], 0, details[USUAL_CHANGEOVER])
            start = where_equal(
                row[MACHINE], taken, maximum(details[READY], until + needed), row[START]
            )
            needed = where_equal(row[MACHINE], taken, needed, details[CHANGEOVER])
            store(details[CHANGEOVER], needed)
            slack = minimum(maximum(lanes(details[LATEST]) - start, 0), MOST_SLACK)
            key = (
                start + row[BIAS] + needed * rules[Weight.changeover] + slack * rules[Weight.slack]
            )
        else:
            start = where_equal(row[MACHINE], taken, maximum(row[START], until), row[START])
            key = start + row[BIAS]
        store(row[START], start)
        choice = where_less(key, best, index, choice)
        chosen_start = where_less(key, best, start, chosen_start)
        operation = where_less(key, best, row[OPERATION], operation)
        best = minimum(best, key)
        index = index + 1
    store(move[CHOICE], choice)
    store(move[CHOSEN_START], chosen_start)
    store(move[CHOSEN_OPERATION], operation)


@inline
def _bias(operation: Any, rules: NDArray, lane: int) -> Any:
    bias, row = _ZERO, 0
    for trait in literal_unroll(TRAITS):
        bias, row = bias + rules[row, lane] * operation[trait], row + 1
    return bias


@inline
def _start_operations(state: State, copies: Copies, horizon: Any) -> bool:
    started, rules, move = False, copies.rules, copies.move
    for lane in range(LANES):
        if move[CHOSEN_START, lane] >= horizon:
            continue
        started = True
        row = copies.rows[_index(move[CHOICE, lane])]
        number = np.uint64(_index(move[CHOSEN_OPERATION, lane]))
        operation = state.operations[number]
        end = move[CHOSEN_START, lane] + operation.length
        machine = copies.machines[_index(operation.machine)]
        machine[FREE, lane] = move[UNTIL, lane] = end
        machine[MACHINE_WORK, lane] -= operation.length
        move[TAKEN, lane] = operation.machine
        row[JOB_WORK, lane] = operation.tail
        if operation.tail > _ZERO:
            following = state.operations[number + np.uint64(1)]
            free = copies.machines[_index(following.machine), FREE, lane]
            row[START, lane], row[MACHINE, lane] = max(end, free), following.machine
            row[BIAS, lane] = _bias(following, rules, lane)
            row[OPERATION, lane] = move[CHOSEN_OPERATION, lane] + np.float32(1)
        else:
            row[START, lane], row[MACHINE, lane], row[BIAS, lane] = end, -1, FINISHED
    return started


@inline
def _start_alternative(
    state: State, copies: Copies, lane: int, first_row: Any, thrift: Any, has_extras: bool
) -> None:
    move, rules = copies.move, copies.rules
    chosen = state.alternatives[_index(move[CHOSEN_OPERATION, lane])]
    number = np.uint64(_index(chosen.operation))
    operation, machine = state.operations[number], copies.machines[_index(chosen.machine)]
    end = move[UNTIL, lane] = move[CHOSEN_START, lane] + chosen.length
    if has_extras:
        end = _take_machine(state, copies, lane, first_row, chosen)
    machine[FREE, lane], move[TAKEN, lane] = end, chosen.machine
    machine[MACHINE_WORK, lane] -= chosen.length if operation.n_alternatives == 1 else _ZERO
    move[PRICED_WORK, lane] -= least_price(state, chosen)
    for index in range(copies.width):
        copies.rows[first_row + np.uint64(index), BIAS, lane] = FINISHED
    while has_extras and operation.tail > _ZERO:
        following = state.operations[number + np.uint64(1)]
        if following.machine < state.totals.n_machines:
            break
        operation, number, end = following, number + np.uint64(1), end + following.length  # a wait
    if operation.tail == _ZERO:
        row = copies.rows[first_row]
        row[START, lane], row[MACHINE, lane], row[JOB_WORK, lane] = end, -1, 0
        return

    following = state.operations[number + np.uint64(1)]
    bias, waste = _bias(following, rules, lane), rules[Weight.waste, lane] * thrift
    slower, share = rules[Weight.slower, lane], rules[Weight.share, lane]
    if has_extras:
        copies.details[first_row, ARRIVAL, lane] = end
    for index in range(min(following.n_alternatives, copies.width)):
        alternative, place = following.first_alternative + index, first_row + np.uint64(index)
        row, own = copies.rows[place], state.alternatives[_index(alternative)]
        row[START, lane] = max(end, copies.machines[_index(own.machine), FREE, lane])
        row[MACHINE, lane], row[OPERATION, lane] = own.machine, alternative
        row[BIAS, lane] = bias + slower * own.slower + share * own.share + waste * own.waste
        row[JOB_WORK, lane] = operation.tail + own.slower
        if has_extras:
            _add_details(state, copies, lane, first_row, place, own)


@inline
def _take_machine(state: State, copies: Copies, lane: int, first_row: Any, chosen: Any) -> Any:
    """Return the true end, where the row's start was a guess."""
    _, end, _, shift = _true_times(state, copies, lane, first_row, chosen)
    setting, family = (
        copies.settings[_index(chosen.machine)],
        copies.details[first_row, FAMILY, lane],
    )
    setting[LAST_FAMILY, lane] = copies.move[LEFT_WITH, lane] = family
    setting[SHIFT, lane] = shift
    opens = when_open(state, state.machines[_index(chosen.machine)], shift, end)
    copies.move[UNTIL, lane] = _from_now(state, opens)
    return _from_now(state, end)


@inline
def _add_details(
    state: State, copies: Copies, lane: int, first_row: Any, place: Any, own: Any
) -> None:
    row, details, rules = copies.rows[place], copies.details[place], copies.rules
    start, end, changeover, _ = _true_times(state, copies, lane, first_row, own)
    arrival, unit = copies.details[first_row, ARRIVAL, lane], state.totals.unit
    pause = np.float32((end - start - own.duration) * unit)
    target = _from_now(state, state.orders[_index(details[JOB, lane])].target)
    row[START, lane] = _from_now(state, start)
    is_late_comer = arrival > copies.machines[_index(own.machine), FREE, lane]
    details[READY, lane] = row[START, lane] if is_late_comer else arrival
    details[CHANGEOVER, lane], details[USUAL_CHANGEOVER, lane] = (
        changeover * unit,
        own.usual_changeover,
    )
    details[LATEST, lane] = target - rules[Weight.lead, lane] * row[JOB_WORK, lane]
    row[JOB_WORK, lane] += pause
    row[BIAS, lane] += (
        rules[Weight.slower, lane] * pause
        + rules[Weight.length_by_weight, lane] * own.length_by_weight
        + rules[Weight.work_by_weight, lane] * own.work_by_weight
    )


@inline
def _true_times(state: State, copies: Copies, lane: int, first_row: Any, own: Any) -> Any:
    """In ticks: an alternative's start, end and changeover, and a shift near them."""
    number, details = _index(own.machine), copies.details[first_row]
    machine, setting = state.machines[number], copies.settings[number]
    changeover = changeover_on(
        state, machine, int(setting[LAST_FAMILY, lane]), int(details[FAMILY, lane])
    )
    ready, free = (
        _in_ticks(state, details[ARRIVAL, lane]),
        _in_ticks(state, copies.machines[number, FREE, lane]),
    )
    near = int(setting[SHIFT, lane])
    start, end, shift = timed(state, machine, near, ready, free, changeover, own.duration)
    return start, end, changeover, shift


@inline
def _in_ticks(state: State, time: Any) -> int:
    return state.totals.now + int(np.rint(time * state.totals.mean_duration))


@inline
def _from_now(state: State, ticks: int) -> Any:
    return np.float32((ticks - state.totals.now) * state.totals.unit)
