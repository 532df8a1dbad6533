"""Gantt charts as pictures and as text.

The shop must have one machine an operation, as `Instance.assign` gives. A start of -1 means
"not scheduled yet".
"""

from itertools import repeat
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from numpy.typing import NDArray

from jssp.files.charts.layout import Bars, lay_out
from jssp.files.charts.pictures import picture, short
from jssp.problem.instance import Instance

_LABELLED_OPERATIONS, _LABELLED_MACHINES = 400, 60
_BARS_A_PATH = 5000  # a path for each bar is slow, and the renderer refuses a huge one
_PALETTE = matplotlib.colormaps["tab20"]
_MARKS: dict[str, dict[str, Any]] = {
    "changeover": {"facecolor": "0.15"},
    "downtime": {"facecolor": "0.88", "alpha": 0.8},  # a paused operation shows through
}
_SYMBOLS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


def draw(shop: Instance, starts: NDArray, ax: Axes) -> None:
    """Draw a row for each machine and a colour for each job."""
    layout, tick = lay_out(shop, starts), float(shop.tick)
    jobs, n_rows = shop.job_of[layout.operations], len(layout.labels)
    few, boxes = len(jobs) <= _LABELLED_OPERATIONS, _boxes(layout.work, tick, 0.4)
    for colour in range(_PALETTE.N):
        _fill(boxes[jobs % _PALETTE.N == colour], ax, fc=_PALETTE(colour), ec="w", lw=0.5 * few)
    _fill(_boxes(layout.changeovers, tick, 0.15), ax, lw=0, **_MARKS["changeover"])
    _fill(_boxes(layout.downtime, tick, 0.5), ax, lw=0, **_MARKS["downtime"])
    rows, left, right = layout.work.rows, layout.work.begins * tick, layout.work.ends * tick
    end = right.max(initial=0) or 1
    ax.set(xlim=(0, end), ylim=(n_rows - 0.4, -0.6), xlabel="time", ylabel="machine")
    labelled = range(0, n_rows, -(-n_rows // _LABELLED_MACHINES))
    ax.set_yticks(labelled, [short(layout.labels[row]) for row in labelled], parse_math=False)
    for index in range(len(jobs) if few else 0):
        label = short(shop.job_names[jobs[index]])
        if right[index] - left[index] > 0.008 * len(label) * end:
            middle = (left[index] + right[index]) / 2
            ax.text(middle, rows[index], label, ha="center", va="center", size=7, parse_math=False)
    ax.set_title(f"{short(shop.name)}: {layout.figures}", parse_math=False)


def _boxes(bars: Bars, tick: float, half_height: float) -> NDArray:
    left, right = bars.begins * tick, bars.ends * tick
    top, bottom = bars.rows - half_height, bars.rows + half_height
    return np.transpose([(left, top), (left, bottom), (right, bottom), (right, top)], (2, 0, 1))


def _fill(boxes: NDArray, ax: Axes, **style: Any) -> None:
    for first in range(0, len(boxes), _BARS_A_PATH):
        path = Path.make_compound_path_from_polys(boxes[first : first + _BARS_A_PATH])
        ax.add_artist(PathPatch(path, **style))


def as_image(shop: Instance, starts: NDArray, kind: str) -> bytes:
    """Return a "png" or "svg" file's content."""
    with picture(kind) as (figure, content):
        draw(shop, starts, ax := figure.subplots())
        figure.set_size_inches(11, 1.8 + 0.22 * min(ax.get_ylim()[0] + 0.4, _LABELLED_MACHINES))
        named = shop.job_names if shop.n_jobs <= _PALETTE.N else ()  # short bars have no room
        keys = [Patch(color=_PALETTE(job)) for job in range(len(named))]
        labels = [short(name).replace("$", r"\$") for name in named]
        for (label, mark), own in zip(
            _MARKS.items(), (shop.changeovers, shop.downtime), strict=True
        ):
            if own is not None:
                keys.append(Patch(**mark))
                labels.append(label)
        if keys:
            style = {"ncols": 7, "fontsize": 8, "frameon": False}
            figure.legend(keys, labels, loc="outside lower center", **style)
    return content.getvalue()


def as_pixels(shop: Instance, starts: NDArray) -> NDArray[np.uint8]:
    """Return a (height, width, 3) frame whose size does not depend on the shop."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    figure = Figure((8, 4.8))
    draw(shop, starts, figure.subplots())
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[:, :, :3]


def as_text(shop: Instance, starts: NDArray, width: int = 80) -> str:
    """Return a line for each machine, with a character for each job.

    A changeover is "~", and downtime "#".
    """
    layout = lay_out(shop, starts)
    scale = width / max(layout.work.ends.max(initial=0), 1)
    grid = np.full((len(layout.labels), width), ".")
    jobs = [_SYMBOLS[job % len(_SYMBOLS)] for job in shop.job_of[layout.operations]]
    layers = (layout.changeovers, repeat("~")), (layout.work, jobs), (layout.downtime, repeat("#"))
    for bars, symbols in layers:
        for row, begin, end, symbol in zip(*bars, symbols, strict=False):
            grid[row, round(begin * scale) : round(end * scale)] = symbol
    labels = [short(label) for label in layout.labels]
    margin = max(map(len, labels))
    rows = zip(labels, grid, strict=True)
    return "\n".join(f"{label:>{margin}} {''.join(row)}" for label, row in rows)
