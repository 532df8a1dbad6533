"""A job shop: jobs, each a chain of operations that need one machine for a fixed time."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jssp.errors import InputError
from jssp.problem.ticks import from_ticks, to_ticks

Label = int | str
Availability = Sequence[float] | Mapping[Any, float] | NDArray | None

MAX_OPERATIONS = 1_000_000
MAX_MACHINES = 1_000_000
_TIME_RANGE = (1e-30, 1e30)


@dataclass(frozen=True, eq=False, repr=False)
class Instance:
    """A job shop. Build one with `from_jobs`, `from_arrays` or `jssp.read`.

    Operations are numbered job by job, in route order. The read-only arrays hold times in whole
    ticks; `tick` is the length of one in the user's unit. Two shops are equal when their routes
    and times are, whatever things are called.
    """

    offsets: NDArray[np.int64]  # (n_jobs + 1,) job j has operations offsets[j] to offsets[j + 1]
    machines: NDArray[np.int64]  # (n_operations,)
    durations: NDArray[np.int64]  # (n_operations,)
    job_release: NDArray[np.int64]  # (n_jobs,)
    machine_release: NDArray[np.int64]  # (n_machines,)
    tick: Fraction
    job_names: Sequence[Label]
    machine_names: Sequence[Label]
    name: str

    def __post_init__(self) -> None:
        for array in (
            self.offsets,
            self.machines,
            self.durations,
            self.job_release,
            self.machine_release,
        ):
            array.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        """Copy and pickle through the constructor, so that the arrays stay read-only."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @classmethod
    def from_jobs(
        cls,
        jobs: Iterable[Iterable[Sequence[Any]]] | Mapping[Any, Iterable[Sequence[Any]]],
        *,
        machine_names: Sequence[Label] | None = None,
        **details: Any,
    ) -> "Instance":
        """Build a shop from a list of `(machine, duration)` pairs for each job.

        A machine is a 0-based number or a name. `jobs` may map job names to their lists.
        `details` are as in `from_arrays`.
        """
        if isinstance(jobs, Mapping):
            details["job_names"] = list(jobs)
            jobs = jobs.values()
        lengths, machines, durations = _flatten(jobs)
        machine_names = None if machine_names is None else _listed(machine_names, "machine_names")
        if any(isinstance(machine, str) for machine in machines):
            machines, machine_names = number_labels(machines, machine_names)
        return cls.from_arrays(lengths, machines, durations, machine_names=machine_names, **details)

    @classmethod
    def from_arrays(
        cls,
        lengths: ArrayLike,
        machines: ArrayLike,
        durations: ArrayLike,
        *,
        name: str = "shop",
        job_names: Sequence[Label] | None = None,
        machine_names: Sequence[Label] | None = None,
        job_available: Availability = None,
        machine_available: Availability = None,
    ) -> "Instance":
        """Build a shop from each job's number of operations and the operations, job by job.

        Parameters
        ----------
        machines
            0-based machine numbers.
        job_names, machine_names
            Labels for the results; numbers from 0 by default. A machine may stay idle.
        job_available, machine_available
            The time from which each can start: a list, or a mapping from labels. 0 by default.
        """
        lengths, machines = np.asarray(lengths), np.ravel(machines)
        check_size(machines.size)
        job_names = _labels("job", job_names, len(lengths))
        offsets = np.concatenate([[0], lengths.cumsum()])
        if lengths.min(initial=1) < 1:
            raise InputError(f"Job {job_names[int(lengths.argmin())]!r} has no operations.")
        if offsets.dtype.kind != "i" or offsets[-1] != machines.size:
            raise InputError(f"The job lengths add up to {offsets[-1]}, not to {machines.size}.")

        def operation(index: int) -> str:
            job = int(np.searchsorted(offsets, index, side="right")) - 1
            return f"job {job_names[job]!r}, step {index - offsets[job]}"

        limit = MAX_MACHINES if machine_names is None else len(machine_names)
        machines = _machine_numbers(machines, limit, operation)
        n_machines = int(machines.max()) + 1 if machine_names is None else limit
        machine_names = _labels("machine", machine_names, n_machines)
        times = [
            _times(durations, machines.size, "duration", operation),
            _availability(job_available, "job", job_names),
            _availability(machine_available, "machine", machine_names),
        ]
        ticks, tick = to_ticks(np.concatenate(times))
        first, last = machines.size, machines.size + len(lengths)
        columns = ticks[:first], ticks[first:last], ticks[last:]
        return cls(offsets, machines, *columns, tick, job_names, machine_names, str(name))

    @classmethod
    def from_table(
        cls,
        table: Any,
        columns: Mapping[str, str] | None = None,
        *,
        name: str = "shop",
        decimal: str | None = None,
    ) -> "Instance":
        """Build a shop from a DataFrame, or a list of dicts, with a row for each operation.

        Headings are recognised as in `jssp.read`; `columns` maps roles to any others.
        """
        from jssp.files.routings import from_operation_rows
        from jssp.files.sheets import from_records
        from jssp.files.table import parse_columns

        return replace(
            from_operation_rows(from_records(table), parse_columns(columns), decimal), name=name
        )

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
    def total_work(self) -> float:
        return self.to_time(self.durations.sum())

    @property
    def jobs(self) -> list[list[tuple[Label, float]]]:
        """Each job's `(machine, duration)` pairs, with the user's labels and unit."""
        labels = [self.machine_names[machine] for machine in self.machines.tolist()]
        pairs = list(zip(labels, from_ticks(self.durations, self.tick), strict=True))
        return [pairs[a:b] for a, b in zip(self.offsets, self.offsets[1:], strict=False)]

    @cached_property
    def job_of(self) -> NDArray[np.int64]:
        """Each operation's job."""
        return np.repeat(np.arange(self.n_jobs), np.diff(self.offsets))

    @cached_property
    def step_of(self) -> NDArray[np.int64]:
        """Each operation's 0-based position in its job."""
        return np.arange(self.n_operations) - self.offsets[self.job_of]

    @cached_property
    def work_before(self) -> NDArray[np.int64]:
        """For each operation, the ticks of its job's earlier operations."""
        before = self.durations.cumsum() - self.durations
        return before - before[self.offsets[self.job_of]]

    @cached_property
    def work_after(self) -> NDArray[np.int64]:
        """For each operation, the ticks of its job's later operations."""
        through = self.durations.cumsum()
        return through[self.offsets[1:] - 1][self.job_of] - through

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the routes and times that ignores names and how machines are numbered."""
        used, first_use, inverse = np.unique(self.machines, return_index=True, return_inverse=True)
        releases = self.job_release, self.machine_release[used][first_use.argsort()]
        content = np.concatenate([self.offsets, first_use[inverse], self.durations, *releases])
        digest = hashlib.sha256(content.astype("<i8").tobytes() + str(self.tick).encode())
        return digest.hexdigest()[:16]

    @property
    def best_known(self) -> int | None:
        """The best published makespan, if this is a public benchmark instance."""
        from jssp.problem.public import best_known

        return best_known(self)

    def to_time(self, ticks: Any) -> float:
        """Return a number of ticks in the user's unit."""
        return from_ticks(np.array([ticks]), self.tick)[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Instance) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __repr__(self) -> str:
        size = f"{self.n_jobs} jobs, {self.n_machines} machines, {self.n_operations} operations"
        return f"<Instance {self.name!r}: {size}>"


