"""The questions about binary inputs, within `radius` flips of a centre.

The centre holds -1 and 1, or 0 and 1. `coding` says what the network receives, if not that.
`fixed` lists the flat positions that never flip, or is a mask of bools in the centre's shape.
"""

import json
import math
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._network import Network, network_of
from ._problem import choice
from ._results import Count, Explanation, illustrated
from ._run import Progress, running
from ._values import (
    Array,
    FilePath,
    array,
    check_axes,
    floats,
    optional_whole,
    row_count,
    shaped,
    whole,
    write_whole,
)
from .errors import Error, refusal

Coding = Literal["signs", "bits"]


def narrowed(
    region: _native.Region,
    shape: tuple[int, ...],
    radius: int | None,
    label: int | None,
    fixed: ArrayLike,
) -> _native.Region:
    listed = array(fixed, "fixed")
    if listed.dtype == bool:
        positions = np.flatnonzero(shaped(listed, "fixed", shape))
    else:
        positions = listed.ravel()
        # Either would be a mask of 0 and 1, or coordinates.
        is_mask = listed.size == math.prod(shape) > 2 and listed.max() <= 1
        if listed.ndim > 1 or is_mask:
            raise refusal(
                "`fixed` is no list of flat positions",
                "give those, or a mask of dtype bool",
            )
    return region.narrowed(
        optional_whole(radius, "radius"),
        optional_whole(label, "label"),
        [whole(own, "fixed") for own in positions],
    )


def posed(
    source: object,
    center: object,
    radius: int | None,
    label: int | None,
    fixed: ArrayLike,
    coding: Coding | None,
    example: object,
) -> tuple[Network, _native.Region]:
    bits = None if coding is None else choice(coding, "coding", "signs", "bits")
    values = array(center, "center")
    region = _native.Region.around(floats(values, "center"), bits)
    network = network_of(source, values if example is None else example)
    check_axes(values.shape, network._input_shape, "center")
    # A flat centre does not tell the axes of a mask.
    is_alike = values.size == math.prod(network._input_shape)
    shape = network._input_shape if is_alike and values.ndim < 2 else values.shape
    return network, narrowed(region, shape, radius, label, fixed)


def counted(text: str, drawing: _native.Drawing) -> Count:
    result = json.loads(text)
    size, wrong = (
        result[key] and int(result[key]) for key in ("region_size", "misclassified")
    )
    by_distance = tuple(int(row["misclassified"]) for row in result["by_distance"])
    return Count(size, wrong, by_distance, result["reason"], result, _drawing=drawing)


