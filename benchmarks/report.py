"""Print each figure beside its target, and run the `jssp` command as a user would."""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

JSSP = str(Path(sys.executable).with_name("jssp"))


def report(
    label: str,
    value: float,
    at_least: float | None = None,
    at_most: float | None = None,
    decimals: int | None = None,
) -> None:
    verdict = ""
    if at_least is not None:
        verdict = f"target >= {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    if at_most is not None:
        verdict = f"target <= {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    if decimals is None:
        decimals = 0 if abs(value) >= 1000 else 3 if 0 < abs(value) < 0.1 else 2
    print(f"{label:<72}{value:>14,.{decimals}f}  {verdict}", flush=True)


def run_jssp(*arguments: object, **options: Any) -> dict[str, Any]:
    command = [JSSP, *map(str, arguments), "--json"]
    finished = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if finished.returncode:
        sys.exit(finished.stderr)
    return json.loads(finished.stdout)


def run_parts(*parts: Callable[[], None]) -> None:
    """Run the parts that the command line names, or all."""
    by_name = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or by_name:
        by_name[name]()


def stock_steps_a_second(env: Any, steps: int = 20_480) -> float:
    """The speed of MaskablePPO with its default settings in a peer's env."""
    from sb3_contrib import MaskablePPO

    model = MaskablePPO("MlpPolicy", env, seed=0).learn(2048)
    began = perf_counter()
    model.learn(steps)
    return model.num_timesteps / (perf_counter() - began)
