"""The calls that join files to solvers: wherever they take a shop, its file or name will do."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from jssp.errors import InputError, check_names, check_whole
from jssp.files import writing
from jssp.files.reading import Sources, as_instance, as_instances
from jssp.files.saving import PathLike
from jssp.live.outcomes import Outcomes
from jssp.live.scenario import Scenario
from jssp.problem.generators import ShopSource
from jssp.problem.instance import Instance
from jssp.problem.result import Result
from jssp.problem.schedule import Schedule
from jssp.solvers.comparison import Comparison, over_seeds
from jssp.solvers.evaluation import Evaluation, measure
from jssp.solvers.rules import by_priority
from jssp.solvers.solving import DEFAULT_METHOD, Solver

if TYPE_CHECKING:  # the simulator loads Numba
    from jssp.simulator.playing import Demonstrations
    from jssp.simulator.view import View


def solve(shop: Instance | PathLike, method: Any = DEFAULT_METHOD, **options: Any) -> Result:
    """Schedule a shop, given as an `Instance`, a file or a name such as "ta01".

    Ctrl-C returns the best schedule so far.

    Parameters
    ----------
    method
        "search", "policy", "lookahead", "cpsat", one of `jssp.solvers.rules.RULES`, or a function
        from a shop to its `Schedule` or `Result`. A policy or a model here means "policy".
    policy
        A `Policy`, its file or a Stable-Baselines3 model, instead of the shipped one.
    samples
        How many schedules the policy makes. By default one, or all that `time_limit` allows.
    temperature
        Draws the samples independently, from the policy's logits divided by this.
    time_limit
        Seconds, without imports and compilation. By default 2 for search and 10 for CP-SAT.
    iterations
        Limits search instead. It then runs on one core, and a seed gives the same schedule.
    start
        Whether search starts from the "policy" or the "rule". By default, whichever suits the shop.
    warm_start
        Starts CP-SAT from a search that takes a fifth of the time.
    objective
        "makespan", "tardiness" or "flow-time". By default tardiness if any job has a due date.
    seed, threads
        By default 0, and all cores.
    """
    shop = as_instance(shop, options.get("objective"))
    return Solver.of(method, options).solve(shop)


def evaluate(
    shops: Sources, method: Any = DEFAULT_METHOD, progress: bool = False, **options: Any
) -> Evaluation:
    """Solve "taillard", or any instances, files and folders, with `solve`'s options."""
    return measure(
        as_instances(shops, options.get("objective")), Solver.of(method, options), progress
    )


def compare(
    shops: Sources,
    methods: Mapping[str, Any],
    seeds: int = 1,
    progress: bool = False,
    objective: str | None = None,
) -> Comparison:
    """Evaluate several methods on the same shops.

    `methods` maps a name to a method, or to a dict of `solve`'s keywords, or to a list of either
    that count as its runs, such as policies from different training seeds. A random method runs
    `seeds` times.
    """
    check_whole("seeds", seeds)
    if not isinstance(methods, Mapping) or not methods or [] in methods.values():
        raise InputError('methods maps names to methods, as in {"rule": "mwkr", "mine": policy}.')
    instances = [shop.minimising(objective) for shop in as_instances(shops, objective)]
    solvers = {
        str(name): [*map(_solver, runs if isinstance(runs, list) else [runs])]
        for name, runs in methods.items()
    }
    return Comparison(
        {name: over_seeds(instances, each, seeds, progress) for name, each in solvers.items()}
    )


def _solver(method: Any) -> Solver:
    options = dict(method) if isinstance(method, Mapping) else {"method": method}
    return Solver.of(options.pop("method", DEFAULT_METHOD), options)


