"""The rules that rollouts follow: a row of weights each, with a column for each of `TRAITS`.

A rule starts the job with the least `earliest start + bias`, where the bias is the weighted sum of
its operation's traits.
"""

import numpy as np

# Fitted on synthetic shops by `recipes/fit_rules.py`, each to add most to those above it.
RULES = np.array(
    [
        [0.11, 0.04, -0.53, -0.08, -0.31],
        [0.19, 0.04, -0.57, -0.13, -0.23],
        [0.07, 0.01, -0.43, -0.17, -0.24],
        [0.16, 0.02, -0.38, 0.06, -0.23],
        [0.25, 0.01, -0.47, -0.12, -0.31],
        [0.12, 0.00, -0.39, -0.01, -0.33],
        [0.12, 0.01, -0.44, -0.15, -0.40],
        [0.14, 0.02, -0.33, -0.07, -0.28],
        [0.12, 0.01, -0.32, -0.08, -0.26],
        [0.16, -0.03, -0.27, -0.07, -0.35],
        [0.09, 0.04, -0.48, -0.18, -0.15],
        [0.05, 0.04, -0.54, -0.06, -0.33],
        [0.12, -0.03, -0.31, -0.04, -0.27],
        [0.20, 0.04, -0.53, -0.12, -0.34],
        [0.16, 0.04, -0.50, -0.12, -0.21],
        [0.15, 0.01, -0.35, -0.10, -0.27],
    ],
    np.float32,
)
STEADIEST_RULE = RULES[9]  # alone, on synthetic shops of any kind and length of job
