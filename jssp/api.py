"""The calls that join files to solvers: wherever they take a shop, its file or name will do."""

from typing import Any

from numpy.typing import ArrayLike

from jssp.files.reading import Sources, as_instance, as_instances
from jssp.files.saving import PathLike
from jssp.problem.instance import Instance
from jssp.problem.result import Result
from jssp.problem.schedule import Schedule
from jssp.solvers.evaluation import Evaluation, measure
from jssp.solvers.rules import by_priority
from jssp.solvers.solving import DEFAULT_METHOD, Solver


def solve(shop: Instance | PathLike, method: str = DEFAULT_METHOD, **options: Any) -> Result:
    """Schedule a shop, given as an `Instance`, a file or a name such as "ta01".

    Ctrl-C returns the best schedule so far.

    Parameters
    ----------
    method
        "search", "policy", "cpsat", or one of `jssp.solvers.rules.RULES`.
    policy
        A `Policy` or its file, instead of the shipped one.
    samples
        How many schedules the policy makes. By default one, or all that `time_limit` allows.
    time_limit
        Seconds, without imports and compilation. By default 2 for search and 10 for CP-SAT.
    iterations
        Limits search instead. It then runs on one core, and a seed gives the same schedule.
    start
        Whether search starts from the "policy" or the "rule". By default, whichever suits the shop.
    warm_start
        Starts CP-SAT from a search that takes a fifth of the time.
    seed, threads
        By default 0, and all cores.
    """
    shop = as_instance(shop)
    return Solver.of(method, options).solve(shop)


def evaluate(
    shops: Sources, method: str = DEFAULT_METHOD, progress: bool = False, **options: Any
) -> Evaluation:
    """Solve "taillard", or any instances, files and folders, with `solve`'s options."""
    return measure(as_instances(shops), Solver.of(method, options), progress)


def dispatch(
    shop: Instance | PathLike, priorities: ArrayLike, arrival_weight: float = 0
) -> Schedule:
    """Schedule by your own rule: a priority for each operation, job by job. High goes first.

    A priority falls by `arrival_weight` for each tick of the time at which the job arrives.
    """
    return by_priority(as_instance(shop), priorities, arrival_weight)
