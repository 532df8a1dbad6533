"""A job shop: jobs, each a chain of operations that need one machine, or one of several."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from fractions import Fraction
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jssp.errors import InputError, check_choice, check_names, counted
from jssp.forks import remembered
from jssp.problem.alternatives import Alternatives, spans
from jssp.problem.building import checked_fields
from jssp.problem.calendars import Downtime
from jssp.problem.fingerprints import fingerprint_of
from jssp.problem.inputs import WAIT, Label, Step, flatten, listed, number_labels
from jssp.problem.objectives import MAKESPAN, OBJECTIVES, TARDINESS, Objective
from jssp.problem.ticks import from_ticks


def _for_each(axis: str, *, ticks: bool = False) -> dict[str, Any]:
    """Declare an array with a value for each operation, job or machine, and whether it is a time.

    That is all that `cut`, `scaled` and `changed` need, to carry it along.
    """
    return {"axis": axis, "ticks": ticks}


def _measure(ticks: NDArray) -> int:
    return int(np.gcd.reduce(ticks, axis=None))


@dataclass(frozen=True, eq=False, repr=False)
class Instance:
    """A job shop. Build one with `from_jobs`, `from_arrays` or `jssp.read`.

    Operations are numbered job by job, in route order. The read-only arrays hold times in whole
    ticks; `tick` is the length of one in the user's unit. Two shops are equal when their routes
    and times are, whatever things are called. Where an operation has `alternatives`, `machines`
    and `durations` hold its quickest. A wait's machine is -1.
    """

    offsets: NDArray[np.int64]  # (n_jobs + 1,) job j has operations offsets[j] to offsets[j + 1]
    machines: NDArray[np.int64] = field(metadata=_for_each("operation"))
    durations: NDArray[np.int64] = field(metadata=_for_each("operation", ticks=True))
    job_release: NDArray[np.int64] = field(metadata=_for_each("job", ticks=True))
    machine_release: NDArray[np.int64] = field(metadata=_for_each("machine", ticks=True))
    tick: Fraction
    job_names: Sequence[Label]
    machine_names: Sequence[Label]
    name: str
    _alternatives: Alternatives | None = None  # if any operation has several
    # Each of these is None in a shop that has no use for it.
    job_due: NDArray[np.int64] | None = field(default=None, metadata=_for_each("job", ticks=True))
    job_has_due: NDArray[np.bool_] | None = field(default=None, metadata=_for_each("job"))
    job_weight: NDArray[np.int64] | None = field(default=None, metadata=_for_each("job"))
    weight_unit: Fraction = Fraction(1)  # as `tick` is for times
    # (table, family before, family after). Table 0 and family 0 have no changeovers.
    changeovers: NDArray[np.int64] | None = field(default=None, metadata={"ticks": True})
    changeover_table: NDArray[np.int64] | None = field(default=None, metadata=_for_each("machine"))
    job_family: NDArray[np.int64] | None = field(default=None, metadata=_for_each("job"))
    downtime: Downtime | None = None
    _objective: str | None = None  # if not the default
    # In the rest of a live shop, what each machine is set up for. The simulator and search heed it.
    machine_family: NDArray[np.int64] | None = field(default=None, metadata=_for_each("machine"))

    # Reading tables is a layer above this one, so `jssp` itself fills this in.
    from_table: ClassVar[Callable[..., "Instance"]]

    def __post_init__(self) -> None:
        for array in (*vars(self).values(), *(self._alternatives or ()), *(self.downtime or ())):
            if type(array) is np.ndarray:
                array.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        """Copy and pickle through the constructor, so that the arrays stay read-only."""
        return type(self), tuple(getattr(self, each.name) for each in fields(self))

    @classmethod
    def from_jobs(
        cls,
        jobs: Iterable[Iterable[Step]] | Mapping[Any, Iterable[Step]],
        *,
        machine_names: Sequence[Label] | None = None,
        **details: Any,
    ) -> "Instance":
        """Build a shop from a list of `(machine, duration)` pairs for each job.

        A machine is a 0-based number or a name. In place of a pair, `{machine: duration, ...}` lets
        the operation run on any one of them, and `(None, duration)` is a wait.
        `jobs` may map job names to their lists. `details` are
        as in `from_arrays`.
        """
        if isinstance(jobs, Mapping):
            details["job_names"] = list(jobs)
            jobs = jobs.values()
        lengths, details["n_alternatives"], machines, durations = flatten(jobs)
        machine_names = None if machine_names is None else listed(machine_names, "machine_names")
        if any(isinstance(machine, str) for machine in machines):
            machines, machine_names = number_labels(machines, machine_names)
        return cls.from_arrays(lengths, machines, durations, machine_names=machine_names, **details)

    @classmethod
    def from_arrays(
        cls, lengths: ArrayLike, machines: ArrayLike, durations: ArrayLike, **details: Any
    ) -> "Instance":
        """Build a shop from each job's number of operations and the operations, job by job.

        Parameters
        ----------
        machines
            0-based machine numbers, or `None` for a wait.
        n_alternatives
            How many of `machines` and `durations` belong to each operation; 1 by default.
        name, job_names, machine_names
            Labels for the results; numbers from 0 by default. A machine may stay idle.
        job_available, machine_available
            The time from which each can start: a list, or a mapping from labels. 0 by default.
        job_due, job_weight, job_family
            Likewise. By default a job has no due date, a weight of 1 and no family.
        changeovers
            `{machine: {(from family, to family): time, ...}, ...}`
        downtime
            `{machine: [(begin, end), ...], ...}`
        """
        check_names("shop keyword", details, checked_fields.__kwdefaults__ or ())
        return cls(**checked_fields(lengths, machines, durations, **details))

    def minimising(self, objective: str | None) -> "Instance":
        """The same shop, judged by this objective. `None` leaves it as it is."""
        if objective is None or objective == self.objective.name:
            return self
        check_choice("objective", objective, OBJECTIVES)
        if objective == TARDINESS.name and self.job_due is None:
            raise InputError(
                f"Tardiness needs due dates, and no job of {self.name} has one. "
                "Give job_due, or a column of due dates."
            )
        return replace(self, _objective=objective)

    def assign(self, machines: ArrayLike) -> "Instance":
        """The same shop with each operation fixed to one machine, given by its 0-based number."""
        machines = np.array(machines)
        if machines.shape != (self.n_operations,) or machines.dtype.kind not in "iu":
            raise InputError(f"Give a machine's number for each of {self.n_operations} operations.")
        chosen = self.alternatives.on(machines)
        for wrong in np.flatnonzero(chosen < 0).tolist():
            job, number = self.job_names[self.job_of[wrong]], int(machines[wrong])
            machine = self.machine_names[number] if 0 <= number < self.n_machines else number
            raise InputError(
                f"Job {job!r}, step {self.step_of[wrong]} cannot run on machine {machine!r}."
            )
        _, _, machines, durations = self.alternatives
        return replace(
            self, machines=machines[chosen], durations=durations[chosen], _alternatives=None
        )

    def changed(
        self, *, added_machines: int = 0, alternatives: Alternatives | None = None, **values: Any
    ) -> "Instance":
        """The same shop but for these fields, unchecked. Added machines have no constraints."""
        assert not self.is_flexible or "durations" not in values or alternatives, (
            "give alternatives"
        )
        if alternatives is not None:
            values |= alternatives.as_fields()
        if added_machines:
            padded = self._mapped("axis", "machine", lambda old: np.pad(old, (0, added_machines)))
            values = padded | {"machine_names": range(self.n_machines + added_machines)} | values
        return replace(self, **values)

    def scaled(self, parts: int | None = None) -> "Instance":
        """The same shop in ticks that are `parts` times finer, or else as coarse as they can be."""
        divisor, durations = 1, self.alternatives.durations
        periods = self.downtime[1:] if self.downtime else ()
        if parts is None:
            measures = self._mapped("ticks", True, _measure).values()
            parts, divisor = 1, math.gcd(*map(_measure, (durations, *periods)), *measures) or 1
        times = self._mapped("ticks", True, lambda ticks: ticks * parts // divisor)
        times["alternatives"] = self.alternatives._replace(durations=durations * parts // divisor)
        if self.downtime:
            finer = (each * parts // divisor for each in periods)
            times["downtime"] = Downtime(self.downtime.machines, *finer)
        return self.changed(tick=self.tick * divisor / parts, **times)

    def cut(self, operations: NDArray) -> "Instance":
        """Only these operations, in rising order, with the jobs and machines that they involve."""
        jobs, lengths = np.unique(self.job_of[operations], return_counts=True)
        alternatives = self.alternatives.of_operations(operations)
        machines = np.setdiff1d(alternatives.machines, WAIT)
        numbers = np.where(
            alternatives.machines == WAIT, WAIT, machines.searchsorted(alternatives.machines)
        )
        values: dict[str, Any] = {
            **self._mapped("axis", "operation", lambda old: old[operations]),
            **self._mapped("axis", "job", lambda old: old[jobs]),
            **self._mapped("axis", "machine", lambda old: old[machines]),
            "offsets": np.append(0, lengths.cumsum()),
            "alternatives": alternatives._replace(machines=numbers),
            "downtime": self.downtime and self.downtime.of_machines(machines),
            "job_names": [self.job_names[job] for job in jobs.tolist()],
            "machine_names": [self.machine_names[machine] for machine in machines.tolist()],
        }
        return self.changed(**values)

    def with_jobs(self, jobs: NDArray) -> "Instance":
        """These jobs, in any order and number, on the same machines. They lose their names."""
        lengths = np.diff(self.offsets)[jobs]
        return self.changed(
            **self._mapped("axis", "job", lambda old: old[jobs]),
            offsets=np.append(0, lengths.cumsum()),
            alternatives=self.alternatives.of_operations(spans(self.offsets[jobs], lengths)),
            job_names=range(len(jobs)),
        )

    def _mapped(self, key: str, value: object, change: Callable[[NDArray], Any]) -> dict[str, Any]:
        """Apply `change` to the arrays that `_for_each` declared with this key and value."""
        names = (each.name for each in fields(self) if each.metadata.get(key) == value)
        arrays = {name: getattr(self, name) for name in names}
        return {name: change(array) for name, array in arrays.items() if array is not None}

    @property
    def arrays(self) -> tuple[NDArray, NDArray, NDArray, NDArray, NDArray]:
        return self.offsets, self.machines, self.durations, self.job_release, self.machine_release

    @property
    def is_flexible(self) -> bool:
        """Whether any operation has several machines to choose from."""
        return self._alternatives is not None

    @remembered
    def has_waits(self) -> bool:
        return bool(self.machines.min() == WAIT)

    @property
    def has_delays(self) -> bool:
        return self.changeovers is not None or self.downtime is not None

    @property
    def has_extras(self) -> bool:
        """Whether it has waits, changeovers or downtime, or another objective than the makespan."""
        return self.has_delays or self.objective is not MAKESPAN or self.has_waits

    @property
    def is_wide(self) -> bool:
        """Whether there is more to scheduling it than to a classic shop."""
        return self.is_flexible or self.has_extras

    @property
    def weights(self) -> NDArray[np.int64]:
        """Each job's, in `weight_unit`s."""
        return np.ones(self.n_jobs, np.int64) if self.job_weight is None else self.job_weight

    def changeover_between(self, earlier: NDArray, later: NDArray) -> NDArray[np.int64]:
        """The ticks that the machine of each earlier operation needs before the later one."""
        if self.changeovers is None or self.changeover_table is None or self.job_family is None:
            return np.zeros(len(earlier), np.int64)
        families = (self.job_family[self.job_of[each]] for each in (earlier, later))
        return self.changeovers[
            np.append(self.changeover_table, 0)[self.machines[earlier]], *families
        ]

    def worked(self, machines: NDArray, times: NDArray) -> NDArray[np.int64]:
        """How many ticks of working time each machine has had by its time."""
        return self.downtime.worked(machines, times) if self.downtime else times

    def ends_of(self, starts: NDArray) -> NDArray[np.int64]:
        """When the operations end, on `machines`, if they start at these ticks."""
        if self.downtime is None:
            return starts + self.durations
        done = self.downtime.worked(self.machines, starts) + self.durations
        return np.maximum(starts, self.downtime.clock(self.machines, done))

    @property
    def alternatives(self) -> Alternatives:
        if self._alternatives is not None:
            return self._alternatives
        numbers = np.arange(self.n_operations + 1)
        return Alternatives(numbers, numbers[:-1], self.machines, self.durations)

    @property
    def n_jobs(self) -> int:
        return len(self.job_release)

    @property
    def n_machines(self) -> int:
        return len(self.machine_release)

    @property
    def n_operations(self) -> int:
        return len(self.machines)

    @property
    def size_in_words(self) -> str:
        counts = self.n_jobs, self.n_machines, self.n_operations
        return ", ".join(map(counted, counts, ("job", "machine", "operation")))

    @property
    def total_work(self) -> float:
        return self.to_time(self.durations.sum())

    @property
    def jobs(self) -> list[list[Any]]:
        """Each job's operations in the form of `from_jobs`, with the user's labels and unit."""
        offsets, _, machines, durations = self.alternatives
        steps: list[Any] = list(
            zip(self.labels_of(machines), from_ticks(durations, self.tick), strict=True)
        )
        if self.is_flexible:
            spans = pairwise(offsets.tolist())
            steps = [steps[a] if b == a + 1 else dict(steps[a:b]) for a, b in spans]
        return [steps[a:b] for a, b in pairwise(self.offsets.tolist())]

    def labels_of(self, machines: NDArray) -> list[Any]:
        """The user's names for these machines, with `None` for a wait."""
        names = self.machine_names
        return [None if machine == WAIT else names[machine] for machine in machines.tolist()]

    @remembered
    def job_of(self) -> NDArray[np.int64]:
        """Each operation's job."""
        return np.repeat(np.arange(self.n_jobs), np.diff(self.offsets))

    @property
    def last_operations(self) -> NDArray[np.int64]:
        return self.offsets[1:] - 1

    @remembered
    def step_of(self) -> NDArray[np.int64]:
        """Each operation's 0-based position in its job."""
        return np.arange(self.n_operations) - self.offsets[self.job_of]

    @remembered
    def work_before(self) -> NDArray[np.int64]:
        """For each operation, the ticks of its job's earlier operations."""
        before = self.durations.cumsum() - self.durations
        return before - before[self.offsets[self.job_of]]

    @remembered
    def work_after(self) -> NDArray[np.int64]:
        """For each operation, the ticks of its job's later operations."""
        through = self.durations.cumsum()
        return through[self.last_operations][self.job_of] - through

    @property
    def without_idle_machines(self) -> "Instance":
        """What solvers see, so that how machines are numbered changes no decision."""
        return self._busy_part or self

    @remembered
    def busy_machines(self) -> NDArray[np.int64]:
        return np.flatnonzero(np.bincount((self._alternatives or self).machines - WAIT)[1:])

    @remembered
    def _busy_part(self) -> "Instance | None":
        has_idle = len(self.busy_machines) < self.n_machines
        return self.cut(np.arange(self.n_operations)) if has_idle else None

    def with_machines_for_waits(self) -> "Instance":
        """The same problem with no waits: each job that had any gets a further machine for them."""
        if not self.has_waits:
            return self
        own = self.alternatives
        machines, waits = own.machines.copy(), own.machines == WAIT
        jobs, numbers = np.unique(self.job_of[own.operations[waits]], return_inverse=True)
        machines[waits] = self.n_machines + numbers
        return self.changed(added_machines=len(jobs), alternatives=own._replace(machines=machines))

    @remembered
    def has_stages(self) -> bool:
        """Whether jobs tend to visit some machines early and others late."""
        position = (self.step_of + 0.5) / np.diff(self.offsets)[self.job_of] - 0.5
        _, operations, machines, _ = self.alternatives
        staging = np.abs(np.bincount(machines - WAIT, position[operations])[1:]).sum() / len(
            machines
        )
        return staging > 0.15  # two stages give 0.25, and random routes about 0.05

    @remembered
    def fingerprint(self) -> str:
        return fingerprint_of(self)

    @property
    def objective(self) -> Objective:
        usual = MAKESPAN if self.job_due is None else TARDINESS
        return OBJECTIVES[self._objective] if self._objective else usual

    @remembered
    def cost_bound(self) -> int:
        """No schedule costs less than this."""
        return self.objective.bound(self)

    @property
    def lower_bound(self) -> float:
        """The same in the user's unit."""
        return self.objective.value(self, self.cost_bound)

    @property
    def best_known(self) -> int | None:
        """The best published value, if this is a public benchmark instance."""
        from jssp.problem.public import best_known

        return best_known(self)

    def to_time(self, ticks: Any) -> float:
        """Return a number of ticks in the user's unit."""
        return from_ticks(np.array([ticks]), self.tick)[0]

    def show(self, ticks: Any) -> str:
        """Write a number of ticks in the user's unit, for a message."""
        return str(self.to_time(ticks)).removesuffix(".0")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Instance) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __repr__(self) -> str:
        return f"<Instance {self.name!r}: {self.size_in_words}>"
