"""What each Python or numpy function does to lowered values, of which at least one is symbolic."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from . import tensors
from .conditions import (
    Condition,
    Winner,
    compare,
    implication,
    join,
    negation,
    same_winner,
    truth,
)
from .expression import Function, leaves
from .logic import And, Implies, Not, Or
from .place import Refusal
from .tensors import Operand, Symbolic, Tensor, moved, negated, operand


def is_symbolic(value: object) -> bool:
    return any(isinstance(own, Symbolic) for own in leaves(value))


def tensor(value: object) -> Tensor:
    own = operand(value)
    return tensors.spread(own, own.shape)


def paired(left: object, right: object) -> tuple[Operand, Operand]:
    a, b = operand(left), operand(right)
    shape = tensors.common_shape(a, b)
    # A bound in the wrong layout would broadcast to an empty region, and so prove anything.
    if isinstance(a, Tensor) != isinstance(b, Tensor) and math.prod(shape) > max(
        a.size, b.size
    ):
        raise Refusal(
            f"the shapes {a.shape} and {b.shape} would pair each element with many, in {shape}",
            "reshape or transpose the constant; if this is meant, use np.broadcast_to on it",
        )
    return a, b


def elementwise(function: Callable[[Operand, Operand], Tensor]) -> Function:
    return lambda a, b: function(*paired(a, b))


def comparison(test: str, is_reversed: bool, a: object, b: object) -> Condition:
    if test in ("==", "!=") and (isinstance(a, Winner) or isinstance(b, Winner)):
        return same_winner(a, b) if test == "==" else negation(same_winner(a, b))
    left, right = paired(a, b)
    return compare(right, test, left) if is_reversed else compare(left, test, right)


def absolute(a: object) -> Tensor:
    return tensors.maximum(tensor(a), negated(tensor(a)))


def clip(
    a: object,
    a_min: object = None,
    a_max: object = None,
    *,
    min: object = None,
    max: object = None,
) -> object:
    for limits, rule in ((a_min, min), np.maximum), ((a_max, max), np.minimum):
        for limit in (own for own in limits if own is not None):
            apply: Function = RULES[rule] if is_symbolic((a, limit)) else rule
            a = apply(a, limit)
    return a


def total(a: object, axis: object = None, *, keepdims: bool = False) -> Operand:
    return tensors.reduced("sum", tensor(a), axis, keepdims)


def mean(a: object, axis: object = None, *, keepdims: bool = False) -> Operand:
    sums = total(a, axis, keepdims=keepdims)
    return tensors.divided(sums, operand(tensor(a).size // max(sums.size, 1)))


def largest(a: object, axis: object = None, *, keepdims: bool = False) -> Operand:
    return tensors.reduced("largest", tensor(a), axis, keepdims)


def smallest(a: object, axis: object = None, *, keepdims: bool = False) -> Any:
    return negated(largest(negated(tensor(a)), axis, keepdims=keepdims))


def winner(
    is_largest: bool, a: object, axis: int | None = None, *, keepdims: bool = False
) -> Winner:
    scores = tensor(a)
    result = np.argmax(np.zeros(scores.shape), axis, keepdims=keepdims)
    if result.size != 1:
        cause = f"this argmax or argmin has {result.size} results"
        raise Refusal(cause, "take one for each row, as in np.argmax(y[0])")
    return Winner(scores, is_largest, result.shape)


def matmul(left: object, right: object) -> Operand:
    a, b = operand(left), operand(right)
    try:
        shape = np.matmul(np.zeros(a.shape), np.zeros(b.shape)).shape
    except ValueError:
        cause = f"the shapes {a.shape} and {b.shape} do not fit in a matrix product"
        raise Refusal(cause, "transpose or reshape one of them") from None

    def arranged(own: Operand, move: Function) -> Operand:
        return rearranged(move, own) if isinstance(own, Tensor) else operand(move(own))

    def columns(own: Any) -> Any:
        return own if own.ndim == 1 else own.swapaxes(-1, -2)[..., None, :, :]

    rows = arranged(
        a, lambda own: np.atleast_2d(own)[..., None, :] if len(b.shape) > 1 else own
    )
    sums = total(tensors.times(rows, arranged(b, columns)), -1)
    return arranged(sums, lambda own: own.reshape(shape))


def dot(a: object, b: object) -> Operand:
    ranks = [len(operand(own).shape) for own in (a, b)]
    if 0 in ranks:
        return tensors.times(operand(a), operand(b))
    if ranks[1] > 2:
        raise Refusal("np.dot of a symbolic value takes vectors and matrices", "use @")
    return matmul(a, b)


def refuse_symbolic(*settings: object) -> None:
    if is_symbolic(settings):
        raise tensors.nonlinear("an index or a mask that depends on a symbol")


def rearranged(move: Function, a: object, *rest: object, **options: object) -> Tensor:
    refuse_symbolic(*rest, *options.values())
    return moved(lambda own: move(own[0], *rest, **options), [operand(a)])


def joined(move: Function, parts: Any, *rest: object, **options: object) -> Tensor:
    refuse_symbolic(*rest, *options.values())
    if isinstance(parts, Tensor):
        return rearranged(move, parts, *rest, **options)
    return moved(lambda own: move(own, *rest, **options), [*map(operand, parts)])


def item(a: object, index: Any) -> object:
    refuse_symbolic(index)
    if isinstance(a, tuple):
        return a[index]
    if isinstance(a, Winner) and (kept := np.zeros(a.shape)[index]).size == 1:
        return Winner(a.scores, a.is_largest, kept.shape)
    part, shape = rearranged(operator.getitem, a, index), operand(a).shape
    first = index[0] if isinstance(index, tuple) and index else index
    # `y[1:]` is meant as `y[0, 1:]`, and anything holds for all of no elements.
    is_batch = len(shape) > 1 and shape[0] == 1
    if is_batch and isinstance(first, slice) and not range(1)[first]:
        raise Refusal(
            f"this slice of the shape {shape} is empty, since its first axis is the batch",
            "put an index for that axis first, as in y[0, 1:]",
        )
    return part


def where(mask: object, a: object, b: object) -> Tensor:
    refuse_symbolic(mask)
    return tensors.where(np.asarray(mask), operand(a), operand(b))


def measured(function: Function, a: object, *rest: object) -> object:
    if function is len and isinstance(a, tuple):
        return len(a)
    return function(np.broadcast_to(0, operand(a).shape), *rest)


def each(functions: list[Any], rule: Function) -> dict[Function, Function]:
    return dict.fromkeys(functions, rule)


MOVES: list[Function] = [
    np.reshape, np.ravel, np.transpose, np.squeeze, np.expand_dims, np.swapaxes, np.moveaxis,
    np.broadcast_to, np.flip, np.roll, np.tile, np.repeat, np.take, np.delete,
]  # fmt: skip
JOINS: list[Function] = [np.concatenate, np.stack, np.hstack, np.vstack]
MEASURES: list[Function] = [len, np.shape, np.size, np.ndim]

#: These keep the shape, so that a symbol under them takes that of the network's input.
ELEMENTWISE: dict[Function, Function] = {
    np.add: elementwise(partial(tensors.binary, "add")),
    np.subtract: elementwise(partial(tensors.binary, "sub")),
    np.multiply: elementwise(tensors.times),
    np.divide: elementwise(tensors.divided),
    np.maximum: elementwise(tensors.maximum),
    np.minimum: elementwise(tensors.minimum),
    np.negative: lambda a: negated(tensor(a)),
    np.positive: tensor,
    np.absolute: absolute,
    np.fabs: absolute,
    np.clip: clip,
    np.where: where,
}

CONNECTIVES: dict[Function, Function] = {
    **each(
        [And, np.bitwise_and, np.logical_and], lambda *own: join(True, map(truth, own))
    ),
    **each(
        [Or, np.bitwise_or, np.logical_or], lambda *own: join(False, map(truth, own))
    ),
    **each([Not, np.invert, np.logical_not], lambda a: negation(truth(a))),
    Implies: lambda a, b: implication(truth(a), truth(b)),
}

RULES: dict[Function, Function] = {
    **ELEMENTWISE,
    np.less: partial(comparison, "<", False),
    np.less_equal: partial(comparison, "<=", False),
    np.greater: partial(comparison, "<", True),
    np.greater_equal: partial(comparison, "<=", True),
    np.equal: partial(comparison, "==", False),
    np.not_equal: partial(comparison, "!=", False),
    **CONNECTIVES,
    np.sum: total,
    np.mean: mean,
    **each([np.max, np.amax], largest),
    **each([np.min, np.amin], smallest),
    np.argmax: partial(winner, True),
    np.argmin: partial(winner, False),
    np.matmul: matmul,
    np.dot: dot,
    operator.getitem: item,
    **{move: partial(rearranged, move) for move in MOVES},
    **{move: partial(joined, move) for move in JOINS},
    **{own: partial(measured, own) for own in MEASURES},
}
