"""What the simulator holds of a shop beyond a classic one's arrays."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jssp.problem.alternatives import within_operations
from jssp.problem.calendars import NO_DOWNTIME, SHIFT
from jssp.problem.inputs import WAIT
from jssp.problem.instance import Instance
from jssp.problem.objectives import due_dates
from jssp.problem.prices import settle_prices
from jssp.simulator.lookahead.rules import FAMILIES_OF_RULES
from jssp.simulator.state import ALTERNATIVE, ORDER, STATION

_STEEPNESS, _ROUNDS = 8.0, 12  # of prices; gentle, as today's bottleneck may not stay one
_ALIKE = 0.05  # alternatives whose waste differs less, in mean durations
_LEAST_LENGTH, _LEAST_WEIGHT = 0.1, 1e-3  # keep logarithms finite


class Records(NamedTuple):
    """These become a row's fields of the same names."""

    alternatives: NDArray = np.zeros(0, ALTERNATIVE)
    orders: NDArray = np.zeros(0, ORDER)
    shifts: NDArray = np.zeros(0, SHIFT)
    changeovers: NDArray = np.zeros(0, np.int64)


class Summary(NamedTuple):
    """What loading needs to know of a row's `Records`."""

    stations: NDArray = np.zeros(0, STATION)  # for each machine, and then for the waits
    n_alternatives: int = 0
    has_orders: bool = False
    has_extras: bool = False
    has_targets: bool = False
    has_downtime: bool = False
    n_families: int = 0
    rules: int = 0


_CLASSIC = Records(), Summary()


def records_of(shop: Instance) -> tuple[Records, Summary]:
    """Every machine must have work."""
    has_orders = shop.has_extras or shop.job_due is not None or shop.job_weight is not None
    if not has_orders and not shop.is_wide:
        return _CLASSIC
    orders = _orders(shop) if has_orders else _CLASSIC[0].orders
    if not shop.is_wide:
        return Records(orders=orders), Summary(has_orders=True)
    stations = np.zeros(shop.n_machines + 1, STATION)
    alternatives, stations["price"][:-1] = _priced_alternatives(shop)
    shifts, offsets = (shop.downtime or NO_DOWNTIME).shifts(len(stations))
    stations["first_shift"], stations["end_shift"] = offsets[:-1], offsets[1:]
    tables = np.zeros((1, 1, 1), np.int64) if shop.changeovers is None else shop.changeovers
    if shop.changeover_table is not None:
        stations["table"][:-1] = shop.changeover_table * tables[0].size
    if shop.machine_family is not None:
        stations["family"][:-1] = shop.machine_family
    summary = Summary(
        stations,
        len(alternatives),
        has_orders,
        shop.has_extras,
        shop.objective.targets is not None,
        shop.downtime is not None,
        len(tables[0]),
        FAMILIES_OF_RULES.index(shop.objective.name if shop.has_extras else "flexible"),
    )
    return Records(alternatives, orders, shifts, tables.ravel()), summary


def _orders(shop: Instance) -> NDArray:
    orders = np.zeros(shop.n_jobs, ORDER)
    orders["due"], orders["weight"] = due_dates(shop), shop.weights * float(shop.weight_unit)
    orders["target"] = (shop.objective.targets or due_dates)(shop)
    orders["share"] = shop.weights / max(shop.weights.sum(), 1)
    orders["family"] = 0 if shop.job_family is None else shop.job_family
    return orders


def _priced_alternatives(shop: Instance) -> tuple[NDArray, NDArray]:
    """Return the alternatives' records, and the machines' prices."""
    _, operations, machines, durations = alternatives = shop.alternatives
    worked = shop.machines != WAIT
    unit = max(worked.sum(), 1) / max(shop.durations[worked].sum(), 1)
    machines = machines % (shop.n_machines + 1)  # waits take the number after the last machine's
    paid = alternatives._replace(machines=machines, durations=durations * worked[operations])
    prices, shares = settle_prices(paid, shop.n_machines + shop.has_waits, _STEEPNESS, _ROUNDS)
    prices = prices[: shop.n_machines]
    if shop.has_waits and len(prices):
        prices /= prices.mean()
    costs = np.append(prices, 0)[machines] * durations * unit
    records = np.zeros(len(machines), ALTERNATIVE)
    records["operation"], records["machine"], records["duration"] = operations, machines, durations
    records["length"], records["share"] = durations * unit, shares
    records["slower"] = (durations - shop.durations[operations]) * unit
    records["waste"] = wastes = costs - alternatives.least(costs)[operations]
    if shop.has_extras:
        _describe_urgency(shop, records, unit)
    # Rollouts see only an operation's first few, so those that are alike take turns to be first.
    turns = (np.arange(len(machines)) + operations) % alternatives.counts[operations] % 1024
    grades = np.minimum(wastes / _ALIKE, 1e6).astype(np.int64)
    return records[within_operations(operations, 1024 * grades + turns)], prices


def _describe_urgency(shop: Instance, records: NDArray, unit: float) -> None:
    operations = records["operation"]
    jobs, lengths = shop.job_of[operations], records["length"] + _LEAST_LENGTH
    weights = shop.weights if shop.objective.targets else np.ones(shop.n_jobs)
    weights = np.maximum(weights / max(weights.mean(), _LEAST_WEIGHT), _LEAST_WEIGHT)[jobs]
    records["length_by_weight"] = np.log(lengths / weights)
    records["work_by_weight"] = np.log((lengths + shop.work_after[operations] * unit) / weights)
    if shop.changeovers is not None and shop.job_family is not None:
        assert shop.changeover_table is not None
        usual = shop.changeovers.sum(1) / max(len(shop.changeovers[0]) - 2, 1) * unit
        tables = np.append(shop.changeover_table, 0)[records["machine"]]
        records["usual_changeover"] = usual[tables, shop.job_family[jobs]]
