"""Watches a Dask worker from inside. The workers import this, so it imports little."""

import os
import signal


class Probe:
    """A worker plug-in that logs what starts and arrives, and may kill its own process."""

    def __init__(self, fatal_task):
        self.fatal_task, self.tasks, self.arrivals = fatal_task, 0, []

    def transition(self, key, start, finish, **_):
        if not key.startswith("nnprove-"):
            return
        kind, number = key.split("-")[1:3]
        if kind == "task" and finish == "executing":
            self.tasks += 1
            if self.tasks == self.fatal_task:
                os.kill(os.getpid(), signal.SIGKILL)
        # A copy that is made on the spot has not travelled.
        if finish == "memory" and (kind == "blob" or start == "flight"):
            self.arrivals.append(number)


def install(dask_worker, fatal_task=None):
    dask_worker.plugins["probe"] = Probe(fatal_task)


def tasks(dask_worker):
    probe = dask_worker.plugins.get("probe")
    return probe.tasks if probe else 0


def arrivals(dask_worker):
    return dask_worker.plugins["probe"].arrivals


def is_idle(dask_worker):
    return not dask_worker.state.tasks


async def allow_stealing(is_allowed, dask_scheduler):
    stealing = dask_scheduler.extensions["stealing"]
    await (stealing.start() if is_allowed else stealing.stop())
