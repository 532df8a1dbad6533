"""`jssp simulate`."""

from pathlib import Path
from typing import Any

import click

import jssp
from jssp.errors import InputError, check_whole
from jssp.files.reading import as_instance
from jssp.files.writing import FIGURES, PICTURES, check_destination, write_figures
from jssp.live.generators import KINDS, USUAL_JOBS, USUAL_NOISE
from jssp.problem.rules import RULES
from jssp.solvers.comparison import aligned
from jssp_cli.command import (
    Answer,
    check_not_an_input,
    command,
    options,
    pop_reading_options,
    reading_options,
)
from jssp_cli.parts import imported, pop_policy_parts
from jssp_cli.solving import instance_option, objective_option, part_options

_STANDARD = "standard"
_USUAL_RULES = {"makespan": "mwkr", "tardiness": "covert,atc", "flow-time": "winq,wspt"}
_OF_A_STREAM = ("jobs", "backlog")
_OF_SCENARIOS = (
    "utilisation",
    "noise",
    "breakdowns",
    "due_factor",
    "machines",
    "kind",
    *_OF_A_STREAM,
)
_MOST_OPERATIONS, _RISKS_SHOWN = 20_000_000, 10

surprise_options = options(
    click.option("--utilisation", type=float, help="Live: jobs keep arriving, at this load."),
    click.option(
        "--noise",
        type=float,
        help=f"Live: durations' coefficient of variation. [default: {USUAL_NOISE} in your shop]",
    ),
    click.option("--breakdowns", type=float, help="Live: each machine's share of time broken."),
)


@command
@click.argument("file", metavar="FILE|standard")
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="NAME,...",
    help=f"policy, lookahead, search, plan, {', '.join(RULES)}, or your rule as MODULE:NAME. "
    "Ratios are to the first. [default: usual rules, lookahead and policy; for a FILE also plan]",
)
@click.option("--policy", metavar="FILE", help="Yours, for the method policy.")
@part_options
@objective_option
@click.option("--scenarios", "count", type=int, help="[default: 10 streams, or 50 runs of a FILE]")
@surprise_options
@click.option(
    "--due-factor", type=float, help="Jobs are due this many times their work after arrival."
)
@click.option("--jobs", type=int, help=f"In a stream. [default: {USUAL_JOBS}]")
@click.option("--backlog", type=int, help="How many of those are there at the start.")
@click.option("--machines", type=int, help="Of the standard shop. [default: 10]")
@click.option("--kind", metavar="NAME+...", help=f"Of the standard shop: {', '.join(KINDS)}.")
@click.option("--iterations", type=int, help="Of search and plan, for each plan and new operation.")
@click.option("--time-limit", type=float, metavar="SECONDS", help="Or this long for each plan.")
@click.option("--seed", type=int, help="[default: 0]")
@click.option("--out", metavar="FILE", help="The methods' figures, as .csv or .md.")
@click.option("--risks", metavar="FILE", help="Each job's chance of being late, as .csv.")
@click.option("--chart", metavar="FILE", help="As .png or .svg.")
@instance_option
@reading_options
def simulate(file: str, seed: int = 0, objective: str | None = None, **given: Any) -> Answer:
    """Run methods on the same random scenarios: of the shop in FILE, or of the standard shop."""
    kinds = {"out": FIGURES, "risks": (".csv",), "chart": PICTURES}
    outputs = {name: given.pop(name) for name in kinds if name in given}
    for name, path in outputs.items():
        check_destination(path, kinds[name])
        check_not_an_input(path, [file])
    check_whole("seed", seed, low=0)
    scenarios = _scenarios(file, seed, objective, given)
    first = scenarios[0]
    if "risks" in outputs and (first.measured is not None or first.shop.job_due is None):
        raise InputError("--risks needs a shop of your own with due dates, and no --utilisation.")
    outcomes = jssp.simulate_all(scenarios, _methods(first, seed, given), progress=True)
    for name, path in outputs.items():
        if name == "risks":
            write_figures(outcomes.risks, [], path)
        else:
            jssp.write(outcomes, path)
    heading = f"{len(scenarios)} scenarios of {first.shop.name}: {first.shop.size_in_words}"
    notes = ["± is half of a 95% interval.", *(f"Saved {path}." for path in outputs.values())]
    return Answer(
        outcomes.to_dict,
        lambda: "\n\n".join(
            filter(None, [heading, repr(outcomes), _risks(outcomes), " ".join(notes)])
        ),
    )


def _scenarios(
    file: str, seed: int, objective: str | None, given: dict[str, Any]
) -> list[jssp.Scenario]:
    own = {name: given.pop(name) for name in _OF_SCENARIOS if name in given}
    reading = pop_reading_options(given) | {"name": given.pop("instance", None)}
    is_standard = file == _STANDARD and not Path(file).is_file()
    is_stream = is_standard or "utilisation" in own
    for name in () if is_standard else own.keys() & {"machines", "kind"}:
        raise InputError(f"--{name} is for the standard shop, not for a file.")
    if is_standard and any(reading.values()):
        raise InputError("The standard shop is no file; leave out the options for reading one.")
    for name in () if is_stream else own.keys() & set(_OF_A_STREAM):
        raise InputError(f"--{name} is for a stream of jobs; add --utilisation.")
    shop = (
        []
        if is_standard
        else [as_instance(file, None if "due_factor" in own else objective, **reading)]
    )
    make = jssp.Scenario.standard if is_standard else jssp.Scenario.like
    count, first = given.pop("count", 10 if is_stream else 50), make(*shop, **own, seed=(seed, 0))
    check_whole("--scenarios", count, high=max(_MOST_OPERATIONS // len(first.actual), 1))
    others = (make(*shop, **own, seed=(seed, index)) for index in range(1, count))
    return [scenario.minimising(objective) for scenario in (first, *others)]


def _methods(scenario: jssp.Scenario, seed: int, given: dict[str, Any]) -> dict[str, Any]:
    from jssp.live.methods import USED_BY

    usual = "plan," * (scenario.measured is None) + _USUAL_RULES[scenario.shop.objective.name]
    words = given.pop("methods", [f"{usual},lookahead,policy"])
    if parts := pop_policy_parts(given):
        given["policy"] = jssp.Policy.load(given.get("policy", "default"), **parts)
    methods = {
        name: {"method": imported(name), "seed": seed} for word in words for name in word.split(",")
    }
    for option, value in given.items():
        if not (users := methods.keys() & set(USED_BY[option])):
            flag = option.replace("_", "-")
            raise InputError(f"--{flag} is for --method {' or '.join(USED_BY[option])}.")
        for name in users:
            methods[name][option] = value
    return methods


def _risks(outcomes: jssp.Outcomes) -> str:
    """The jobs most likely to be late under the best method."""
    best = min(outcomes.rows, key=lambda row: row["mean"])["method"]
    rows = [row for row in outcomes.risks if row["method"] == best]
    risky = sorted(
        (row for row in rows if row["chance_late"]),
        key=lambda row: (-row["chance_late"], -row["mean_late"]),
    )
    if not risky:
        return f"Under {best}, no job was ever late." if rows else ""
    lines = [[f"job, under {best}", "due", "chance late", "median end", "90% end by"]]
    for row in risky[:_RISKS_SHOWN]:
        ends = (f"{row[name]:.6g}" for name in ("median_end", "end_at_90"))
        lines.append([str(row["job"]), f"{row['due']:.6g}", f"{row['chance_late']:.0%}", *ends])
    more = len(risky) - _RISKS_SHOWN
    return aligned(lines) + f"\nand {more:,} more; --risks risks.csv has all." * (more > 0)
