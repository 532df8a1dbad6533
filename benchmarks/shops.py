"""Shops that nothing was trained or tuned on."""

import os
from pathlib import Path

import numpy as np

import jssp

TAILLARD_SIZES = [(15, 15), (20, 15), (20, 20), (30, 15), (30, 20), (50, 15), (50, 20), (100, 20)]


def unseen(sizes: list[tuple[int, int]], kind: str, each: int) -> list[jssp.Instance]:
    rng = np.random.default_rng((2**40, 4))
    return [jssp.generate(*size, kind, rng) for size in sizes for _ in range(each)]


def public(pattern: str) -> list[jssp.Instance]:
    """Read files from the folder that PUBLIC_INSTANCES names; see docs/benchmarks.md."""
    if "PUBLIC_INSTANCES" not in os.environ:
        print(f"Skipping {pattern}: PUBLIC_INSTANCES is not set.")
        return []
    return [jssp.read(path) for path in sorted(Path(os.environ["PUBLIC_INSTANCES"]).glob(pattern))]
