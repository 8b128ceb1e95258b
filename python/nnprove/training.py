"""Rates a policy while it trains, and keeps the safest checkpoint.

`Safest` suits any loop. `RateCallback` is the same for Stable-Baselines3, which it needs.
"""

import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._questions import rate
from ._results import Rate
from ._values import FilePath, whole
from .errors import refusal

if TYPE_CHECKING:
    from ._sb3 import RateCallback

__all__ = ["RateCallback", "Safest"]


class Safest:
    """Keeps at `path` the checkpoint whose violation rate has the lowest proved upper end.

    `options` are those of `nnprove.rate`. Each rating takes at most 10 s unless `timeout` is given.
    """

    def __init__(
        self, property: object, path: FilePath, every: int = 1, **options: Any
    ) -> None:
        self.property = property
        self.path = Path(path)
        # The first rating may be hours of training away.
        inspect.signature(rate).bind(None, property, **options)
        if self.path.is_dir():
            raise refusal(f"{self.path} is a folder", "name the checkpoint's file")
        self.every = whole(every, "every", 1)
        self.options = {"timeout": 10.0, "width": 0.001, "progress": False, **options}
        #: Each step that was rated, with its rate.
        self.history: list[tuple[int, Rate]] = []
        #: The entry whose checkpoint is at `path`.
        self.best: tuple[int, Rate] | None = None

    def is_due(self, step: int) -> bool:
        """Whether `step` has passed a multiple of `every` since the last rating."""
        last = self.history[-1][0] if self.history else 0
        return step < last or step // self.every > last // self.every

    def __call__(
        self, step: int, network: object, save: Callable[[Path], object]
    ) -> Rate | None:
        """If it is due, rates `network`. If that is the safest yet, `save` writes it to a path."""
        return self.judge(step, network, save) if self.is_due(step) else None

    def judge(self, step: int, network: object, save: Callable[[Path], object]) -> Rate:
        """The same, due or not. Of equally safe checkpoints, the later one is kept."""
        result = rate(network, self.property, **self.options)
        if self.best is None or result.upper <= self.best[1].upper:
            # A crash while saving must not cost the checkpoint before.
            draft = self.path.with_name(f".{os.getpid()}.{self.path.name}")
            draft.parent.mkdir(parents=True, exist_ok=True)
            try:
                save(draft)
                draft.replace(self.path)
            finally:
                draft.unlink(missing_ok=True)
            self.best = step, result
        self.history.append((step, result))
        return result


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name != "RateCallback":
            raise AttributeError(f"module 'nnprove.training' has no attribute {name!r}")
        from ._sb3 import RateCallback

        return RateCallback
