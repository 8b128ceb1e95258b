"""Symbolic arrays of a known shape, and the few operations that the Rust side has for them.

Nothing here rounds: a constant that meets a symbolic value becomes an operand as it is.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._values import Array
from .place import Refusal

Shape = tuple[int, ...]

SERIALS = itertools.count()


class Symbolic:
    """A lowered value that depends on a symbol."""

    #: What a message calls it.
    noun = "a symbolic array"


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """One tensor of the program. Its operands are read flat."""

    op: str
    shape: Shape
    of: tuple["Node", ...] = ()
    #: A symbol's name, a flat array, or the network, the inputs and the output of `apply`.
    detail: Any = None
    serial: int = field(default_factory=SERIALS.__next__)


@dataclass(frozen=True, eq=False)
class Tensor(Symbolic):
    """A node, seen in some shape."""

    node: Node
    shape: Shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)


#: A constant is an array of doubles.
Operand = Tensor | Array


def make(
    op: str, shape: Shape, of: Sequence[Tensor] = (), detail: object = None
) -> Tensor:
    return Tensor(Node(op, shape, tuple(own.node for own in of), detail), shape)


def not_a_number(noun: str) -> Refusal:
    return Refusal(
        f"{noun} is used as a number",
        "compare an argmax with == or !=, and join truths with And, Or and Not",
    )


def operand(value: object) -> Operand:
    if isinstance(value, Tensor):
        return value
    if isinstance(value, Symbolic):
        raise not_a_number(value.noun)
    if isinstance(value, (list, tuple)):
        parts = [operand(own) for own in value]
        if any(isinstance(own, Tensor) for own in parts):
            return moved(np.stack, parts)
    given = np.asarray(value)
    try:
        doubles = given.astype(np.float64) if given.dtype.kind in "biufO" else None
    except (TypeError, ValueError, OverflowError):
        doubles = None
    if doubles is None or value is None:
        cause = f"a {type(value).__name__} meets a symbolic value"
        raise Refusal(cause, "give a real number, or an array of them")
    if np.isnan(doubles).any():
        cause = "a constant that meets a symbolic value is NaN"
        raise Refusal(cause, "check how it is computed")
    is_wide = given.dtype.kind != "f" or given.itemsize > 8
    if is_wide and not np.all(doubles.astype(object) == given.astype(object)):
        cause = "a constant that meets a symbolic value is not exactly a double"
        raise Refusal(cause, "round it with float(), or multiply its denominator out")
    return doubles


def spread(value: Operand, shape: Shape) -> Tensor:
    """Broadcasts it."""
    if isinstance(value, Tensor):
        if value.size == math.prod(shape):
            return Tensor(value.node, shape)
        return select([value], np.broadcast_to(positions(value.shape), shape))
    if np.isinf(value).any():
        cause = "an infinite constant is in arithmetic with a symbolic value"
        raise Refusal(cause, "use infinity only as one side of a comparison")
    values = value if value.size == 1 else np.broadcast_to(value, shape)
    return make("constant", shape, detail=values.ravel())


def positions(shape: Shape, start: int = 0) -> Array:
    return np.arange(start, start + math.prod(shape)).reshape(shape)


def select(parts: Sequence[Tensor], indices: Array) -> Tensor:
    """`indices` are positions in the parts laid end to end."""
    parts, flat = [own for own in parts if own.size], indices.ravel()
    if len(parts) == 1 and np.array_equal(flat, np.arange(parts[0].size)):
        return Tensor(parts[0].node, indices.shape)
    return make("select", indices.shape, parts, flat)


def moved(move: Callable[[list[Array]], Any], parts: Sequence[Operand]) -> Tensor:
    """Does to the parts what `move`, which only rearranges elements, does to arrays."""
    starts = itertools.accumulate((own.size for own in parts), initial=0)
    indices = move([positions(own.shape, start) for own, start in zip(parts, starts)])
    return select([spread(own, own.shape) for own in parts], np.asarray(indices))


def common_shape(a: Operand, b: Operand) -> Shape:
    try:
        return np.broadcast_shapes(a.shape, b.shape)
    except ValueError:
        raise Refusal(
            f"the shapes {a.shape} and {b.shape} do not fit together",
            "reshape one of them; a symbol has the shape of the network's input, batch axis included",
        ) from None


def binary(op: str, a: Operand, b: Operand) -> Tensor:
    shape = common_shape(a, b)
    return make(op, shape, [spread(a, shape), spread(b, shape)])


def nonlinear(what: str) -> Refusal:
    return Refusal(
        f"the property is nonlinear: it has {what}",
        "symbolic values allow +, -, abs, min, max and sums, and * or / by a constant; "
        "apply the inverse function to the other side, or put the function into the network",
    )


def times(a: Operand, b: Operand) -> Tensor:
    if isinstance(a, Tensor) and isinstance(b, Tensor):
        raise nonlinear("a product of two symbolic values")
    return binary("mul", a, b) if isinstance(a, Tensor) else binary("mul", b, a)


def divided(a: Operand, b: Operand) -> Tensor:
    if isinstance(b, Tensor):
        raise nonlinear("a division by a symbolic value")
    if not b.all():
        raise Refusal("a symbolic value is divided by zero", "check the divisor")
    return binary("div", a, b)


def negated(value: Operand) -> Any:
    return times(value, np.array(-1.0)) if isinstance(value, Tensor) else -value


def where(mask: Array, a: Operand, b: Operand) -> Tensor:
    return moved(lambda own: np.where(mask, *own), [a, b])


def maximum(a: Operand, b: Operand) -> Tensor:
    a, b = (a, b) if isinstance(a, Tensor) else (b, a)
    if isinstance(b, Tensor) or not np.isneginf(b).any():
        return binary("max", a, b)
    return where(np.isneginf(b), a, binary("max", a, np.where(np.isneginf(b), 0.0, b)))


def minimum(a: Operand, b: Operand) -> Tensor:
    result: Tensor = negated(maximum(negated(a), negated(b)))
    return result


def reduced(op: str, value: Tensor, axis: Any, keepdims: bool) -> Operand:
    """`op` is "sum" or "largest"."""
    shape = np.zeros(value.shape, bool).any(axis, keepdims=keepdims).shape
    if value.size == 0:
        reduce: Any = np.sum if op == "sum" else np.max
        return np.asarray(reduce(np.zeros(value.shape), axis, keepdims=keepdims))
    axes = range(len(value.shape)) if axis is None else np.ravel(axis).tolist()
    runs = np.moveaxis(positions(value.shape), axes, range(-len(axes), 0))
    return make(op, shape, [select([value], runs)])
