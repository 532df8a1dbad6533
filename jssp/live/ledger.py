"""A real floor's records, kept by the user's names. It checks each event before it changes."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from jssp.errors import InputError, check_number
from jssp.live import turns
from jssp.live.belief import one_floor
from jssp.problem.alternatives import Alternatives
from jssp.problem.extras import by_machine, changeover_entries, family_name
from jssp.problem.inputs import WAIT, Label, check_distinct, checked_times, flatten, listed
from jssp.problem.instance import Instance
from jssp.simulator.floor.records import NONE, Floor
from jssp.simulator.floor.tables import Orders, new_floor, new_orders, with_row
from jssp.simulator.state import SLOTS

MOST_ALTERNATIVES = 1_000_000  # of the jobs that are in the shop at once
_LEAST_ROOM = 256


class Order(NamedTuple):
    """A job as it was given."""

    job: Label
    steps: list[list[tuple[Label | None, float]]]  # each operation's machines and durations
    due: float | None
    weight: float
    family: str | None


class Layout(NamedTuple):
    """The machines, as a shop with one empty job for each family that a changeover names."""

    shop: Instance
    machines: dict[str, int]
    families: dict[str, int]
    details: dict[str, Any]  # as JSON data

    @classmethod
    def of(cls, machines: Any, objective: str, details: Mapping[str, Any]) -> "Layout":
        names = listed(machines, "machines")
        if not names:
            raise InputError("A dispatcher needs at least one machine.")
        given = by_machine(details.get("changeovers"), names, "changeovers", "{(from, to): time}")
        tables = {str(names[number]): changeover_entries(it, names[number]) for number, it in given}
        families = [*dict.fromkeys(name for it in tables.values() for pair in it for name in pair)]
        count = len(families) + 1
        shop = Instance.from_arrays(
            *np.repeat([[1], [0], [1]], count, 1),
            machine_names=names,
            job_family=[*families, None],
            job_due=[0] * count,
            **details,
        ).minimising(objective)
        numbers = np.zeros(count, int) if shop.job_family is None else shop.job_family
        plain: dict[str, Any] = {"changeovers": {}, "downtime": {}}
        for machine, table in tables.items():
            for (earlier, later), time in table.items():
                plain["changeovers"].setdefault(machine, {}).setdefault(earlier, {})[later] = time
        for machine, *period in zip(*shop.downtime, strict=True) if shop.downtime else ():
            plain["downtime"].setdefault(str(names[machine]), []).append(
                [*map(shop.to_time, period)]
            )
        plain["machine_available"] = [*map(shop.to_time, shop.machine_release)]
        machines = {str(name): number for number, name in enumerate(names)}
        return cls(shop, machines, dict(zip(families, numbers.tolist(), strict=False)), plain)

    def number_of(self, machine: Any) -> int:
        if str(machine) not in self.machines:
            raise InputError(f"Machine {machine!r} is not among {[*self.machines][:10]}.")
        return self.machines[str(machine)]

    def order(self, job: Any, steps: Any, due: Any, weight: Any, family: Any) -> Order:
        if isinstance(job, bool) or not isinstance(job, str | Integral):
            raise InputError(f"A job's name is text or a whole number; found {job!r:.40}.")
        _, counts, labels, durations = flatten([steps])
        if not counts or min(counts) == 0:
            raise InputError(f"Job {job!r} needs at least one operation, each with a machine.")
        owner = f"job {job!r}"
        durations = checked_times(durations, len(labels), "duration", lambda _: owner).tolist()
        numbers = [WAIT if label is None else self.number_of(label) for label in labels]
        if len(numbers) > len(counts):
            names = self.shop.machine_names
            check_distinct(
                np.array(counts), np.array(numbers), names, lambda at: f"{owner}, step {at}"
            )
        if due is not None:
            due = checked_times([due], 1, "due date", lambda _: owner, signed=True).item()
        weight = checked_times([weight], 1, "weight", lambda _: owner).item()
        pairs = iter(zip(self.shop.labels_of(np.array(numbers)), durations, strict=True))
        listed_steps = [[next(pairs) for _ in range(count)] for count in counts]
        name = job if isinstance(job, str) else int(job)
        return Order(
            name, listed_steps, due, weight, None if family is None else family_name(family)
        )


class Ledger:
    """Jobs are added at the end of its arrays. When those are full, a new one takes the rest."""

    def __init__(self, layout: Layout, seed: int, room: int = 0) -> None:
        self.layout, self.room = layout, max(room, _LEAST_ROOM)  # in alternatives
        nothing = np.zeros(self.room, np.int64)
        blank = new_orders(nothing + 1, Alternatives.of(nothing + 1, nothing, nothing))
        self.batch: Floor = with_row(None, 1, 0, new_floor(layout.shop, blank, SLOTS, seed))
        self.floor = one_floor(self.batch, 0)
        self.numbers: dict[str, int] = {}  # of the jobs in the shop
        self.orders: dict[int, Order] = {}
        self.n_operations = self.n_options = self.size = 0  # the last: of the jobs in the shop

    def checked_time(self, time: Any) -> float:
        check_number("The time", time, high=1e30)
        if time < self.floor.totals["now"]:
            raise InputError(
                f"The time is {time!r}, but the floor is at {self.floor.totals['now']}."
            )
        return float(time)

    def arrive(self, time: float, order: Order, step: int = 0) -> None:
        if str(order.job) in self.numbers:
            raise InputError(f"Job {order.job!r} is in the shop already.")
        number, floor = int(self.floor.totals["n_known"]), self.floor
        jobs, operations, options = self._records(order)
        check_size(self.size + len(options))
        jobs["next"] += step
        for name in ("first", "next", "end"):
            jobs[name] += self.n_operations
        for name in ("first_option", "end_option"):
            operations[name] += self.n_options
        options["operation"] += self.n_operations
        jobs["number"], options["job"] = floor.totals["n_arrived"] % 2**31, number
        operations["number"] = NONE
        floor.jobs[number] = jobs[0]
        floor.operations[self.n_operations : self.n_operations + len(operations)] = operations
        floor.options[self.n_options : self.n_options + len(options)] = options
        self.n_operations += len(operations)
        self.n_options += len(options)
        self.size += len(options)
        self.numbers[str(order.job)], self.orders[number] = number, order
        turns.tell(self.batch, time, turns.ARRIVES, number)

    def _records(self, order: Order) -> Orders:
        labels, durations = zip(*(pair for step in order.steps for pair in step), strict=True)
        machines = np.array(
            [WAIT if it is None else self.layout.machines[str(it)] for it in labels]
        )
        counts, times = np.array([*map(len, order.steps)]), np.array(durations, float)
        owners = np.repeat(np.arange(len(counts)), counts)
        quickest_first = np.lexsort((times, owners))
        offsets = np.append(0, counts.cumsum())
        own = Alternatives(offsets, owners, machines[quickest_first], times[quickest_first])
        records = new_orders(np.array([len(counts)]), own)
        records.jobs["due"] = np.inf if order.due is None else order.due
        records.jobs["weight"] = order.weight
        records.jobs["family"] = (
            self.layout.families.get(str(order.family), 0) if order.family is not None else 0
        )
        return records

    def start(self, time: float, job: Any, machine: Any) -> None:
        own, number = self.floor.jobs[self._number_of(job)], self.layout.number_of(machine)
        if own["running"] != NONE:
            raise InputError(
                f"Job {job!r} cannot start: its step {self.step_of(own)} is not finished."
            )
        option, state = self.option_on(own["next"], number), self.floor.machines[number]
        if option == NONE:
            raise InputError(f"Step {self.step_of(own)} of job {job!r} cannot run on {machine!r}.")
        if state["is_broken"] or state["running"] != NONE:
            raise InputError(
                f"Machine {machine!r} is {'broken' if state['is_broken'] else 'busy'}."
            )
        turns.tell(self.batch, time, turns.STARTS, option)

    def finish(self, time: float, job: Any) -> None:
        number = self._number_of(job)
        own = self.floor.jobs[number]
        if own["running"] == NONE:
            raise InputError(f"Step {self.step_of(own)} of job {job!r} has not started.")
        machine = self.floor.options[own["running"]]["machine"]
        state = self.floor.machines[machine]
        if machine != WAIT and state["is_broken"] and time > state["broke_at"]:
            raise InputError(f"Job {job!r} cannot finish while its machine is broken.")
        turns.tell(self.batch, time, turns.FINISHES, number)
        if own["next"] == own["end"]:
            self.size -= size_of([self.orders.pop(number)])
            del self.numbers[str(job)]

    def set_broken(self, time: float, machine: Any, is_broken: bool) -> None:
        number = self.layout.number_of(machine)
        if self.floor.machines[number]["is_broken"] == is_broken:
            raise InputError(
                f"Machine {machine!r} is {'broken already' if is_broken else 'not broken'}."
            )
        turns.tell(self.batch, time, turns.BREAKS if is_broken else turns.IS_MENDED, number)

    def option_on(self, operation: int, machine: int) -> int:
        own = self.floor.operations[operation]
        machines = self.floor.options["machine"][own["first_option"] : own["end_option"]].tolist()
        return int(own["first_option"]) + machines.index(machine) if machine in machines else NONE

    def machine_of(self, option: int) -> Any:
        return self.layout.shop.labels_of(self.floor.options["machine"][[option]])[0]

    @staticmethod
    def step_of(job: Any) -> int:
        return int(job["next"] - job["first"])

    def _number_of(self, job: Any) -> int:
        if str(job) not in self.numbers:
            raise InputError(f"Job {job!r} is not in the shop: it has not arrived, or is finished.")
        return self.numbers[str(job)]


def check_size(alternatives: int) -> None:
    if alternatives > MOST_ALTERNATIVES:
        raise InputError(f"The jobs in the shop would pass {MOST_ALTERNATIVES:,} alternatives.")


def size_of(orders: Sequence[Order]) -> int:
    return sum(len(step) for order in orders for step in order.steps)
