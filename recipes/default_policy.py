"""Train the shipped policy. Run it again after an interruption, and it goes on from there."""

from pathlib import Path

import jssp
import sb3_jssp
from jssp.policy.policy import SHIPPED

RUN = Path("runs/default.safetensors")
SETTINGS = {
    "total_timesteps": 5_000_000,  # validation was no better after 12 million
    "features": "rollout",
    "network": "pooling",
    # Listed twice is drawn twice as often. The last two are too crowded for the look-ahead.
    "sizes": [
        *[(10, 10), (15, 15), (20, 15), (20, 20), (30, 15)] * 3,
        *[(6, 6), (15, 5), (15, 10), (20, 10), (30, 10), (30, 20), (40, 15), (50, 10), (50, 20)],
        *[(30, 30), (200, 4), (300, 3)],
    ],
    "kinds": ["uniform"] * 4 + ["two-stage"] * 2 + ["ragged"] * 2 + ["skewed"],
    "n_envs": 512,
    "batch_size": 2048,
    "n_epochs": 3,
    "ent_coef": 0.01,
    "n_validations": 8,
}


def main() -> None:
    RUN.parent.mkdir(exist_ok=True)
    saved = next((path for path in (Path(f"{RUN}.checkpoint"), RUN) if path.exists()), None)
    settings = {"resume": saved} if saved else SETTINGS
    if not sb3_jssp.to_policy(sb3_jssp.train(out=RUN, **settings)).recipe["interrupted"]:
        jssp.Policy.load(RUN).save(SHIPPED)  # without the optimiser's state


if __name__ == "__main__":
    main()