def simulate(
    scenario: Scenario | Instance | PathLike,
    method: Any = "policy",
    objective: str | None = None,
    **options: Any,
) -> Result:
    """Run a live shop, and return what really happened, checked against the truth.

    A plain shop has no surprises but its jobs' arrivals. The lower bound is one in hindsight.

    Parameters
    ----------
    method
        "policy", "lookahead" or one of `jssp.solvers.rules.RULES` decides at each event, as does
        a function that gives a priority for each slot of a `View`. "search" plans again at each
        event, from its last plan. "plan" does so only when jobs arrive.
    policy
        As in `solve`. One that was not trained live is shown the believed rest of the shop.
    iterations
        Of search, for each plan and again for each operation that is new to it. By default 100,
        or 500 for the makespan.
    time_limit
        Seconds for each plan instead. Results then vary from run to run.
    k, b
        The parameters of "atc", and the k of "covert".
    seed
        Of search and of the "random" rule.
    """
    from jssp.live import simulation  # Numba is slow to import

    return next(simulation.simulate([_as_scenario(scenario, objective)], method, options))


def simulate_all(
    scenarios: Iterable[Scenario],
    methods: Any,
    objective: str | None = None,
    progress: bool = False,
) -> Outcomes:
    """Run several methods on the same scenarios.

    `methods` lists their names, or maps a name to a method or to a dict of `simulate`'s keywords.
    """
    from jssp.live import simulation

    if isinstance(scenarios, str) or not isinstance(scenarios, Iterable):
        scenarios = [scenarios]
    listed = [_as_scenario(scenario, objective) for scenario in scenarios]
    if not isinstance(methods, Mapping):
        many = isinstance(methods, Iterable) and not isinstance(methods, str)
        methods = {getattr(it, "__name__", str(it)): it for it in (methods if many else [methods])}
    return simulation.compare(listed, methods, progress)


def _as_scenario(given: Scenario | Instance | PathLike, objective: str | None) -> Scenario:
    if isinstance(given, Scenario):
        return given.minimising(objective)
    return Scenario(as_instance(given, objective))


def dispatch(
    shop: Instance | PathLike,
    priorities: "ArrayLike | Callable[[View], ArrayLike]",
    arrival_weight: float = 0,
) -> Schedule:
    """Schedule by your own rule. As under ours, no machine waits while a job waits for it.

    The highest priority goes first. `priorities` has one for each operation, job by job, which
    falls by `arrival_weight` for each tick of the time at which the job arrives. Or it is a
    function that gives one for each slot of a `View`.
    """
    if not callable(priorities):
        return by_priority(as_instance(shop), priorities, arrival_weight)
    if arrival_weight:
        raise InputError("arrival_weight is for fixed priorities; a function can use view.ready.")
    from jssp.simulator.playing import by_view

    return by_view(as_instance(shop), priorities)


def demonstrations(schedule: Schedule | Result, **env_options: Any) -> "Demonstrations":
    """The observations and actions that replay a schedule, or one that is nowhere later.

    `env_options` are those that a policy is tied to, such as `features`. `candidates` is "active".
    """
    from jssp.simulator.formulation import OPTIONS, Formulation
    from jssp.simulator.playing import fitted, replay

    schedule = getattr(schedule, "schedule", schedule)
    if not isinstance(schedule, Schedule):
        raise InputError(f"demonstrations takes a Schedule or a Result; found {schedule!r:.60}.")
    check_names("environment option", env_options, OPTIONS)
    if env_options.get("env") != "textbook" and (
        env_options.setdefault("candidates", "active") != "active"
    ):
        raise InputError(
            'Only active candidates can replay any schedule; give candidates="active".'
        )
    return replay(schedule, fitted(Formulation(**env_options), ShopSource([schedule.instance])))


def write(solved: Result | Schedule | Comparison | Outcomes, path: PathLike) -> None:
    """Write a schedule as .csv, .tsv, .xlsx or .json, or its Gantt chart as .html, .png or .svg.

    Write a comparison as .csv or .md, and outcomes as those or as a chart, .png or .svg.
    """
    if isinstance(solved, Outcomes) and Path(path).suffix.lower() not in writing.FIGURES:
        writing.write_outcomes(solved.objective, solved.rows, solved.risks, path)
    elif isinstance(solved, Comparison | Outcomes):
        writing.write_figures(solved.rows, solved.table, path)
    else:
        writing.write_schedule(solved, path)
