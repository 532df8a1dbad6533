"""Record what a release stores and computes: `python -m tests.released.record FOLDER`.

Run it once, on the release itself. `test_released.py` holds all later code to each folder.
"""

import json
import signal
import sys
from pathlib import Path

import gymnasium
import numpy as np

import jssp

POLICIES = {
    "cheap": {"features": "cheap"},
    "lookahead": {"features": "lookahead"},
    "rollout": {"features": "rollout"},
    "graph": {"features": "graph"},
    "attention": {"network": "attention"},
    "structure2vec": {"network": "structure2vec"},
    "textbook": {"env": "textbook", "max_jobs": 12, "max_machines": 8},
}
RULES = ("mwkr", "mopnr", "fdd-mwkr", "spt", "fifo", "random")
STUDY = {"backend": "reference", "trial_steps": 1000, "sizes": [(6, 5)], "reruns": 0, "workers": 1}
_DECISIONS = 12


def observations(shop, policy):
    """What an env shows during its first decisions, which take the legal actions in turn."""
    env = gymnasium.make("jssp_envs:JobShop-v0", instances=[shop], **policy.env_options)
    seen = [env.reset()[0]]
    while len(seen) < _DECISIONS and not env.is_done():
        legal = env.get_available_actions()
        seen.append(env.step(legal[len(seen) % len(legal)])[0])
    return np.array(seen)


def behaviour(folder):
    """Each method's starts and each policy's observations, on the shops in a folder."""
    found = {}
    for shop in jssp.read_all(folder / "shops.json"):
        methods = {rule: {"method": rule} for rule in RULES}
        methods |= {
            "search": {"iterations": 2000, "start": "rule"},
            "default": {"method": "policy", "policy": folder / "default.safetensors"},
        }
        for name in POLICIES:
            policy = jssp.Policy.load(folder / f"{name}.safetensors")
            if name != "textbook" or shop.n_jobs <= POLICIES[name]["max_jobs"]:
                methods[name] = {"method": "policy", "policy": policy}
                found[f"{shop.name}/{name}/observations"] = observations(shop, policy)
        for name, options in methods.items():
            found[f"{shop.name}/{name}/starts"] = jssp.solve(shop, **options).schedule.starts
    return found


def _shops():
    rng = np.random.default_rng(0)
    return {
        "uniform": {"jobs": jssp.generate(8, 8, seed=1).jobs},
        "stages": {"jobs": jssp.generate(24, 6, "two-stage", seed=2).jobs},
        "ragged": {
            "jobs": [
                [(machine, time // 5 / 4) for machine, time in job]
                for job in jssp.generate(12, 4, "ragged", seed=3).jobs
            ],
            "job_available": rng.integers(0, 9, 12).tolist(),
            "machine_available": [0, 2.5, 0, 1],
        },
        "crowded": {"jobs": jssp.generate(300, 4, "two-stage", seed=4).jobs},
        "arrivals": {
            "jobs": jssp.generate(300, 3, seed=5).jobs,
            "job_available": rng.integers(0, 9000, 300).tolist(),
        },
    }


def main(folder):
    import jssp_tuning
    import sb3_jssp

    small = {"total_timesteps": 20_000, "sizes": [(6, 6)], "width": 8, "progress": False}
    (folder / "shops.json").write_text(json.dumps(_shops()))
    jssp.Policy.load().save(folder / "default.safetensors")
    for name, settings in POLICIES.items():
        sb3_jssp.to_policy(sb3_jssp.train(**small, **settings)).save(folder / f"{name}.safetensors")
    sb3_jssp.train(
        **small | {"total_timesteps": 4000},
        out=folder / "run.checkpoint",
        on_validation=lambda *_: signal.raise_signal(signal.SIGINT),
    )
    jssp_tuning.tune(3, storage=folder / "study.journal", **STUDY)
    jssp.write(jssp.solve(jssp.read(folder / "shops.json", "ragged"), "mwkr"), folder / "plan.json")
    np.savez_compressed(folder / "behaviour.npz", **behaviour(folder))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
