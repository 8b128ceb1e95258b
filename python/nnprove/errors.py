"""The exceptions that nnprove raises."""

import os


class Error(Exception):
    """The base of them all."""


class InputError(Error, ValueError):
    """Input that is refused. The message gives the place, the cause and the remedy."""

    def __init__(
        self,
        message: str,
        file: str | os.PathLike[str] | None = None,
        line: int | None = None,
    ) -> None:
        super().__init__(message)
        self.file = None if file is None else os.fspath(file)
        self.line = line


class PropertyError(InputError):
    """A fault in a property that is written in Python."""


class InexpressibleError(InputError):
    """The problem is fine, but the chosen engine cannot express it."""


class InternalError(Error, RuntimeError):
    """A fault in nnprove itself."""


def refusal(cause: str, remedy: str) -> InputError:
    return InputError(f"{cause}\n  help: {remedy}")
