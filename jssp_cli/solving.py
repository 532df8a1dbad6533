"""`jssp solve` and `jssp evaluate`."""

from typing import Any

import click

import jssp
from jssp.solvers.result import gap
from jssp.solvers.rules import RULES
from jssp.solvers.solving import DEFAULT_METHOD, METHODS
from jssp_cli.command import Answer, command, options, table

method_options = options(
    click.option("--method", type=click.Choice(METHODS), default=DEFAULT_METHOD, show_default=True),
    click.option("--policy", metavar="FILE", help="A policy file, instead of the shipped one."),
    click.option("--samples", type=int, help="How many schedules the policy makes. [default: 1]"),
    click.option("--time-limit", type=float, metavar="SECONDS", help="For each shop."),
    click.option("--seed", type=int, help="[default: 0]"),
    click.option("--threads", type=int, help="[default: all cores]"),
)


@command
@click.argument("file")
@method_options
def solve(file: str, **method: Any) -> Answer:
    """Schedule the shop in FILE, or one of ta01 to ta80."""
    result = jssp.solve(file, **method)
    return Answer(
        result.to_dict,
        lambda: f"makespan {result.makespan} {gap(result.makespan, result.lower_bound)}",
    )


@command
@click.argument("shops", nargs=-1, required=True)
@method_options
def evaluate(shops: tuple[str, ...], **method: Any) -> Answer:
    """Measure a method on SHOPS: `taillard`, files or folders."""
    evaluation = jssp.evaluate(shops, progress=True, **method)
    return Answer(evaluation.to_dict, lambda: _beside_best_rule(evaluation))


def _beside_best_rule(evaluation: jssp.Evaluation) -> str:
    method = evaluation.results[0].method
    shops = [result.schedule.instance for result in evaluation.results]
    rule = min((jssp.evaluate(shops, rule) for rule in RULES), key=lambda rival: rival.mean_gap)
    groups, rule_gaps = evaluation.split_by_size(), rule.by_size
    groups["all"], rule_gaps["all"] = evaluation, rule.mean_gap
    rows = [["size", "shops", f"{method} gap", "s/shop", f"best rule ({rule.results[0].method})"]]
    for size, group in groups.items():
        figures = f"{group.mean_gap:.2f}%", f"{group.mean_seconds:.3f}", f"{rule_gaps[size]:.2f}%"
        rows.append([size, str(len(group.results)), *figures])
    unknown = sum(shop.best_known is None for shop in shops)
    note = f" ({unknown} with none: to the lower bound)" if unknown else ""
    return f"{table(rows)}\nGaps are to the best known makespans{note}."
