"""A chart of live methods' means, and of the jobs that are likeliest to be late."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from jssp.files.charts.pictures import picture, short

_JOBS_SHOWN = 15
Rows = Sequence[Mapping[str, Any]]


def as_image(objective: str, rows: Rows, risks: Rows, kind: str) -> bytes:
    best = min(rows, key=lambda row: row["mean"])["method"]
    risky = [row for row in risks if row["method"] == best and row["chance_late"]]
    risky = sorted(risky, key=lambda row: -row["chance_late"])[:_JOBS_SHOWN]
    with picture(kind) as (figure, content):
        figure.set_size_inches(11 if risky else 7, 1.3 + 0.3 * max(len(rows), len(risky)))
        means, *others = figure.subplots(1, 1 + bool(risky), squeeze=False)[0]
        colours = ["C0" if row["method"] == best else "0.7" for row in rows]
        _bars(means, rows, "method", "mean", color=colours, xerr=[it["margin"] or 0 for it in rows])
        means.set_title(f"Mean {objective}, with 95% intervals")
        for ax in others:
            _bars(ax, risky, "job", "chance_late", color="C3")
            ax.set_xlim(0, 1)
            ax.xaxis.set_major_formatter(PercentFormatter(1))
            ax.set_title(f"Chance of being late, under {short(best)}", parse_math=False)
    return content.getvalue()


def _bars(ax: Axes, rows: Rows, label: str, value: str, **style: Any) -> None:
    ax.barh(range(len(rows)), [row[value] for row in rows], 0.6, **style)
    ax.set_yticks(range(len(rows)), [short(row[label]) for row in rows], parse_math=False)
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
