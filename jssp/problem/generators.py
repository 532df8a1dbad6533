"""Random shops, and where training and validation get theirs."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.random import Generator

from jssp.errors import InputError, check_choice, check_whole
from jssp.parts import returned_error
from jssp.problem.constraints import CONSTRAINTS
from jssp.problem.inputs import check_size
from jssp.problem.instance import Instance
from jssp.problem.kinds import KINDS, most_operations
from jssp.problem.objectives import OBJECTIVES, TARDINESS

Size = tuple[int, int]  # jobs, machines
Shops = Sequence[Instance] | Callable[[Generator], Instance]

DEFAULT_SIZES: tuple[Size, ...] = ((10, 10), (15, 10), (15, 15), (20, 15), (20, 20), (30, 10))
# A kind that is listed twice is drawn twice as often.
DEFAULT_KINDS = ("uniform",) * 5 + ("two-stage",) * 2 + ("ragged", "skewed")
_EVERYTHING, _ANYTHING = "everything", "anything"
_ANY_BASE = ("flexible", "flexible", "flexible", "uniform", "uniform", "ragged")


def generate(
    jobs: int, machines: int, kind: str = "uniform", seed: int | Generator | None = None
) -> Instance:
    """Return a random shop.

    A kind is one of `KINDS`, or any of `CONSTRAINTS`, or both joined by "+", such as
    "flexible+due-dates". "everything" has them all, and "anything" each half of the time.
    """
    _check_size((jobs, machines))
    rng, name = np.random.default_rng(seed), f"{kind}-{jobs}x{machines}"
    base, constraints = _parts(kind)
    if _ANYTHING in kind:
        base = rng.choice(_ANY_BASE) if kind.startswith(_ANYTHING) else base
        constraints = [each for each in constraints if each in kind or rng.random() < 0.5]
    draft = KINDS[base](rng, jobs, machines)._asdict() | {"machine_names": range(machines)}
    for constraint in constraints:
        CONSTRAINTS[constraint](rng, draft)
    return Instance.from_arrays(**draft, name=name)


def _parts(kind: str) -> tuple[str, list[str]]:
    """A kind's base, and all the constraints that it can have."""
    parts = kind.split("+") if isinstance(kind, str) else [kind]
    for place, part in enumerate(parts):
        check_choice(
            "kind", part, [*(() if place else KINDS), *CONSTRAINTS, _EVERYTHING, _ANYTHING]
        )
    has_all = _EVERYTHING in parts or _ANYTHING in parts
    base = parts[0] if parts[0] in KINDS else "flexible" if has_all else "uniform"
    return base, [each for each in CONSTRAINTS if has_all or each in parts]


def tiny_like(shop: Instance) -> Instance:
    """The least that takes the same kernels."""
    objective = "flow-time" if shop.has_delays or shop.objective.targets else None
    return _tiny(shop.is_flexible, shop.has_waits, shop.downtime is not None, objective)


def tiny_shop(wide: bool) -> Instance:
    """The least that takes the simulator's build for classic shops, or that for wide ones."""
    return _tiny(wide, False, False, None)


@cache
def _tiny(
    is_flexible: bool, has_waits: bool, has_downtime: bool, objective: str | None
) -> Instance:
    job = [{0: 1, 1: 1} if is_flexible else (0, 1), *[(None, 1)] * has_waits]
    return Instance.from_jobs([job], downtime={0: [(1, 2)] * has_downtime}).minimising(objective)


