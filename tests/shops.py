"""Shops of every allowed kind, and plain-Python models to check the kernels against."""

import itertools
import sys
from pathlib import Path

from hypothesis import strategies as st

import jssp

JSSP = str(Path(sys.executable).with_name("jssp"))
SMALL = jssp.Instance.from_jobs([[(0, 3), (1, 2)], [(1, 4), (0, 1), (1, 2)]])


@st.composite
def shops(draw, max_jobs=6, max_steps=5, max_machines=4):
    """Ragged and re-entrant, with idle machines, zero lengths, decimals, names and releases."""
    n_machines = draw(st.integers(1, max_machines))
    unit = draw(st.sampled_from([1, 1, 0.25, 0.1, 10**9]))
    times = st.sampled_from([0, 0, 1, 1, 2, 3, 4, 5, 7, 9, 13, 40]).map(lambda time: time * unit)
    route = st.lists(
        st.tuples(st.integers(0, n_machines - 1), times), min_size=1, max_size=max_steps
    )
    jobs = draw(st.lists(route, min_size=1, max_size=max_jobs))
    named = draw(st.booleans())
    return jssp.Instance.from_jobs(
        jobs,
        job_names=[f"order {job}" for job in range(len(jobs))] if named else None,
        machine_names=[f"M{machine}" if named else machine for machine in range(n_machines)],
        job_available=draw(st.none() | st.tuples(*[times] * len(jobs))),
        machine_available=draw(st.none() | st.tuples(*[times] * n_machines)),
    )


class Model:
    """The simulator's rules, written the slow and obvious way. Times are in ticks."""

    def __init__(self, shop):
        self.shop = shop
        self.routes = [list(range(a, b)) for a, b in itertools.pairwise(shop.offsets)]
        self.ready, self.free = shop.job_release.tolist(), shop.machine_release.tolist()
        self.starts = [-1] * shop.n_operations
        self.makespan = self.idle = 0
        self.job_bound = max(map(sum, zip(self.ready, map(self.work, self.routes), strict=True)))
        self.machine_bound = max(self.free[used] + self.load(used) for used in set(shop.machines))

    @property
    def bound(self):
        return max(self.job_bound, self.machine_bound)

    def work(self, operations):
        return sum(int(self.shop.durations[operation]) for operation in operations)

    def load(self, machine):
        left = itertools.chain(*self.routes)
        return self.work(number for number in left if self.shop.machines[number] == machine)

    def machine(self, job):
        return self.shop.machines[self.routes[job][0]]

    def start(self, job):
        return max(self.ready[job], self.free[self.machine(job)])

    def unfinished(self):
        return [job for job, route in enumerate(self.routes) if route]

    def waiting(self):
        """The jobs whose machine is the first that can start."""
        _, machine = min((self.start(job), self.machine(job)) for job in self.unfinished())
        return [job for job in self.unfinished() if self.machine(job) == machine]

    def candidates(self):
        waiting = self.waiting()
        now = min(map(self.start, waiting))
        finish = min(self.start(job) + self.work(self.routes[job][:1]) for job in waiting)
        racing = [job for job in waiting if self.start(job) < finish or self.start(job) == now]
        return sorted(racing, key=lambda job: -self.work(self.routes[job][1:]))

    def dispatch(self, job):
        start, machine = self.start(job), self.machine(job)
        self.job_bound = max(self.job_bound, start + self.work(self.routes[job]))
        self.machine_bound = max(self.machine_bound, start + self.load(machine))
        self.idle += start - self.free[machine]
        operation = self.routes[job].pop(0)
        self.starts[operation] = start
        self.ready[job] = self.free[machine] = start + self.work([operation])
        self.makespan = max(self.makespan, self.ready[job])

    def take(self, action):
        """Dispatch a candidate, and the forced moves after it."""
        self.dispatch(self.candidates()[action % len(self.candidates())])
        while self.unfinished() and len(self.candidates()) == 1:
            self.dispatch(self.candidates()[0])


def job_orders(shop):
    """Every order in which the jobs can take their turns."""

    def extend(left):
        if not any(left):
            yield ()
        for job, count in enumerate(left):
            if count:
                rest = extend([*left[:job], count - 1, *left[job + 1 :]])
                yield from ((job, *order) for order in rest)

    return extend([len(job) for job in shop.jobs])


def optimum(shop):
    """The least makespan in ticks, by brute force."""
    machines, durations, makespans = shop.machines.tolist(), shop.durations.tolist(), []
    for order in job_orders(shop):
        ready, free = shop.job_release.tolist(), shop.machine_release.tolist()
        following = shop.offsets.tolist()
        for job in order:
            machine, duration = machines[following[job]], durations[following[job]]
            ready[job] = free[machine] = max(ready[job], free[machine]) + duration
            following[job] += 1
        makespans.append(max(ready))
    return min(makespans)
