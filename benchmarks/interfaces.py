"""Whole commands, readers, outputs and trainers, on small and large inputs. About 3 minutes."""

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
    columns = {
        "Order": [f"order {job}" for job in shop.job_of],
        "Step": 10 * shop.step_of,
        "Machine": [f"M{machine}" for machine in shop.machines],
        "Hours": shop.durations / 4,
    }
    frame, size = (
        pd.DataFrame(columns),
        {"header": "{} {}".format(*shape), "comments": "", "fmt": "%d"},
    )
    np.savetxt(folder / "pairs", np.dstack([machines, durations]).reshape(shop.n_jobs, -1), **size)
    np.savetxt(folder / "matrices", np.vstack([durations, machines]), **size)
    np.savetxt(
        folder / "fjs",
        np.insert(
            np.dstack([np.ones(shape), machines + 1, durations]).reshape(shop.n_jobs, -1),
            0,
            shape[1],
            1,
        ),
        **size,
    )
    np.save(folder / "array.npy", [durations, machines])
    (folder / "jobs.json").write_text(json.dumps(shop.jobs))
    frame.to_json(folder / "rows.json", orient="records")
    frame.to_csv(folder / "table.csv", sep=";", decimal=",", index=False)
    frame.to_excel(folder / "table.xlsx", index=False)
    return frame


def files() -> None:
    for jobs in (100, 1000):
        shop = jssp.generate(jobs, 100, seed=0)
        size, target = f"{shop.n_operations:,} operations", 1 if jobs == 1000 else None
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            frame = _write_inputs(shop, folder)
            for path in sorted(folder.iterdir()):
                report(
                    f"Read {path.name}, {size}, s",
                    seconds(partial(jssp.read, path)),
                    at_most=target,
                )
            report(
                f"Read a DataFrame, {size}, s",
                seconds(partial(jssp.Instance.from_table, frame)),
                at_most=target,
            )
            result = jssp.solve(shop, "mwkr")
            for suffix in ("csv", "xlsx", "json", "html", "png", "svg"):
                write = partial(jssp.write, result, folder / f"plan.{suffix}")
                report(f"Write {suffix}, {size}, s", seconds(write, 1))
            report(
                f"Check a CSV plan, {size}, s",
                seconds(partial(jssp.check, shop, folder / "plan.csv"), 1),
            )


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
    run_parts(commands, files, trainers)
