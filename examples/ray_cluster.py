"""Distribute rollouts with RLlib. `docs/rllib.md` shows how to start a cluster and submit this.

Usage: python examples/ray_cluster.py [ADDRESS [STEPS]]. With no address, Ray is private.
"""

import sys

import rllib_jssp
from comparing import beside_the_rule, gap_of
from pictures import output


def main(address: str | None = None, steps: int = 1_000_000, workers: int = 2) -> dict[str, float]:
    out = output("policy.safetensors").resolve()
    algorithm = rllib_jssp.train(total_timesteps=steps, address=address, workers=workers, out=out)
    print(f"{workers} workers sampled {algorithm.recipe['steps']:,} steps. Saved {out}")
    return beside_the_rule(learned=gap_of(rllib_jssp.to_policy(algorithm)))


if __name__ == "__main__":
    main(*sys.argv[1:2], *map(int, sys.argv[2:3]))  # type: ignore[arg-type]