class ShopSource:
    """Where an environment gets the shop for each episode.

    It picks among `instances`, or calls them if they are a function. With none, it generates a shop
    of one of `sizes` and `kinds`. A `curriculum` admits the sizes from small to large as `progress`
    goes from 0 to 1. Each shop minimises `objective`, or else its usual one.
    """

    def __init__(
        self,
        instances: Shops | None = None,
        sizes: Sequence[Size] | None = None,
        kinds: Sequence[str] | None = None,
        curriculum: bool = False,
        objective: str | None = None,
    ) -> None:
        if instances is not None and (sizes is not None or kinds is not None or curriculum):
            raise InputError("Give instances, or sizes, kinds and curriculum, but not both.")
        self.function = instances if callable(instances) else None
        if objective is not None:
            check_choice("objective", objective, OBJECTIVES)
        self.objective, listed = objective, () if callable(instances) else instances or ()
        self.instances = [shop.minimising(objective) for shop in listed]
        sizes = listed_option("sizes", DEFAULT_SIZES if sizes is None else sizes, int)
        self.sizes = sorted(map(_check_size, sizes), key=lambda size: size[0] * size[1])
        self.kinds = listed_option("kinds", DEFAULT_KINDS if kinds is None else kinds, str)
        for kind in self.kinds:
            _parts(kind)
        if objective == TARDINESS.name:
            self.kinds = [
                kind if "due-dates" in kind else f"{kind}+weights+due-dates" for kind in self.kinds
            ]
        self.curriculum = curriculum
        self.progress = 0.0

    @property
    def largest(self) -> tuple[int, int, int]:
        """The most jobs, machines and operations that a shop from here can have. 0 is unknown."""
        if self.function is not None:
            return 0, 0, 0
        sizes = [
            (shop.n_jobs, shop.without_idle_machines.n_machines, shop.n_operations)
            for shop in self.instances
        ] or [(*size, self._most_operations(*size)) for size in self.sizes]
        jobs, machines, operations = map(max, zip(*sizes, strict=True))
        return jobs, machines, operations

    def _most_operations(self, jobs: int, machines: int) -> int:
        bases, constraints = zip(*map(_parts, self.kinds), strict=True)
        return most_operations(bases, jobs, machines) + jobs * any(
            "waits" in each for each in constraints
        )

    def widest(self) -> Instance:
        """A shop with as much in it as any from here, or else one of a function's."""
        if self.function is not None:
            return self.draw(np.random.default_rng(0))
        kinds = dict.fromkeys(kind.replace(_ANYTHING, _EVERYTHING) for kind in self.kinds)
        shops = self.instances or [_example(kind).minimising(self.objective) for kind in kinds]
        return max(
            shops, key=lambda shop: (shop.has_extras, shop.is_flexible, shop.job_due is not None)
        )

    def prepared(self, shop: Instance, _rng: Generator) -> Instance:
        """A shop from elsewhere, as it would be played."""
        if not isinstance(shop, Instance):
            raise InputError(
                f"Expected an Instance; found {shop!r:.60}. Scenarios are for the live env."
            )
        return shop.minimising(self.objective)

    def draw(self, rng: Generator) -> Instance:
        if self.function is not None:
            if not isinstance(shop := self.function(rng), Instance):
                problem = f"{shop!r:.40}; expected a jssp.Instance"
                raise returned_error("instances", self.function, problem)
            return shop.minimising(self.objective)
        if self.instances:
            return self.instances[int(rng.random() * len(self.instances))]
        admitted = len(self.sizes)
        if self.curriculum:
            admitted = min(admitted, 1 + int(self.progress * admitted))
        kind = self.kinds[rng.integers(len(self.kinds))]
        return generate(*self.sizes[rng.integers(admitted)], kind, rng).minimising(self.objective)


@cache
def _example(kind: str) -> Instance:
    return generate(30, 4, kind, seed=0)


def listed_option(name: str, values: Any, single: type) -> list[Any]:
    listed = [values] if isinstance(values, single | str) else list(values)
    if not listed:
        raise InputError(f"{name} is empty; give at least one.")
    return listed


def _check_size(size: Any) -> Size:
    if not isinstance(size, Sequence) or len(size) != 2:
        raise InputError(f"A size is (jobs, machines), as in sizes=[(10, 10)]; found {size!r}.")
    check_whole("The number of jobs", size[0])
    check_whole("The number of machines", size[1])
    check_size(size[0] * size[1])
    return size[0], size[1]
