"""The `graph` features: each candidate's next operations, as nodes for message passing."""

from numpy.typing import NDArray

from jssp.kernels import helper
from jssp.simulator.state import Shop

DEPTH = 8  # operations of each candidate's job, its current one included
PER_NODE = ("present", "duration", "wait", "machine_work", "machine")
NAMES = tuple(f"node_{step}_{name}" for step in range(DEPTH) for name in PER_NODE)
MACHINE_SCALE = 2**20  # a machine's number over this is exact in float32, and below 1
_WIDTH = len(PER_NODE)


@helper
def describe_nodes(shop: Shop, rows: NDArray) -> None:
    """Fill the zeroed `rows` (slot, node feature). `machine` only says which nodes are linked."""
    totals = shop.totals
    per_bottleneck = 1 / max(totals.machine_bound - totals.now, 1)
    for slot in range(totals.n_candidates):
        job = shop.jobs[shop.candidates[slot]]
        arrival = max(job.ready, totals.now)
        for step in range(min(DEPTH, job.end - job.next)):
            node, operation = rows[slot, step * _WIDTH :], shop.operations[job.next + step]
            machine = shop.machines[operation.machine]
            wait = (max(machine.free, totals.now) + machine.queued_work - arrival) * totals.unit / 4
            node[0] = 1
            node[1] = operation.length / (1 + operation.length)
            node[2] = wait / (1 + abs(wait))
            node[3] = min(machine.work_left * per_bottleneck, 1)
            node[4] = operation.machine / MACHINE_SCALE
            arrival += operation.duration