class Diagram:
    """The class of every input of a region. `compile` makes one, and `Diagram(path)` reads one."""

    #: Why `compile` stopped at a smaller radius than was asked, if it did.
    reason: str | None = None

    def __init__(self, path: FilePath) -> None:
        self._native = _native.Diagram.read(path)
        self._region = self._native.region()
        self._shape: tuple[int, ...] = (len(self._native.center()),)
        self._radius = self._native.radius()

    def _but(self, **changes: object) -> "Diagram":
        diagram = Diagram.__new__(Diagram)
        vars(diagram).update(vars(self), **changes)
        vars(diagram).pop("_failures", None)
        return diagram

    @cached_property
    def _failures(self) -> _native.Failures:
        return self._native.failures(self._region)

    @property
    def radius(self) -> int:
        return self._radius

    @property
    def nodes(self) -> int:
        return self._native.nodes()

    @property
    def center(self) -> Array:
        return np.array(self._native.center()).reshape(self._shape)

    def within(
        self,
        radius: int | None = None,
        *,
        label: int | None = None,
        fixed: ArrayLike = (),
    ) -> "Diagram":
        """The same diagram, for questions about a part of its region or about another label."""
        region = narrowed(self._region, self._shape, radius, label, fixed)
        if radius is not None and radius > self.radius:
            raise refusal(
                f"the diagram ends at radius {self.radius}", "compile a larger one"
            )
        return self._but(
            _region=region, _radius=self.radius if radius is None else radius
        )

    def count(self) -> Count:
        return counted(*self._failures.count())

    def classify(self, input: ArrayLike) -> int | None:
        """The class of an input as the network receives it, or None outside the region."""
        values = shaped(input, "input", self._shape)
        if {1, *values, *self._native.center()} not in ({1}, {0, 1}, {-1, 1}):
            raise refusal(
                "`input` holds values that the network does not receive",
                "code it like the diagram's `center`",
            )
        return self._failures.class_of(values)

    def probability(self, flip: ArrayLike) -> tuple[float, float]:
        """Bounds on the chance of failure, if each input flips with this chance."""
        check_axes(array(flip, "flip").shape, self._shape, "flip")
        return self._failures.probability(floats(flip, "flip"))

    def nearest(self) -> Array | None:
        """A misclassified input with the fewest flips."""
        found = self._failures.nearest()
        return None if found is None else np.array(found).reshape(self._shape)

    def failures(self, count: int) -> Array:
        """The first so many misclassified inputs, along axis 0."""
        return np.array(
            self._failures.first(row_count(count, math.prod(self._shape)))
        ).reshape(-1, *self._shape)

    def sample(self, count: int, seed: int = 0) -> Array:
        """Misclassified inputs, each as likely as any other."""
        drawn = self._failures.sample(
            row_count(count, math.prod(self._shape)), whole(seed, "seed")
        )
        return np.array(drawn).reshape(-1, *self._shape)

    def flip_shares(self) -> Array | None:
        """For each input, the share of the misclassified ones that flip it, if there are any."""
        shares = self._failures.flip_shares()
        return np.array(shares).reshape(self._shape) if shares else None

    def explain(
        self,
        input: ArrayLike | None = None,
        *,
        shortest: bool = False,
        timeout: float | None = None,
    ) -> Explanation:
        """Values of `input`, by default the centre, that guarantee its class. None can be spared."""
        values = shaped(self.center if input is None else input, "input", self._shape)
        with running(timeout, None, None, 0, False) as run:
            text, drawing = self._failures.explain(values, shortest, run)
        result = json.loads(text)
        fixed = np.array([own is not None for own in result["values"]]).reshape(
            self._shape
        )
        given = np.array(values).reshape(self._shape)
        return Explanation(
            result["class"],
            fixed,
            given,
            result["shortest"],
            result["reason"],
            result,
            _drawing=drawing,
        )

    def save(self, path: FilePath) -> None:
        """Writes the whole diagram, as `nnprove compile` does."""
        write_whole(path, (self._native.export("json") + "\n").encode())

    def export(self, format: Literal["dot", "dddmp", "dimacs"]) -> str:
        if format not in ("dot", "dddmp", "dimacs"):
            raise refusal(f"`format` is {format!r}", "give 'dot', 'dddmp' or 'dimacs'")
        return self._native.export(format)

    def _repr_html_(self) -> str:
        return illustrated(repr(self), self._failures.drawing())

    def __repr__(self) -> str:
        stopped = f", reason={self.reason!r}" if self.reason else ""
        return f"Diagram(inputs={self.center.size}, radius={self.radius}, nodes={self.nodes}{stopped})"


def count(
    network: object,
    center: ArrayLike,
    radius: int | None = None,
    *,
    label: int | None = None,
    fixed: ArrayLike = (),
    coding: Coding | None = None,
    example: object = None,
    timeout: float | None = None,
    threads: int | None = None,
    memory: int | None = None,
    progress: Progress = None,
) -> Count:
    """Counts exactly the inputs whose class is not `label`, by default the centre's."""
    own, region = posed(network, center, radius, label, fixed, coding, example)
    with running(timeout, threads, memory, 0, progress) as run:
        return counted(*_native.count(own._native, region, run))


def compile(
    network: object,
    center: ArrayLike,
    radius: int | None = None,
    *,
    label: int | None = None,
    fixed: ArrayLike = (),
    coding: Coding | None = None,
    example: object = None,
    method: Literal["direct", "learn"] = "direct",
    timeout: float | None = None,
    threads: int | None = None,
    memory: int | None = None,
    progress: Progress = None,
) -> Diagram:
    """The diagram of the region. If it is stopped, that of the largest finished radius."""
    own, region = posed(network, center, radius, label, fixed, coding, example)
    with running(timeout, threads, memory, 0, progress) as run:
        text, native = _native.compile(
            own._native, region, choice(method, "method", "direct", "learn"), run
        )
    reason = json.loads(text)["reason"]
    if native is None:
        raise Error(f"no radius was finished: {reason}")
    return Diagram.__new__(Diagram)._but(
        _native=native,
        _region=native.region(),
        _shape=array(center, "center").shape,
        _radius=native.radius(),
        reason=reason,
    )


def explain(
    network: object,
    center: ArrayLike,
    radius: int | None = None,
    *,
    shortest: bool = False,
    fixed: ArrayLike = (),
    coding: Coding | None = None,
    example: object = None,
    timeout: float | None = None,
    memory: int | None = None,
    progress: Progress = None,
) -> Explanation:
    """Values of the centre that guarantee its class in the region. `timeout` is for each of two steps."""
    diagram = compile(
        network, center, radius, fixed=fixed, coding=coding, example=example,
        timeout=timeout, memory=memory, progress=progress,
    )  # fmt: skip
    if diagram.reason:
        raise Error(f"the region was not compiled: {diagram.reason}")
    return diagram.explain(shortest=shortest, timeout=timeout)
