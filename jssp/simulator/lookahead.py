"""Look-ahead features: how the shop fares after each candidate, if simple rules take over."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jssp.kernels import helper
from jssp.simulator.lanes import LANES, scratch
from jssp.simulator.rollouts import BOUND, MAX_JOBS, MAX_MACHINES, N_MEASURES, roll_out
from jssp.simulator.state import Shop

N_HORIZONS = 4
TRAITS = ("length", "tail", "root_of_tail", "feed", "lateness")
N_TRAITS = len(TRAITS)
_MEASURES = (
    "soft_job_bound",
    "mean_job_bound",
    "soft_machine_bound",
    "mean_machine_bound",
    "bound",
)
# Each is the mean over the rules, less its mean over the candidates.
_RELATIVE = tuple(f"{name}_{horizon}" for horizon in range(N_HORIZONS) for name in _MEASURES)
# The same for all candidates: how far past today's bound each measure ends up, on average.
_RISES = tuple(f"{name}_rise" for name in _MEASURES)
NAMES = (*_RELATIVE, *_RISES, "best_rule_regret", "rules_won", "expected_rise", "least_rise")
_REGRET, _RULES_WON, _EXPECTED_RISE, _LEAST_RISE = range(len(NAMES) - 4, len(NAMES))
_N_RELATIVE = len(_RELATIVE)
_GAIN = 4.0  # differences between candidates are fractions of a mean duration

# Weights of the traits; see `rollouts`. Fitted on synthetic shops by `recipes/fit_rules.py`,
# each to add most to those above it.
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
_N_RULES = len(RULES)
STEADIEST_RULE = RULES[9]  # alone, on synthetic shops of any kind and length of job


class Lookahead(NamedTuple):
    rollouts: int  # for a decision, shared among its candidates; a multiple of 16
    horizons: NDArray  # in mean durations
    full_size: int  # jobs x busy machines; in a larger shop the horizons shrink, to cap the work
    least_share: float  # of the horizons; in a wide shop, less would see too little


@helper
def look_ahead(shop: Shop, plan: Lookahead, features: NDArray) -> None:
    """Fill the zeroed `features` (candidate, feature), still unsquashed."""
    totals = shop.totals
    count = totals.n_candidates
    if totals.jobs_left > MAX_JOBS or totals.n_machines > MAX_MACHINES:
        return
    n_rules = min(plan.rollouts // count, _N_RULES)
    first_jobs = scratch(1, (LANES,))
    rules = scratch(N_TRAITS, (N_TRAITS, LANES))
    measures = scratch(_N_RELATIVE, (N_HORIZONS, N_MEASURES, LANES))
    outcomes = scratch(_N_RULES, (_N_RULES, LANES))  # (rule, candidate)
    horizons = scratch(1, (N_HORIZONS,))
    size = totals.jobs_left * min(totals.n_machines, totals.jobs_left)
    share = min(max(plan.full_size / size, plan.least_share), 1)
    for horizon in range(N_HORIZONS):
        horizons[horizon] = plan.horizons[horizon] * share

    for first in range(0, count * n_rules, LANES):
        for lane in range(LANES):
            rule, candidate = divmod((first + lane) % (count * n_rules), count)
            first_jobs[lane] = shop.candidates[candidate]
            for trait in range(N_TRAITS):
                rules[trait, lane] = RULES[rule, trait]
        roll_out(shop, first_jobs, rules, horizons, measures)
        for lane in range(min(LANES, count * n_rules - first)):
            rule, candidate = divmod(first + lane, count)
            outcomes[rule, candidate] = measures[-1, BOUND, lane]
            for horizon in range(N_HORIZONS):
                for measure in range(N_MEASURES):
                    column = horizon * N_MEASURES + measure
                    features[candidate, column] += measures[horizon, measure, lane]

    bound = (max(totals.job_bound, totals.machine_bound) - totals.now) * totals.unit
    _compare_outcomes(outcomes[:n_rules], count, bound, features)
    for column in range(_N_RELATIVE):
        mean = 0.0
        for candidate in range(count):
            mean += features[candidate, column] / count
        for candidate in range(count):
            features[candidate, column] = (features[candidate, column] - mean) * (_GAIN / n_rules)
            if column >= _N_RELATIVE - N_MEASURES:
                features[candidate, column + N_MEASURES] = (mean / n_rules - bound) / 4


@helper
def _compare_outcomes(outcomes: NDArray, count: int, bound: float, features: NDArray) -> None:
    share = 1 / len(outcomes)
    least, expected = np.inf, 0.0
    for candidate in range(count):
        features[candidate, _REGRET] = np.inf
    for outcome in outcomes:
        best = np.inf
        for candidate in range(count):
            best = min(best, outcome[candidate])
            features[candidate, _REGRET] = min(features[candidate, _REGRET], outcome[candidate])
        for candidate in range(count):
            features[candidate, _RULES_WON] += share * (outcome[candidate] < best + 1e-3)
        least, expected = min(least, best), expected + share * best
    for candidate in range(count):
        features[candidate, _REGRET] = (features[candidate, _REGRET] - least) * _GAIN
        features[candidate, _EXPECTED_RISE] = (expected - bound) / 4
        if features.shape[1] > _LEAST_RISE:  # one feature set ends before it
            features[candidate, _LEAST_RISE] = (least - bound) / 4
