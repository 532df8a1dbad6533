"""Optuna studies over the training settings."""

from jssp_tuning.objective import Objective
from jssp_tuning.report import write_report
from jssp_tuning.space import SPACES
from jssp_tuning.study import summarise, tune

__all__ = ["SPACES", "Objective", "summarise", "tune", "write_report"]
