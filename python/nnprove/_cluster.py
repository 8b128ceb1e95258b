"""Moves the bytes of tasks through Dask. All decisions are made in Rust, at the client."""

import asyncio
import queue
import uuid
import warnings
from collections import Counter
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from . import _native
from ._run import Run
from .errors import InputError, refusal

try:
    import distributed
except ImportError:
    raise refusal(
        "a cluster needs Dask's `distributed`, which was not found",
        "run `pip install '.[cluster]'` in nnprove's source folder",
    ) from None

#: The kinds of event. `Event::decode` in Rust reads them.
SLOTS, DONE, FAILED, REFUSED = range(4)
Event = tuple[int, int, bytes]

CONNECT_SECONDS = 5.0
CENSUS_SECONDS = 0.5
ENDING = ("closing", "closed")
IMPORT = "import nnprove._cluster"
INSTALL = "install the same release on the scheduler and on every worker"


def work(task: bytes, *blobs: _native.Blob) -> bytes:
    """Runs on a worker, on one of its threads and in that thread's share of its memory."""
    worker = distributed.get_worker()
    key, limit = worker.get_current_task(), worker.memory_manager.memory_limit

    def poll(_: str) -> None:
        # Dask cannot stop a running task. It only marks it.
        own = worker.state.tasks.get(key)
        if own is None or own.state == "cancelled" or worker.status.name in ENDING:
            raise RuntimeError("the task was cancelled")

    memory = limit and limit // 2 // worker.state.nthreads
    run = Run(None, 1, memory or None, 0, None, None, poll)
    return _native.work(task, list(blobs), run)


def keep(blob: _native.Blob) -> _native.Blob:
    return blob


class Pool:
    """The `Pool` of Rust, on a Dask client."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self.name = uuid.uuid4().hex
        self.events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self.futures: dict[int, Any] = {}
        self.collectors: dict[int, Future[None]] = {}
        #: The threads of each worker, and the worker that each task was meant for.
        self.threads: dict[str, int] = {}
        self.places: dict[int, str | None] = {}
        #: A blob waits here for its first task, whose worker then receives it.
        self.unsent: dict[int, bytes] = {}
        self.copies: dict[int, dict[str | None, Any]] = {}
        self.census = self.start(self.count_workers())

    def start(self, job: Coroutine[Any, Any, None]) -> Future[None]:
        return asyncio.run_coroutine_threadsafe(job, self.client.loop.asyncio_loop)

    def refuse(self, error: InputError) -> None:
        self.events.put((REFUSED, 0, str(error).encode()))

    def report_disconnection(self) -> None:
        cause = "the connection to the scheduler is lost"
        self.refuse(refusal(cause, "check that it still runs, and try again"))

    async def lacks_package(self, workers: list[str]) -> bool:
        """A task that a worker cannot unpickle kills it, and the client never learns why."""
        asking = self.client.run(exec, IMPORT, workers=workers, on_error="return")
        try:
            replies = await asyncio.wait_for(asking, CONNECT_SECONDS)
        except asyncio.TimeoutError:
            return False
        for worker, reply in replies.items():
            if isinstance(reply, ImportError):
                cause = f"the worker at {worker} cannot import nnprove ({reply})"
                self.refuse(refusal(cause, INSTALL))
                return True
        return False

    async def count_workers(self) -> None:
        slots = None
        try:
            while self.client.status == "running":
                threads = await self.client.nthreads()
                new = [own for own in threads if own not in self.threads]
                if new and await self.lacks_package(new):
                    return
                self.threads = threads
                if slots != sum(self.threads.values()):
                    slots = sum(self.threads.values())
                    self.events.put((SLOTS, slots, b""))
                await asyncio.sleep(CENSUS_SECONDS)
        except (OSError, RuntimeError):
            pass
        self.report_disconnection()

    async def collect(self, key: int, future: Any) -> None:
        try:
            self.events.put((DONE, key, await future))
        except InputError as error:
            self.refuse(error)
        except (Exception, asyncio.CancelledError) as error:  # noqa: BLE001
            # The scheduler wraps the error of a task that it cannot unpickle.
            if isinstance(first := error.__cause__ or error, ImportError):
                cause = f"the cluster cannot import nnprove ({first})"
                self.refuse(refusal(cause, INSTALL))
            elif self.client.status != "running":
                self.report_disconnection()
            elif key in self.futures:
                self.events.put((FAILED, key, repr(error).encode()))

    def launch(self, name: str, place: str | None, *call: object) -> Any:
        """Has a call made at `place`, or elsewhere if that worker is lost or stays busy."""
        return self.client.submit(
            *call,
            key=f"nnprove-{name}-{self.name}",
            workers=place and [place],
            allow_other_workers=place is not None,
        )

    def share(self, key: int, blob: bytes) -> None:
        self.unsent[key] = blob

    def copy_at(self, place: str | None, key: int) -> Any:
        """A blob under a name of that worker's own, since Dask drops idle replicas of one name."""
        if key in self.unsent:
            # The scheduler keeps a task, and so outlives a worker. Scattered data would not.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self.futures[key] = self.launch(
                    f"blob-{key}", place, _native.Blob, self.unsent.pop(key)
                )
        copies = self.copies.setdefault(key, {})
        if place not in copies:
            name = f"copy-{key}-{len(copies)}"
            copies[place] = self.launch(name, place, keep, self.futures[key])
        return copies[place]

    def submit(self, key: int, task: bytes, needs: list[int]) -> None:
        # Left to itself, Dask puts every task on the one worker that holds its blobs.
        threads, load = self.threads, Counter(self.places.values())
        place = min(threads, key=lambda own: load[own] / threads[own], default=None)
        self.places[key] = place
        blobs = [self.copy_at(place, own) for own in needs]
        self.futures[key] = self.launch(f"task-{key}", place, work, task, *blobs)
        self.collectors[key] = self.start(self.collect(key, self.futures[key]))

    def release(self, key: int) -> None:
        self.places.pop(key, None)
        self.unsent.pop(key, None)
        futures = [self.futures.pop(key, None), *self.copies.pop(key, {}).values()]
        if collector := self.collectors.pop(key, None):
            collector.cancel()
        for future in futures:
            if future is not None:
                future.release()

    def wait(self, seconds: float | None) -> Event | None:
        try:
            event = self.events.get(timeout=seconds)
        except queue.Empty:
            return None
        if event[0] in (DONE, FAILED):
            self.release(event[1])
        return event

    def close(self) -> None:
        self.census.cancel()
        for key in list(self.futures):
            self.release(key)


def connect(address: str) -> Any:
    remedy = "give the address that `dask scheduler` prints, like tcp://HOST:8786"
    # Dask would fall back on an address of its own choice.
    if not address.strip():
        raise refusal("the scheduler's address is empty", remedy)
    try:
        return distributed.Client(  # type: ignore[no-untyped-call]
            address, timeout=CONNECT_SECONDS, set_as_default=False
        )
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = f"cannot reach a scheduler at `{address}`: {error}"
        raise refusal(cause, remedy) from None


@contextmanager
def pool_on(client: object) -> Iterator[Pool]:
    """A pool for one call, on the caller's client or on one of its own."""
    if isinstance(client, str):
        with connect(client) as own, pool_on(own) as pool:
            yield pool
        return
    if not isinstance(client, distributed.Client) or client.asynchronous:
        raise refusal(
            f"`client` is {client!r}",
            "give a blocking distributed.Client, or the address of a scheduler",
        )
    if client.status != "running":
        raise refusal(f"`client` is {client.status}", "give one that is connected")
    pool = Pool(client)
    try:
        yield pool
    finally:
        pool.close()
