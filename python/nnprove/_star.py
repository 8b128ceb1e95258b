"""Star sets."""

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._values import Array, array, floats, row_count, whole
from .errors import refusal


class Star:
    """The points `center + a @ generators`, for each `a` in a polytope.

    It carries its rounding errors, so `range` and `is_empty` are sound. `Star(lower, upper)` is a box.
    """

    def __init__(self, lower: ArrayLike, upper: ArrayLike) -> None:
        self._native = _native.Star.from_box(
            floats(lower, "lower"), floats(upper, "upper")
        )

    @classmethod
    def _of(cls, native: _native.Star) -> "Star":
        star = cls.__new__(cls)
        star._native = native
        return star

    @property
    def center(self) -> Array:
        return np.array(self._native.center())

    @property
    def dimension(self) -> int:
        return len(self._native.center())

    @property
    def generators(self) -> Array:
        """One row for each variable."""
        return np.array(self._native.generators()).reshape(-1, self.dimension)

    def affine(self, matrix: ArrayLike, offset: ArrayLike | None = None) -> "Star":
        """The image under `matrix @ x + offset`."""
        rows = array(matrix, "matrix").astype(np.float64)
        if rows.ndim != 2:
            raise refusal(
                f"`matrix` has the shape {rows.shape}", "give one row for each output"
            )
        added = [0.0] * len(rows) if offset is None else floats(offset, "offset")
        return Star._of(self._native.affine(rows.tolist(), added))

    def intersect(
        self, normal: ArrayLike, limit: float, *, strict: bool = False
    ) -> "Star":
        """The part where `normal @ x <= limit`, or is below it."""
        return Star._of(self._native.intersect(floats(normal, "normal"), limit, strict))

    def is_empty(self) -> bool:
        return self._native.is_empty()

    def range(self, index: int) -> tuple[float, float] | None:
        """The least and the greatest value of one coordinate, or None if the star is empty."""
        return self._native.range(self._checked(index))

    def __contains__(self, point: ArrayLike) -> bool:
        return self._native.contains(floats(point, "point"))

    def sample(self, count: int, seed: int = 0) -> Array:
        """Points of it, one in each row."""
        points = self._native.sample(
            row_count(count, self.dimension), whole(seed, "seed")
        )
        return np.array(points).reshape(-1, self.dimension)

    def sign(self, index: int, *, exact: bool = True) -> "list[Star]":
        """Makes one coordinate -1 below zero, and else 1: a star for each, or one that holds both."""
        return [*map(Star._of, self._native.sign(self._checked(index), exact))]

    def _checked(self, index: int) -> int:
        if whole(index, "index") >= self.dimension:
            raise refusal(
                f"there is no coordinate {index}", f"give one below {self.dimension}"
            )
        return int(index)

    def __repr__(self) -> str:
        return f"Star(dimension={self.dimension}, variables={len(self.generators)})"
