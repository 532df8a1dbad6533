"""A feasible schedule for a shop."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from jssp.errors import InputError
from jssp.problem.feasibility import find_violations
from jssp.problem.instance import Instance, Label
from jssp.problem.ticks import from_ticks


class ScheduledOperation(TypedDict):
    job: Label
    step: int
    machine: Label
    start: float
    end: float


@dataclass(frozen=True, eq=False, repr=False)
class Schedule:
    """When each operation starts. Construction checks feasibility, so every `Schedule` has it."""

    instance: Instance
    starts: NDArray[np.int64]  # (n_operations,) in ticks

    def __post_init__(self) -> None:
        starts = np.array(self.starts)
        if starts.shape != (self.instance.n_operations,) or starts.dtype.kind != "i":
            raise InputError(
                f"A schedule needs {self.instance.n_operations} starts in whole ticks."
            )
        starts.flags.writeable = False
        object.__setattr__(self, "starts", starts)
        for violation in find_violations(self.instance, starts):
            raise InputError(f"The schedule is not feasible: {violation}.")

    @property
    def ends(self) -> NDArray[np.int64]:
        return self.starts + self.instance.durations

    @property
    def makespan(self) -> float:
        """When the last operation ends, in the user's unit."""
        return self.instance.to_time(self.ends.max())

    @property
    def operations(self) -> list[ScheduledOperation]:
        """A row for each operation, job by job, with the user's labels and unit."""
        shop = self.instance
        columns = zip(
            [shop.job_names[job] for job in shop.job_of.tolist()],
            shop.step_of.tolist(),
            [shop.machine_names[machine] for machine in shop.machines.tolist()],
            from_ticks(self.starts, shop.tick),
            from_ticks(self.ends, shop.tick),
            strict=True,
        )
        return [
            {"job": job, "step": step, "machine": machine, "start": start, "end": end}
            for job, step, machine, start, end in columns
        ]

    def __eq__(self, other: object) -> bool:
        same_shop = isinstance(other, Schedule) and self.instance == other.instance
        return same_shop and np.array_equal(self.starts, other.starts)  # type: ignore[attr-defined]

    def __repr__(self) -> str:
        return f"<Schedule of {self.instance.name!r}: makespan {self.makespan}>"
