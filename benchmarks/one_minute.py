"""What `jssp train --seconds 60` gives from random weights, and what it costs. About 5 minutes."""

import os
import resource
import tempfile
from statistics import median
from time import perf_counter

import jssp
from benchmarks import jssenv_peer
from benchmarks.report import report, run_jssp, stock_steps_a_second


def compilation_seconds(folder: str) -> float:
    seconds = []
    for _ in ("cold", "cached"):
        began = perf_counter()
        environment = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/kernels"}
        run_jssp("train", "--steps", 1000, "--out", f"{folder}/short", env=environment)
        seconds.append(perf_counter() - began)
    return seconds[0] - seconds[1]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        report("First-run compilation, s", compilation_seconds(folder), at_most=30)
        gaps, rates, out = [], [], f"{folder}/policy.safetensors"
        for seed in range(3):
            run = run_jssp("train", "--seconds", 60, "--seed", seed, "--out", out)
            rates.append(run["steps"] / run["seconds"])
            gaps.append(jssp.evaluate("taillard", "policy", policy=out).mean_gap)
            report(f"Seed {seed}: greedy gap on Taillard, %", gaps[-1], at_most=9)
    report("Median gap, %", median(gaps), at_most=8)
    report("Most work remaining, %", jssp.evaluate("taillard", "mwkr").mean_gap)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    report("Peak memory, GB", peak, at_most=1.5)
    peer = stock_steps_a_second(jssenv_peer.Maskable("ta01"))
    report("Default MaskablePPO on JSSEnv, steps/s", peer)
    report("jssp train, steps/s", median(rates))
    report("  times the peer", median(rates) / peer, at_least=15)


if __name__ == "__main__":
    main()
