"""For each objective, a rule that weighs the columns of `Pair`. The highest sum goes first."""

import numpy as np

from jssp.simulator.floor.features import Pair

# Fitted on synthetic scenarios by `recipes/fit_live_rules.py`.
_WEIGHTS = {  # makespan, tardiness, flow time
    "present": (0.0, 0.0, 0.0),
    "weight": (0.0, 1.0, 1.0),
    "length": (-0.58, -0.94, -0.56),
    "duration": (-0.32, -0.27, -0.12),
    "work_left": (1.0, 0.18, 0.1),
    "steps_left": (-0.13, -0.17, -0.17),
    "is_last": (-0.34, -0.64, -0.33),
    "priced_work": (0.16, -0.02, 0.06),
    "near_work": (0.3, -0.32, -0.78),
    "waiting": (0.18, -0.9, -0.56),
    "slack": (0.0, 0.11, 0.0),
    "lateness": (0.0, -0.14, 0.0),
    "calm": (0.0, -0.43, 0.0),
    "slack_share": (0.0, -1.65, 0.0),
    "slack_for_load": (0.0, -1.6, 0.0),
    "spare": (0.0, -0.05, 0.0),
    "feed": (0.21, 1.05, 0.68),
    "next_length": (-0.08, -0.05, -0.03),
    "next_queue": (0.03, -0.14, 0.01),
    "next_hunger": (0.38, -0.04, 0.25),
    "next_price": (0.18, 0.32, 0.19),
    "next_idle": (-0.02, -0.29, -0.21),
    "second_length": (-0.02, -0.07, -0.03),
    "second_queue": (-0.02, 0.07, 0.1),
    "second_hunger": (0.69, 0.12, 0.06),
    "second_price": (0.52, -0.18, -0.29),
    "second_idle": (-0.06, -0.14, -0.03),
    "is_coming": (-1.82, -0.84, -0.51),
    "delay": (-2.83, -7.62, -5.81),
    "idle_cost": (-0.18, -0.47, -0.58),
    "changeover": (-3.78, -1.21, -1.28),
    "changeover_cost": (-0.54, -0.7, -0.38),
    "loner": (-0.01, 1.0, 0.72),
    "slower": (-2.36, -3.96, -1.05),
    "elsewhere": (-3.61, -2.65, -2.48),
    "pause": (-0.1, -0.09, -0.28),
}
FITTED_RULES = np.array([_WEIGHTS[column.name] for column in Pair], np.float32).T.copy()
