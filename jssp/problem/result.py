"""What every method returns."""

from dataclasses import dataclass
from typing import Any

from jssp.problem.schedule import Schedule


@dataclass(frozen=True, repr=False)
class Result:
    """A checked schedule, and how far from optimal it can be at most."""

    schedule: Schedule
    method: str
    bound_ticks: int
    seconds: float
    interrupted: bool = False  # by Ctrl-C

    @property
    def makespan(self) -> float:
        return self.schedule.makespan

    @property
    def lower_bound(self) -> float:
        """No schedule ends before this."""
        return self.schedule.instance.to_time(self.bound_ticks)

    @property
    def optimal(self) -> bool:
        """Whether the schedule is proven to be optimal."""
        return bool(self.schedule.ends.max() == self.bound_ticks)

    def to_dict(self) -> dict[str, Any]:
        return {
            "instance": self.schedule.instance.name,
            "method": self.method,
            "makespan": self.makespan,
            "lower_bound": self.lower_bound,
            "optimal": self.optimal,
            "seconds": self.seconds,
            "operations": self.schedule.operations,
        }

    def __repr__(self) -> str:
        figures = f"makespan {self.makespan}, lower bound {self.lower_bound}"
        return f"<Result of {self.method} on {self.schedule.instance.name!r}: {figures}>"


def gap(makespan: float, reference: float) -> float:
    """How far a makespan is above a reference, in percent."""
    return 100 * (makespan - reference) / reference if reference else 0.0
