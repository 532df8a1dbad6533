"""From a shop to the records of a floor on which nothing has happened yet."""

from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from jssp.problem.alternatives import Alternatives
from jssp.problem.calendars import NEVER, NO_DOWNTIME
from jssp.problem.instance import Instance
from jssp.problem.objectives import OBJECTIVES, due_dates
from jssp.simulator.floor import records
from jssp.simulator.floor.records import NONE, Floor

Tables = TypeVar("Tables", bound=tuple)


class Orders(NamedTuple):
    jobs: NDArray
    operations: NDArray
    options: NDArray


def in_units(shop: Instance, ticks: Any) -> Any:
    """The nearest floats, so that the length of a tick makes no difference."""
    return ticks * float(shop.tick.numerator) / float(shop.tick.denominator)


def new_orders(lengths: NDArray, alternatives: Alternatives) -> Orders:
    """With the routes filled in. Durations are in the user's unit."""
    offsets, owners, machines, durations = alternatives
    jobs, operations = (
        np.zeros(len(lengths), records.JOB),
        np.zeros(len(offsets) - 1, records.OPERATION),
    )
    options = np.zeros(len(owners), records.OPTION)
    jobs["end"] = ends = lengths.cumsum()
    jobs["first"] = jobs["next"] = ends - lengths
    operations["first_option"], operations["end_option"] = offsets[:-1], offsets[1:]
    operations["planned_option"] = NONE
    options["machine"], options["duration"], options["operation"] = machines, durations, owners
    options["job"] = np.repeat(np.arange(len(lengths)), lengths)[owners]
    return Orders(jobs, operations, options)


def orders_of(shop: Instance) -> Orders:
    """The jobs in order of arrival."""
    order = shop.job_release.argsort(kind="stable")
    numbers = shop.job_release[shop.job_of].argsort(kind="stable")
    own = shop.alternatives.of_operations(numbers)
    orders = new_orders(
        np.diff(shop.offsets)[order], own._replace(durations=in_units(shop, own.durations))
    )
    jobs, due = orders.jobs, due_dates(shop)[order]
    jobs["number"], orders.operations["number"] = order, numbers
    jobs["due"] = np.where(due < NEVER, in_units(shop, due), np.inf)
    jobs["weight"] = shop.weights[order] * float(shop.weight_unit.numerator)
    jobs["weight"] /= float(shop.weight_unit.denominator)
    jobs["family"] = 0 if shop.job_family is None else shop.job_family[order]
    return orders


def new_floor(shop: Instance, orders: Orders, slots: int, seed: int) -> Floor:
    """With the machines and the objective of `shop`."""
    totals, machines = np.zeros((), records.TOTALS), np.zeros(shop.n_machines, records.MACHINE)
    totals["n_machines"], totals["seed"], totals["unit"] = shop.n_machines, seed, 1
    totals["objective"] = list(OBJECTIVES).index(shop.objective.name)
    machines["available"] = in_units(shop, shop.machine_release)
    machines["running"] = machines["head"] = machines["planned_next"] = NONE
    known, offsets = (shop.downtime or NO_DOWNTIME).shifts(shop.n_machines)
    machines["first_shift"], machines["end_shift"] = offsets[:-1], offsets[1:]
    shifts = np.zeros(len(known), records.FLOOR_SHIFT)
    for name in shifts.dtype.names or ():
        shifts[name] = np.where(known[name] < NEVER, in_units(shop, known[name]), np.inf)
    tables = np.zeros((1, 1, 1)) if shop.changeovers is None else in_units(shop, shop.changeovers)
    if shop.changeover_table is not None:
        machines["table"] = shop.changeover_table * tables[0].size
    totals["n_families"] = len(tables[0])
    scratch = np.zeros(len(orders.jobs), np.int32), np.zeros(slots, records.CANDIDATE)
    return Floor(totals, *orders, machines, shifts, tables.ravel(), *scratch)


def with_row(batch: Tables | None, size: int, row: int, own: Tables) -> Tables:
    """Put one floor's arrays, or the like, into a row of a batch, which is made or grown to fit."""
    arrays = list(batch or (np.zeros((size, *each.shape), each.dtype) for each in own))
    for index, (old, new) in enumerate(zip(arrays, own, strict=True)):
        if new.ndim and len(new) > old.shape[1]:
            arrays[index] = np.zeros((size, len(new) * 9 // 8), old.dtype)  # few rows are longer
            arrays[index][:, : old.shape[1]] = old
        # As bytes, since NumPy copies records field by field.
        target = arrays[index][row : row + 1].reshape(-1)[: new.size]
        target.view(np.uint8)[:] = np.ravel(new).view(np.uint8)
    return type(own)(*arrays)