def check_size(n_operations: int) -> None:
    if n_operations == 0:
        raise InputError("The shop is empty: it needs a job with at least one operation.")
    if n_operations > MAX_OPERATIONS:
        raise InputError(
            f"The shop has {n_operations:,} operations; the limit is {MAX_OPERATIONS:,}."
        )


def number_labels(
    labels: Sequence[Label], names: Sequence[Label] | None = None
) -> tuple[list[int], Sequence[Label]]:
    """Return each label's position in `names` (by default, in order of first use), and those."""
    names = list(dict.fromkeys(labels)) if names is None else names
    numbers = {name: number for number, name in enumerate(names)}
    try:
        return [numbers[label] for label in labels], names
    except KeyError as error:
        raise InputError(f"{error} is not among the names {list(names[:10])}.") from None


def _flatten(jobs: Any) -> tuple[list[int], list[Any], list[Any]]:
    lengths: list[int] = []
    machines: list[Any] = []
    durations: list[Any] = []
    found = jobs
    try:
        for job in jobs:
            before, found = len(machines), job
            for found in job:
                machine, duration = found
                if isinstance(found, str | Mapping) or not isinstance(machine, int | str | Real):
                    raise TypeError
                machines.append(machine)
                durations.append(duration)
            lengths.append(len(machines) - before)
    except (TypeError, ValueError):
        raise InputError(
            f"Job {len(lengths)} must be a list of (machine, duration) pairs; found {found!r:.60}."
        ) from None
    return lengths, machines, durations


