"""Scenarios of every kind, and a plain-Python world that any dispatcher can run."""

from itertools import product

import numpy as np
from hypothesis import strategies as st

import jssp
from jssp.live.dispatcher import Start
from tests.shops import any_shops, options_of, work_until


@st.composite
def scenarios(draw, shops=any_shops(max_jobs=7)):  # noqa: B008
    """Each is given by the keywords of `Scenario`, beside the shop."""
    shop = draw(shops)
    ticks = st.sampled_from([0, 1, 1, 2, 3, 5, 8, 21])
    times = ticks.map(shop.to_time)

    def actual(step):
        return (
            st.fixed_dictionaries({}, optional=dict.fromkeys(step, times))
            if type(step) is dict
            else st.none() | times
        )

    periods = st.tuples(ticks, ticks).map(lambda pair: [*map(shop.to_time, (pair[0], sum(pair)))])
    breakdowns = st.dictionaries(st.sampled_from(shop.machine_names), st.lists(periods, max_size=3))
    return shop, {
        "actual": [[draw(actual(step)) for step in job] for job in shop.jobs],
        "breakdowns": draw(breakdowns),
    }


def about_machines(shop):
    """The keywords that give a shop's machines again. Its families are named by their numbers."""
    names, tables, downtime = shop.machine_names, {}, {}
    for name, table in zip(
        names, () if shop.changeovers is None else shop.changeover_table, strict=False
    ):
        pairs = product(range(1, shop.changeovers.shape[1]), repeat=2)
        tables[name] = {pair: shop.to_time(shop.changeovers[table][pair]) for pair in pairs}
    for machine, *period in zip(*shop.downtime or ((),) * 3, strict=True):
        downtime.setdefault(names[machine], []).append([*map(shop.to_time, period)])
    available = [*map(shop.to_time, shop.machine_release)]
    return {"machine_available": available, "changeovers": tables, "downtime": downtime}


def about_job(shop, job):
    has_due = shop.job_due is not None and shop.job_has_due[job]
    return {
        "due": shop.to_time(shop.job_due[job]) if has_due else None,
        "weight": float(int(shop.weights[job]) * shop.weight_unit),
        "family": 0 if shop.job_family is None else int(shop.job_family[job]),
    }


def dispatcher_for(shop, method, **options):
    return jssp.Dispatcher(
        shop.machine_names, method, shop.objective.name, **about_machines(shop), **options
    )


class World:
    """An event simulation, written the slow and obvious way. Times are in ticks."""

    def __init__(self, scenario, dispatcher):
        self.shop, self.truth, self.dispatcher = scenario.shop, scenario.truth, dispatcher
        self.options, self.now = options_of(self.truth), -1
        self.following, self.ends = {}, {}  # of the jobs in the shop, and of those that run
        self.free, self.last_job = self.shop.machine_release.tolist(), {}
        self.starts, self.machines = ([-1] * self.shop.n_operations for _ in range(2))
        self.breakdowns = [*zip(*scenario.breakdowns or ((),) * 3, strict=True)]

    def run(self, at_each_event=lambda dispatcher: dispatcher):
        while self.following or self.now < self.shop.job_release.max():
            is_new = self.now not in self.ends.values()
            self.now = min(self._moments()) if is_new else self.now
            self._tell(is_new)
            self.dispatcher = at_each_event(self.dispatcher)
            for job, _, machine in self.dispatcher.decide(self.shop.to_time(self.now)):
                self._start(job, self.shop.machine_names.index(machine))
                self.dispatcher.started(self.shop.to_time(self.now), job, machine)
                if self.ends[job] == self.now:
                    break
        return jssp.Schedule(self.truth, self.starts, self.machines)

    def _moments(self):
        moments = [*self.shop.job_release, *self.ends.values()]
        moments += [time for _, *period in self.breakdowns for time in period]
        for job in self.following.keys() - self.ends.keys():
            for machine in self.options[self.following[job]]:
                moments.append(
                    work_until(self.truth, machine, max(self.now, self.free[machine]), 1)[0]
                )
        return [int(moment) for moment in moments if moment > self.now]

    def _tell(self, is_new):
        shop, time = self.shop, self.shop.to_time(self.now)
        for job in np.flatnonzero((shop.job_release == self.now) & is_new).tolist():
            self.dispatcher.arrived(time, job, shop.jobs[job], **about_job(shop, job))
            self._move_to(job, shop.offsets[job])
        while ended := [job for job, end in self.ends.items() if end == self.now]:
            del self.ends[ended[0]]
            self.dispatcher.finished(time, ended[0])
            self._move_to(ended[0], self.following[ended[0]] + 1)
        for machine, begin, end in self.breakdowns if is_new else ():
            if self.now in (begin, end):
                tell = self.dispatcher.broke if self.now == begin else self.dispatcher.mended
                tell(time, shop.machine_names[machine])

    def _move_to(self, job, operation):
        self.following[job] = operation
        if operation == self.shop.offsets[job + 1]:
            del self.following[job]
        elif -1 in self.options[operation]:
            self.starts[operation], self.ends[job] = (
                self.now,
                self.now + self.options[operation][-1],
            )

    def _start(self, job, machine):
        shop, operation, changeover = self.shop, self.following[job], 0
        if shop.changeovers is not None and machine in self.last_job:
            families = shop.job_family[[self.last_job[machine], job]]
            changeover = int(shop.changeovers[shop.changeover_table[machine], *families])
        since = max(self.free[machine], int(shop.job_release[job]))
        set_up = work_until(self.truth, machine, since, changeover)[1]
        start, end = work_until(
            self.truth, machine, max(self.now, set_up), self.options[operation][machine]
        )
        self.starts[operation], self.machines[operation], self.last_job[machine] = (
            start,
            machine,
            job,
        )
        self.ends[job] = self.free[machine] = end


class PlainRule:
    """A dispatcher for shops with no alternatives."""

    def __init__(self, shop, rule):
        self.shop, self.rule = shop, rule
        self.jobs, self.running, self.broken = {}, {}, set()

    def arrived(self, time, job, steps, due, weight, family):
        self.jobs[job] = {
            "steps": list(steps),
            "since": time,
            "due": np.inf if due is None else due,
        }

    def started(self, time, job, machine):
        self.running[job] = machine

    def finished(self, time, job):
        self.running.pop(job, None)
        self.jobs[job] |= {"steps": self.jobs[job]["steps"][1:], "since": time}

    def broke(self, time, machine):
        self.broken.add(machine)

    def mended(self, time, machine):
        self.broken.remove(machine)

    def _key(self, job):
        own = self.jobs[job]
        return {"fifo": own["since"], "edd": own["due"], "spt": own["steps"][0][1]}[self.rule]

    def decide(self, time):
        now = round(time / self.shop.tick)
        for number, machine in enumerate(self.shop.machine_names):
            opens = work_until(self.shop, number, max(now, self.shop.machine_release[number]), 1)[0]
            waiting = [
                job
                for job, own in self.jobs.items()
                if own["steps"] and own["steps"][0][0] == machine
            ]
            if waiting and opens == now and machine not in {*self.broken, *self.running.values()}:
                yield Start(min(waiting, key=self._key), 0, machine)
