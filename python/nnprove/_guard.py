"""Proved regions, looked up at run time."""

from typing import Literal, cast

from numpy.typing import ArrayLike

from . import _native
from ._network import network_of
from ._values import FilePath, floats, shaped, write_whole
from .errors import refusal

Status = Literal["safe", "violating", "undecided", "outside"]


class Guard:
    """The regions that `rate(..., regions=True)` proved. `Guard(path, network)` reads saved ones.

    A state is what the network receives: with `mean` or `std`, it is already normalised.
    """

    def __init__(self, path: FilePath, network: object) -> None:
        own = network_of(network)
        self._native = _native.Guard.read(path, own._native)
        self._shape = own._input_shape

    @classmethod
    def _of(
        cls, native: _native.Guard, shape: tuple[int, ...] | None = None
    ) -> "Guard":
        guard = cls.__new__(cls)
        guard._native, guard._shape = native, shape or (native.inputs(),)
        return guard

    def status(self, state: ArrayLike) -> Status:
        """What is proved about one state."""
        return cast(Status, self._native.status(self._checked(state)))

    def is_safe(self, state: ArrayLike) -> bool:
        """False also for a state that is undecided, or outside the region."""
        return self.status(state) == "safe"

    def best_action(self, state: ArrayLike, scores: ArrayLike) -> int | None:
        """For a decision property, the best of the actions that are allowed in this state."""
        return self._native.best_action(self._checked(state), floats(scores, "scores"))

    def save(self, path: FilePath) -> None:
        write_whole(path, self._native.to_bytes())

    def to_c(self, prefix: str = "guard") -> str:
        """One C file with no dependencies, whose names begin with `prefix`."""
        if not (prefix.isascii() and prefix.isidentifier()):
            raise refusal(f"`prefix` is {prefix!r}", "give a name that C allows")
        return self._native.to_c(prefix)

    def _checked(self, state: ArrayLike) -> list[float]:
        return shaped(state, "state", self._shape)

    def __repr__(self) -> str:
        return self._native.describe()
