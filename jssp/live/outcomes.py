"""Several methods on the same scenarios: means, intervals and each job's risk of being late."""

from collections.abc import Iterable, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jssp.live.scenario import Scenario
from jssp.problem.calendars import NEVER
from jssp.problem.objectives import due_dates
from jssp.problem.result import Result
from jssp.solvers.comparison import aligned


class Outcomes:
    """`scores` has each method's `Scenario.score` for each scenario. The first is the yardstick."""

    def __init__(self, scenarios: Sequence[Scenario]) -> None:
        self._scenarios, self._shop = scenarios, scenarios[0].shop
        self.objective = self._shop.objective.name
        self.scores: dict[str, NDArray[np.float64]] = {}
        self.seconds: dict[str, float] = {}  # a scenario
        self._job_ends: dict[str, NDArray] = {}
        self._has_same_jobs = self._shop.job_due is not None and all(
            scenario.measured is None and scenario.shop == self._shop for scenario in scenarios
        )

    def add(self, method: str, results: Iterable[Result]) -> None:
        scores, seconds, ends = [], [], []
        for scenario, result in zip(self._scenarios, results, strict=True):
            scores.append(scenario.score(result))
            seconds.append(result.seconds)
            if self._has_same_jobs:
                ends.append([(job["end"], job["late"]) for job in result.schedule.jobs])
        self.scores[method], self.seconds[method] = np.array(scores, float), float(np.mean(seconds))
        self._job_ends[method] = np.array(ends, float)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """Each `_margin` is half of a 95% interval. `ratio` is to the first method's mean."""
        yardstick, rows = next(iter(self.scores.values())), []
        for method, scores in self.scores.items():
            ratio, ratio_margin = ratio_of(scores, yardstick)
            figures = {"mean": float(scores.mean()), "margin": margin_of(scores)}
            figures |= {"ratio": ratio, "ratio_margin": ratio_margin}
            rows.append({"method": method, **figures, "seconds": self.seconds[method]})
        return rows

    @property
    def risks(self) -> list[dict[str, Any]]:
        """If all scenarios are of one shop: each job that has a due date, under each method."""
        shop, due, rows = self._shop, due_dates(self._shop), []
        jobs = np.flatnonzero(due < NEVER).tolist() if self._has_same_jobs else []
        for method, outcomes in self._job_ends.items() if jobs else ():
            ends, late = outcomes[..., 0], outcomes[..., 1]
            columns = {
                "chance_late": (late > 0).mean(0),
                "mean_late": late.mean(0),
                "median_end": np.median(ends, 0),
                "end_at_90": np.quantile(ends, 0.9, 0),
            }
            for job in jobs:
                names = {
                    "method": method,
                    "job": shop.job_names[job],
                    "due": shop.to_time(due[job]),
                }
                rows.append(names | {name: float(it[job]) for name, it in columns.items()})
        return rows

    @property
    def table(self) -> list[list[str]]:
        """For people."""
        is_mean = self._scenarios[0].measured is not None and self.objective != "makespan"
        lines = [["method", self.objective + " a job" * is_mean, "ratio", "s/scenario"]]
        for row in self.rows:
            mean = _shown(row["mean"], row["margin"], ",.1f" if row["mean"] >= 100 else ".3g")
            ratio = _shown(row["ratio"], row["ratio_margin"] or None, ".3f")
            lines.append([row["method"], mean, ratio, f"{row['seconds']:.3f}"])
        return lines

    def to_dict(self) -> dict[str, Any]:
        return {
            "objective": self.objective,
            "scenarios": len(self._scenarios),
            "rows": self.rows,
            "scores": {method: scores.tolist() for method, scores in self.scores.items()},
            "risks": self.risks,
        }

    def __repr__(self) -> str:
        return aligned(self.table)


def margin_of(values: NDArray) -> float | None:
    """Half of the 95% interval of their mean, by Student's t."""
    if len(values) < 2:
        return None
    return _student(len(values) - 1) * float(values.std(ddof=1)) / len(values) ** 0.5


def ratio_of(scores: NDArray, yardstick: NDArray) -> tuple[float | None, float | None]:
    """Of the means, and its margin. Luck that both had in a scenario cancels out."""
    if not yardstick.any():
        return None, None
    ratio = float(scores.mean() / yardstick.mean())
    return ratio, margin_of((scores - ratio * yardstick) / yardstick.mean())


def _student(freedom: int) -> float:
    """The 97.5% point, by the Cornish-Fisher expansion where that is within 1%."""
    z = NormalDist().inv_cdf(0.975)
    expanded = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    return {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776}.get(freedom, expanded)


def _shown(value: float | None, margin: float | None, form: str) -> str:
    if value is None:
        return "-"
    return f"{value:{form}}" + ("" if margin is None else f" ± {margin:{form}}")