def _listed(values: Any, what: str) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"Expected a list for {what}; found {values!r:.40}.")
    return list(values)


def _labels(kind: str, names: Sequence[Label] | None, count: int) -> Sequence[Label]:
    if names is None:
        return range(count)
    labels = tuple(
        int(name) if isinstance(name, Integral) else str(name) for name in _listed(names, "names")
    )
    if len(labels) != count:
        raise InputError(f"There are {count} {kind}s but {len(labels)} {kind} names.")
    # Compared as text, because that is how a written schedule shows them.
    name, uses = Counter(map(str, labels)).most_common(1)[0]
    if uses > 1:
        raise InputError(f"Two {kind}s are called {name!r}; give each its own name.")
    return labels


def _machine_numbers(machines: NDArray, limit: int, owner: Callable[[int], str]) -> NDArray:
    if machines.dtype.kind not in "iu" or machines.min() < 0 or machines.max() >= limit:
        for index, machine in enumerate(machines.tolist()):
            if not (
                isinstance(machine, Real)
                and machine < limit
                and not machine < 0
                and machine % 1 == 0
            ):
                raise InputError(
                    f"The machine of {owner(index)} is {machine!r:.40}; "
                    f"give a name, or a whole number from 0 to {limit - 1:,}."
                )
    return machines.astype(np.int64)


def _times(values: Any, count: int, what: str, owner: Callable[[int], str]) -> NDArray:
    """Return `count` non-negative, finite times as int64 or float64, or name the first bad one."""

    def refuse(index: int, value: object, remedy: str) -> InputError:
        return InputError(f"The {what} of {owner(index)} is {value!r:.40}; {remedy}.")

    if not isinstance(values, np.ndarray) or values.dtype.kind not in "iuf":
        values = (
            np.ravel(values).tolist() if isinstance(values, np.ndarray) else _listed(values, what)
        )
        if not set(map(type, values)) <= {int, float}:
            for index, value in enumerate(values):
                if isinstance(value, bool) or not isinstance(value, Real | Decimal):
                    raise refuse(index, value, "give a number")
    times = np.ravel(values)
    if times.size != count:
        raise InputError(f"Expected {count} values of {what}; found {times.size}.")
    if times.dtype.kind == "f" and times.itemsize < 8:
        times = times.astype(str)  # float32's 0.1 means 0.1, not 0.10000000149
    if times.dtype.kind == "O":
        times = np.array(
            [min(time, 2 * _TIME_RANGE[1]) if time == time else np.nan for time in times]
        )
    times = times.astype(np.int64 if times.dtype.kind == "i" else np.float64)
    valid = (times == 0) | ((times >= _TIME_RANGE[0]) & (times <= _TIME_RANGE[1]))
    if not valid.all():
        index = int(valid.argmin())
        in_range = 0 < times[index] < np.inf
        remedy = "use a unit nearer its size" if in_range else "give a finite number of 0 or more"
        raise refuse(index, times[index].item(), remedy)
    return times


def _availability(times: Availability, kind: str, names: Sequence[Label]) -> NDArray:
    if times is None:
        return np.zeros(len(names), np.int64)
    if isinstance(times, Mapping):
        by_text = {str(name): time for name, time in times.items()}  # JSON's keys are all text
        number_labels(list(by_text), list(map(str, names)))
        times = [by_text.get(str(name), 0) for name in names]
    return _times(times, len(names), "availability", lambda index: f"{kind} {names[index]!r}")
