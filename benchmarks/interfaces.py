"""Whole commands, readers, outputs, solvers and trainers, small and large. About 6 minutes."""

import json
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

import jssp
import reference_jssp
import rllib_jssp
import sb3_jssp
from benchmarks.report import JSSP, report, run_parts
from jssp.problem.objectives import gap


def seconds(work: Callable[[], Any], repeats: int = 2) -> float:
    times = []
    for _ in range(repeats):
        began = perf_counter()
        work()
        times.append(perf_counter() - began)
    return min(times)


def commands() -> None:
    targets = {
        "--help": 0.3,
        "solve ta01 --method mwkr": 1.5,
        "solve ta01 --method policy": 4,
        "solve ta01": None,
    }
    for arguments, target in targets.items():
        run = partial(subprocess.run, [JSSP, *arguments.split()], capture_output=True, check=True)
        report(f"jssp {arguments}, s", seconds(run, 3), at_most=target)


def _write_inputs(shop: jssp.Instance, folder: Path) -> pd.DataFrame:
    shape = shop.n_jobs, shop.n_machines
    machines, durations = shop.machines.reshape(shape), shop.durations.reshape(shape)
    fjs = np.dstack([np.ones(shape), machines + 1, durations]).reshape(shop.n_jobs, -1)
    layouts = {
        "pairs": np.dstack([machines, durations]).reshape(shop.n_jobs, -1),
        "matrices": np.vstack([durations, machines]),
        "fjs": np.insert(fjs, 0, shop.n_machines, axis=1),
    }
    for name, rows in layouts.items():
        np.savetxt(folder / name, rows, "%d", header="{} {}".format(*shape), comments="")
    np.save(folder / "array.npy", [durations, machines])
    (folder / "jobs.json").write_text(json.dumps(shop.jobs))
    columns = {
        "Order": [f"order {job}" for job in shop.job_of],
        "Step": 10 * shop.step_of,
        "Machine": [f"M{machine}" for machine in shop.machines],
        "Hours": np.random.default_rng(0).integers(1, 10**6, shop.n_operations) / 10**4,
    }
    frame = pd.DataFrame(columns)  # nearly every duration differs, which is the slowest case
    frame.to_json(folder / "rows.json", orient="records")
    frame.to_csv(folder / "table.csv", sep=";", decimal=",", index=False)
    frame.to_excel(folder / "table.xlsx", index=False)
    return frame


def files() -> None:
    for jobs in (10, 1000, 10_000):
        shop = jssp.generate(jobs, 100, seed=0)
        result, repeats = jssp.solve(shop, "mwkr"), 1 if jobs > 1000 else 2
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            frame = _write_inputs(shop, folder)
            work = {
                f"Read {path.name}": partial(jssp.read, path) for path in sorted(folder.iterdir())
            }
            work["Read a DataFrame"] = partial(jssp.Instance.from_table, frame)
            for suffix in ("csv", "xlsx", "json", "html", "png", "svg"):
                work[f"Write {suffix}"] = partial(jssp.write, result, folder / f"plan.{suffix}")
            work["Check a CSV plan"] = partial(jssp.check, shop, folder / "plan.csv")
            for label, task in work.items():
                target = 1 if jobs == 1000 and label.startswith("Read") else None
                label = f"{label}, {shop.n_operations:,} operations, s"
                report(label, seconds(task, repeats), at_most=target)


def solvers() -> None:
    for size in ((6, 6), (100, 20), (100, 100), (1000, 100)):
        shop = jssp.generate(*size, "two-stage", seed=0)
        for method in ("mwkr", "policy", "search"):
            result = jssp.solve(shop, method)
            above = gap(result.makespan, result.lower_bound)
            report(f"{method} on {size}, {above:.1f}% over the bound, s", result.seconds)


def trainers() -> None:
    """Steps a second in 4 s, on shops of 36 to 10,000 operations. Run it through `.ci/isolated`."""
    shops = {
        "6x6": {"sizes": [(6, 6)]},
        "100x20": {"sizes": [(100, 20)]},
        "100x100": {"sizes": [(100, 100)]},
        "1,000 own shops": {
            "instances": [jssp.generate(15, 15, seed=seed) for seed in range(1000)]
        },
        "textbook": {"env": "textbook"},
    }
    quick = {"seconds": 4, "validation": [jssp.generate(3, 3, seed=0)], "progress": False}
    with rllib_jssp.connect():
        for trainer in (sb3_jssp, reference_jssp, rllib_jssp):
            for name, settings in shops.items():
                recipe = trainer.train(**quick, **settings).recipe
                report(f"{trainer.__name__}, {name}, steps/s", recipe["steps"] / recipe["seconds"])


if __name__ == "__main__":
    run_parts(commands, files, solvers, trainers)
