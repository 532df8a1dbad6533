"""The dispatching rules' priorities, for a fixed shop and a live one. The highest goes first."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np


class Rule(IntEnum):
    mwkr, mopnr, fdd_mwkr, spt, fifo, random, edd, wspt = range(8)
    atc, covert, wmod, winq = range(8, 12)  # these change with time


RULES = {rule.name.replace("_", "-"): rule for rule in Rule}
_TINY = 1e-9


class Facts(NamedTuple):
    """Of an operation and its job: numbers, or arrays of them."""

    duration: Any
    work_left: Any  # these two count the operation itself
    steps_left: Any
    flow_due: Any  # when it would end if its job never waited
    due: Any
    weight: Any
    luck: Any  # a random number


def fixed_priority(rule: int, facts: Facts) -> Any:
    """Under "fifo" all are equal, as arrival decides. Rules that change break their ties by it."""
    if rule == Rule.mwkr:
        return facts.work_left
    if rule == Rule.mopnr:
        return facts.steps_left
    if rule == Rule.fdd_mwkr:
        return -facts.flow_due / np.maximum(facts.work_left, _TINY)
    if rule == Rule.spt:
        return -facts.duration
    if rule == Rule.fifo:
        return 0 * facts.duration
    if rule == Rule.random:
        return facts.luck
    if rule == Rule.edd:
        return -facts.due
    return facts.weight / np.maximum(facts.duration, _TINY)


class Moment(NamedTuple):
    """How a waiting job stands. A changeover counts as part of its work."""

    duration: float
    work_left: float
    time_left: float  # until its due date, or infinity
    weight: float
    mean_duration: float  # in its queue
    work_ahead: float  # its next operation, and what is queued for that machine


class Tuning(NamedTuple):
    horizon: float = 3.0  # ATC's k
    lead: float = 2.0  # ATC's b
    covert_lead: float = 4.0  # COVERT's k


def urgency(rule: int, job: Moment, tuning: Tuning) -> float:
    """The priority under a rule that changes with time."""
    duration, work_left = max(job.duration, _TINY), max(job.work_left, _TINY)
    slack = job.time_left - work_left
    if rule == Rule.atc:  # its logarithm, which cannot underflow
        spare = max(slack - tuning.lead * (work_left - duration), 0)
        horizon = tuning.horizon * max(job.mean_duration, _TINY)
        return np.log(job.weight / duration) - spare / horizon
    if rule == Rule.covert:
        return job.weight / duration * max(1 - max(slack, 0) / (tuning.covert_lead * work_left), 0)
    if rule == Rule.wmod:
        return -max(duration, duration * job.time_left / work_left) / job.weight
    return -(2 * duration + job.work_ahead) / job.weight
