"""`jssp solve` and `jssp check`."""

from typing import Any

import click

import jssp
from jssp.files.reading import as_instance
from jssp.files.writing import CHARTS, TABLES, check_destination
from jssp.problem.objectives import MAKESPAN, OBJECTIVES, gap
from jssp.solvers.solving import DEFAULT_METHOD, METHODS, STARTS
from jssp_cli.command import (
    Answer,
    check_not_an_input,
    command,
    options,
    pop_reading_options,
    reading_options,
)
from jssp_cli.parts import imported, pop_policy_parts

_LATE_JOBS_NAMED = 3
METHOD_HELP = f"{', '.join(METHODS)}, or your own as MODULE:NAME. [default: {DEFAULT_METHOD}]"
objective_option = click.option(
    "--objective",
    type=click.Choice(list(OBJECTIVES)),
    help="[default: tardiness if any job has a due date, else makespan]",
)
part_options = options(
    click.option("--network", metavar="MODULE:NAME", help="Your own class, if --policy needs it."),
    click.option("--extra-features", metavar="MODULE:NAME", help="Likewise, your own function."),
)
method_options = options(
    part_options,
    click.option("--samples", type=int, help="How many schedules the policy makes. [default: 1]"),
    click.option("--temperature", type=float, help="Draw them independently, at this one."),
    click.option(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help="For each shop. [default: search 2, cpsat 10]",
    ),
    click.option(
        "--iterations", type=int, help="Limit search by these instead, to repeat a result."
    ),
    click.option("--warm-start", is_flag=True, default=None, help="Start CP-SAT from our search."),
    click.option("--start", type=click.Choice(STARTS), help="Of search. [default: by the shop]"),
    click.option("--seed", type=int, help="[default: 0]"),
    click.option("--threads", type=int, help="[default: all cores]"),
)


instance_option = click.option("--instance", metavar="NAME", help="Which shop of a collection.")


@command
@click.argument("file")
@click.option("--out", metavar="FILE", help="The schedule, as .csv, .tsv, .xlsx or .json.")
@click.option("--gantt", metavar="FILE", help="Its chart, as .html, .png or .svg.")
@click.option("--method", metavar="NAME", help=METHOD_HELP)
@click.option("--policy", metavar="FILE", help="Yours, for --method policy or to start search.")
@objective_option
@method_options
@instance_option
@reading_options
def solve(
    file: str,
    out: str | None = None,
    gantt: str | None = None,
    instance: str | None = None,
    method: str = DEFAULT_METHOD,
    objective: str | None = None,
    **given: Any,
) -> Answer:
    """Schedule the shop in FILE. "-" is standard input; ta01 to ta80 are Taillard's."""
    outputs = {path: kinds for path, kinds in ((out, TABLES), (gantt, CHARTS)) if path}
    for path, kinds in outputs.items():
        check_destination(path, kinds)
        check_not_an_input(path, [file])
    shop = as_instance(file, objective, name=instance, **pop_reading_options(given))
    if parts := pop_policy_parts(given):
        given["policy"] = jssp.Policy.load(given.get("policy", "default"), **parts)
    result = jssp.solve(shop, imported(method), **given)
    for path in outputs:
        jssp.write(result, path)
    return Answer(result.to_dict, lambda: _summary(result, list(outputs)))


def _summary(result: jssp.Result, saved: list[str]) -> str:
    shop, (machine, share) = result.schedule.instance, result.schedule.bottleneck()
    distance = "not proven optimal"
    if result.lower_bound:
        distance = f"at most {gap(result.value, result.lower_bound):.2f}% above optimal"
    choices = f", {(shop.alternatives.counts > 1).sum():,} with alternatives" * shop.is_flexible
    lines = {
        "shop": f"{shop.name}: {shop.size_in_words}{choices}",
        result.objective: f"{result.value} by {result.method} in {result.seconds:.2f} s, checked",
        "lower bound": f"{result.lower_bound}; the schedule is "
        + ("optimal" if result.optimal else distance),
    }
    if shop.best_known:
        lines["best known"] = f"{shop.best_known}; gap {gap(result.value, shop.best_known):.2f}%"
    if shop.job_due is not None:
        lines["late jobs"] = _late_jobs(result.schedule)
    lines.setdefault(MAKESPAN.name, str(result.makespan))
    if machine is not None:
        time = "its working time" if shop.downtime else "the time"
        lines["bottleneck"] = f"machine {machine}, busy {share:.0%} of {time}"
    lines["saved"] = ", ".join(saved) or "nothing; add --out plan.csv or --gantt plan.html"
    return "\n".join(f"{label:<13}{text}" for label, text in lines.items())


def _late_jobs(schedule: jssp.Schedule) -> str:
    late = sorted((job for job in schedule.jobs if job["late"]), key=lambda job: -job["late"])
    named = [f"{job['job']} by {job['late']}" for job in late[:_LATE_JOBS_NAMED]]
    count = f"{len(late):,} of {schedule.instance.n_jobs:,}"
    return count + f": {', '.join(named)}" * bool(late) + ", ..." * (len(late) > len(named))


@command
@click.argument("file")
@click.argument("plan")
@objective_option
@instance_option
@reading_options
@click.option("--plan-columns", metavar="ROLE=HEADING,...", help="As in job=Part,start=From.")
def check(
    file: str,
    plan: str,
    instance: str | None = None,
    plan_columns: str | None = None,
    objective: str | None = None,
    **reading: Any,
) -> Answer:
    """Check the schedule in PLAN against the shop in FILE. Exits with 1 if it breaks a rule."""
    shop = as_instance(file, objective, name=instance, **reading)
    reading.pop("sheet", None)  # which is the shop's
    verdict = jssp.check(shop, plan, **reading | {"columns": plan_columns})
    if verdict.feasible:
        figures = {verdict.objective: verdict.value, MAKESPAN.name: verdict.makespan}
        listed = " and ".join(f"{name} {value:.15g}" for name, value in figures.items())
        text = f"The plan is feasible, with {listed}."
    else:
        text = "\n  ".join(["The plan is not feasible:", *verdict.violations])
    return Answer(verdict.to_dict, lambda: text, exit_code=0 if verdict.feasible else 1)
