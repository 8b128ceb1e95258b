"""The limits of one call, and its progress line."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from numbers import Real
from typing import Literal, get_args

from ._values import optional_whole, whole
from .errors import refusal

#: A call that ends sooner shows nothing.
QUIET_SECONDS = 0.3
REFRESH_SECONDS = 0.2

#: True, False, None for terminals and notebooks only, or a function that gets each line.
Progress = bool | Callable[[str], object] | None

Device = Literal["auto", "cpu", "gpu"]


@dataclass(frozen=True)
class Run:
    timeout: float | None
    threads: int | None
    memory: int | None
    seed: int
    engine: str | None
    width: float | None
    show: Callable[[str], object] | None
    pool: object = None
    device: Device = "auto"


class Line:
    """One line on stderr, which a terminal and a notebook both overwrite after a return."""

    def __init__(self) -> None:
        self.start = time.monotonic()
        self.due = self.start + QUIET_SECONDS
        self.length = 0

    def __call__(self, text: str) -> None:
        now = time.monotonic()
        if now >= self.due:
            self.due = now + REFRESH_SECONDS
            self.write(f"nnprove: {text} ({now - self.start:.0f} s)")

    def write(self, text: str, end: str = "") -> None:
        print(f"\r{text:<{self.length}}", end=end, file=sys.stderr, flush=True)
        self.length = len(text)

    def clear(self) -> None:
        if self.length:
            self.write("", end="\r")


def is_watched() -> bool:
    is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return is_notebook or (sys.stderr is not None and sys.stderr.isatty())


def checked_timeout(timeout: float | None) -> float | None:
    if timeout is not None and not (isinstance(timeout, Real) and float(timeout) > 0):
        raise refusal(
            f"`timeout` is {timeout!r}", "give a number of seconds above zero, or None"
        )
    return timeout


@contextmanager
def running(
    timeout: float | None,
    threads: int | None,
    memory: int | None,
    seed: int,
    progress: Progress,
    engine: str | None = None,
    width: float | None = None,
    client: object = None,
    device: Device = "auto",
) -> Iterator[Run]:
    if not isinstance(device, str) or device not in get_args(Device):
        raise refusal(f"`device` is {device!r}", "give 'auto', 'cpu' or 'gpu'")
    checked_timeout(timeout)
    if engine is not None and not isinstance(engine, str):
        raise refusal(f"`engine` is {engine!r}", "give a name, like 'auto'")
    if width is not None and not isinstance(width, Real):
        raise refusal(f"`width` is {width!r}", "give a number, like 0.001")
    stack, pool = ExitStack(), None
    if client is not None:
        from ._cluster import pool_on

        pool = stack.enter_context(pool_on(client))
    line = Line() if progress is True or (progress is None and is_watched()) else None
    try:
        yield Run(
            timeout,
            optional_whole(threads, "threads", 1),
            optional_whole(memory, "memory", 1),
            whole(seed, "seed"),
            engine,
            width,
            progress if callable(progress) else line,
            pool,
            device,
        )
    finally:
        stack.close()
        if line:
            line.clear()
