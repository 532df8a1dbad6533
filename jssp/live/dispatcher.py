"""A live method for a real shop floor."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jssp.errors import InputError, check_choice
from jssp.files.saving import PathLike, save
from jssp.live import turns
from jssp.live.belief import link_plan, unstarted
from jssp.live.ledger import Layout, Ledger, size_of
from jssp.live.methods import Method
from jssp.live.snapshots import restored, snapshot
from jssp.problem.inputs import Label
from jssp.problem.objectives import OBJECTIVES
from jssp.simulator.floor.choosing import BY_PLAN
from jssp.simulator.floor.records import NO_NEWS
from jssp.simulator.state import SLOTS

FORMAT, FORMAT_VERSION = "jssp-rl dispatcher", 1
_DETAILS = ("machine_available", "changeovers", "downtime")
_PLAIN_OPTIONS = ("iterations", "time_limit", "k", "b", "seed")
_MAX_BYTES = 2**28


class Start(NamedTuple):
    job: Label
    step: int
    machine: Label


class Dispatcher:
    """Tell it what has happened, in order of time, and ask it what to start.

    It decides as `jssp.simulate` does. An impossible event is refused, and changes nothing.

    Parameters
    ----------
    machines
        Their names.
    method, objective, options
        As in `simulate`. `machine_available`, `changeovers` and `downtime` are as in
        `Instance.from_jobs`.
    """

    def __init__(
        self, machines: Any, method: Any = "policy", objective: str = "tardiness", **options: Any
    ) -> None:
        check_choice("objective", objective, OBJECTIVES)
        details = {name: options.pop(name) for name in _DETAILS if name in options}
        self._method = Method.of(method, objective, options)
        self._way = self._method.way
        self._ledger = Ledger(Layout.of(machines, objective, details), self._method.seed)

    @property
    def now(self) -> float:
        """The time of the latest event."""
        return float(self._ledger.floor.totals["now"])

    @property
    def jobs(self) -> list[Label]:
        """Those in the shop. A finished job is forgotten."""
        return [order.job for order in self._ledger.orders.values()]

    def arrived(
        self,
        time: float,
        job: Label,
        steps: Any,
        due: float | None = None,
        weight: float = 1,
        family: Any = None,
    ) -> None:
        """`steps` are as in `Instance.from_jobs`. A wait begins as soon as a job comes to it."""
        ledger = self._ledger
        time, order = (
            ledger.checked_time(time),
            ledger.layout.order(job, steps, due, weight, family),
        )
        if ledger.n_options + (size := size_of([order])) > ledger.room:
            ledger = restored(ledger.layout, self._method.seed, snapshot(ledger), size)
        ledger.arrive(time, order)
        self._ledger = ledger

    def started(self, time: float, job: Label, machine: Label) -> None:
        """A machine has taken a job, beginning with any changeover. It need not be as advised."""
        self._ledger.start(self._ledger.checked_time(time), job, machine)

    def finished(self, time: float, job: Label) -> None:
        """The job's running operation, or its wait, has ended."""
        self._ledger.finish(self._ledger.checked_time(time), job)

    def broke(self, time: float, machine: Label) -> None:
        self._ledger.set_broken(self._ledger.checked_time(time), machine, True)

    def mended(self, time: float, machine: Label) -> None:
        self._ledger.set_broken(self._ledger.checked_time(time), machine, False)

    def decide(self, time: float) -> list[Start]:
        """What to start now. Ask after each event, and when a shift begins.

        A free machine that gets nothing should wait for a job that is about to come.
        """
        ledger, method, floor = self._ledger, self._method, self._ledger.floor
        time, batch = ledger.checked_time(time), ledger.batch
        if callable(method.method):  # which sees all that wait
            batch = batch._replace(
                candidates=np.zeros((1, max(len(ledger.orders), SLOTS)), floor.candidates.dtype)
            )
        trial = turns.Turns(
            batch, time, method.formulation, way=self._way, slots=batch.candidates.shape[1]
        )
        method.play(trial)
        if self._way.by == BY_PLAN and trial.state.totals["news"] == NO_NEWS:
            for name in ("planned_at", "planned_option"):
                floor.operations[name] = trial.state.operations[name][0]
            link_plan(floor, unstarted(floor)[2])
        running = trial.state.machines["running"][0]
        started = running[running != floor.machines["running"]].tolist()
        return [
            Start(
                ledger.orders[job].job, ledger.step_of(floor.jobs[job]), ledger.machine_of(option)
            )
            for option, job in zip(started, floor.options["job"][started].tolist(), strict=True)
        ]

    def to_dict(self) -> dict[str, Any]:
        """All its state, as JSON data."""
        method, layout = self._method, self._ledger.layout
        options = {name: getattr(method, name) for name in _PLAIN_OPTIONS}
        setup = {
            "machines": list(layout.shop.machine_names),
            "method": None if callable(method.method) else method.method,
            "own_policy": not method.is_shipped,
            "objective": method.objective,
            "options": {
                name: np.asarray(it).item() for name, it in options.items() if it is not None
            },
            **layout.details,
        }
        return {"format": FORMAT, "format_version": FORMAT_VERSION, "setup": setup} | snapshot(
            self._ledger
        )

    @classmethod
    def from_dict(cls, data: Any, method: Any = None, **options: Any) -> "Dispatcher":
        """A `method` and options replace the saved ones. Give your own policy or rule again."""
        try:
            if data["format"] != FORMAT or data["format_version"] != FORMAT_VERSION:
                raise InputError(
                    f"It is {data['format']!r:.40} in version {data['format_version']!r:.20}, "
                    f"and this release reads {FORMAT!r} in version {FORMAT_VERSION}."
                )
            setup = data["setup"]
            if method is None:
                method, saved = setup["method"], dict(setup["options"])
                if not isinstance(method, str) or (setup["own_policy"] and "policy" not in options):
                    raise InputError("It was saved with your own policy or rule; give that again.")
                options = {name: saved[name] for name in _PLAIN_OPTIONS if name in saved} | options
            details = {name: setup[name] for name in _DETAILS}
            made = cls(setup["machines"], method, setup["objective"], **details | options)
            made._ledger = restored(made._ledger.layout, made._method.seed, data)
        except InputError as error:
            raise InputError(f"Cannot restore the dispatcher. {error}") from None
        except (KeyError, IndexError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"The dispatcher's state is damaged: {error!r:.100}.") from None
        return made

    def save(self, path: PathLike) -> None:
        save(path, json.dumps(self.to_dict()).encode())

    @classmethod
    def load(cls, path: PathLike, method: Any = None, **options: Any) -> "Dispatcher":
        """As `from_dict`."""
        if not Path(path).is_file():
            raise InputError(f"There is no file {path}.")
        if Path(path).stat().st_size > _MAX_BYTES:
            raise InputError(
                f"{path} is larger than {_MAX_BYTES >> 20} MB, so it is no dispatcher's."
            )
        try:
            data = json.loads(Path(path).read_bytes())
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not JSON: {error}.") from None
        return cls.from_dict(data, method, **options)

    def __repr__(self) -> str:
        return (
            f"<Dispatcher by {self._method.name} at {self.now:g}: {len(self._ledger.orders)} jobs>"
        )
