"""The line of the user's code that an expression or a fault comes from."""

import difflib
import linecache
import sys
from collections.abc import Iterable
from contextvars import ContextVar
from types import FrameType
from typing import NamedTuple

from ..errors import PropertyError

#: The property file that is running.
RUNNING: ContextVar[str | None] = ContextVar("running", default=None)


class Place(NamedTuple):
    file: str
    line: int | None = None

    def message(self, cause: str, remedy: str) -> str:
        if not self.line:
            return f"{self.file}: {cause}\n  help: {remedy}"
        text = linecache.getline(self.file, self.line).strip()
        shown = f"\n  {self.line} | {text[:200]}" if text else ""
        return f"{self.file}:{self.line}: {cause}{shown}\n  help: {remedy}"

    def fault(self, cause: str, remedy: str) -> PropertyError:
        return PropertyError(self.message(cause, remedy), *self)


class Refusal(Exception):
    """A cause and a remedy, from code that does not know the line."""


def here() -> Place:
    """The innermost line of the running file, or else the innermost that is not ours or numpy's."""
    frame: FrameType | None = sys._getframe(1)
    running, found = RUNNING.get(), None
    while frame and (running or not found):
        if frame.f_code.co_filename == running:
            return Place(frame.f_code.co_filename, frame.f_lineno)
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if not found and package not in ("nnprove", "numpy"):
            found = Place(frame.f_code.co_filename, frame.f_lineno)
        frame = frame.f_back
    return found or Place("<formula>")


def nearest(name: str, known: Iterable[str]) -> str | None:
    """What a misspelt name may stand for."""
    others = sorted(set(known) - {name})
    shuffled = [own for own in others if sorted(own.lower()) == sorted(name.lower())]
    return next(iter(shuffled or difflib.get_close_matches(name, others, 1)), None)


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names) or "none"
