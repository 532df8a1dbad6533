"""What all pictures share."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib
from matplotlib.figure import Figure

_LABEL_LENGTH = 24


@contextmanager
def picture(kind: str) -> Iterator[tuple[Figure, io.BytesIO]]:
    """Yield a figure to draw on, and what then holds it as a "png" or "svg" file."""
    figure, content = Figure(layout="constrained"), io.BytesIO()
    # SVG keeps names as text, for the viewer's fonts: Matplotlib's lacks many scripts.
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield figure, content
        figure.savefig(content, format=kind, dpi=110)


def short(name: object) -> str:
    text = "".join(c if c.isprintable() else " " for c in str(name))
    return text if len(text) <= _LABEL_LENGTH else text[: _LABEL_LENGTH - 1] + "…"
