"""Where the examples put what they draw and write."""

from pathlib import Path

from matplotlib.figure import Figure


def output(name: str) -> Path:
    Path("runs").mkdir(exist_ok=True)
    return Path("runs", name)


def save(figure: Figure, name: str) -> None:
    figure.savefig(output(name), dpi=110, bbox_inches="tight")
    print(f"Drew {output(name)}")
