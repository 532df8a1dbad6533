"""Write `docs/features.md` from the declarations of the columns. A test keeps it current."""

from collections.abc import Iterator
from pathlib import Path

from jssp.simulator.columns import Group
from jssp.simulator.features import FEATURE_SETS, textbook
from jssp.simulator.floor import features as live
from jssp.simulator.view import EnvTime, SlotNumber, SlotTime

PAGE = Path(__file__).parent.parent / "docs" / "features.md"
_OPENING = """\
# Features and the view

`python recipes/feature_tables.py` writes this page from the columns' declarations.

## `JobShop-v0`

A feature set is a list of blocks, whose columns stand side by side in each candidate's row.
`jssp.simulator.features.FEATURE_SETS[name].names` has their names in order. Where a name has n,
its group of columns repeats for each n in turn.

Times are in the shop's mean durations. The bound is the largest "available + work left" of any job
or machine, the horizon runs from now to it, and a slack is how long before it something could
finish. To squash x is to take x / (1 + |x|).

In a [flexible shop](flexible.md) a candidate is a job on one of its machines. A job's later
operations count with their quickest durations, on their likeliest machines, and a machine's work
includes its likely share of what others could do. The machines' bounds count only work that has no
other machine, and their mean, weighted by prices, counts all.

For [tardiness and flow time](constraints.md), three of the rollouts' measures are means over the
unfinished jobs by weight, and their rises count from 0. `soft_job_bound` is how late they must be,
`bound` how late if their work left took twice as long, and `mean_job_bound` their earliest end.

| `features` | Columns | Blocks |
|---|---|---|"""

_LIVE = """
## `JobShopLive-v0`

All are squashed. Times are in the mean duration of the jobs so far. A machine's load is the known
work that has yet to start on it, and its price is 1 + that, over 1 + the mean load. A slack is how
long before its due date a job could end, and is 0 unless the objective is tardiness."""


def _table(*groups: Group) -> Iterator[str]:
    yield "\n| Name | Meaning |\n|---|---|"
    for columns, pattern, repeats, meaning in groups:
        for column in columns:
            name = f"`{pattern.format(name=column.name, n='n')}`"
            numbers = f", n = 0 to {repeats - 1}" if repeats > 1 else ""
            yield f"| {name}{numbers} | {meaning.format(meaning=column.meaning)} |"


def _lines() -> Iterator[str]:
    yield _OPENING
    for name, features in FEATURE_SETS.items():
        blocks = ", ".join(f"`{block.name}`" for block in features.blocks)
        yield f"| `{name}` | {len(features.names)} | {blocks} |"
    described: dict[Group, str] = {}
    for block in dict.fromkeys(block for each in FEATURE_SETS.values() for block in each.blocks):
        new = [group for group in block.groups if group not in described]
        earlier = dict.fromkeys(
            f"`{described[group]}`" for group in block.groups if group not in new
        )
        shared = f"It has the columns of {' and '.join(earlier)}{', and these' if new else ''}."
        notes = [block.remark, shared * bool(earlier), "All are squashed." * block.squashed]
        yield f"\n### `{block.name}`\n\n{' '.join(filter(None, notes))}"
        yield from _table(*new) if new else ()
        described |= dict.fromkeys(new, block.name)
    yield _LIVE
    yield from _table(*live.GROUPS)
    yield "\n## `JobShopTextbook-v0`"
    for title, columns in (
        ("For each of `max_jobs` jobs:", textbook.Job),
        ("Then for each of `max_machines` machines:", textbook.Machine),
        ("Then for the shop:", textbook.Whole),
    ):
        yield f"\n{title}"
        yield from _table(Group(columns))
    yield "\n## The view\n\nTimes are in the shop's own unit."
    yield "Beside these, a [view](own-parts.md#the-view) has `mask`, `done` and `shops`."
    for fields in (SlotNumber, SlotTime, EnvTime):
        yield f"\n{fields.__doc__}"
        yield from _table(Group(fields))


def page() -> str:
    return "\n".join(_lines()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
