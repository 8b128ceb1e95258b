"""Truths about tensors, with every negation pushed down to a comparison."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .place import Refusal
from .tensors import (
    Operand,
    Shape,
    Symbolic,
    Tensor,
    common_shape,
    operand,
    positions,
    select,
    spread,
)

OPPOSITE = {"<": "<=", "<=": "<", "==": "!=", "!=": "=="}


@dataclass(frozen=True, eq=False)
class Comparison(Symbolic):
    """`left test right`, for every element or for some."""

    noun = "a truth"
    is_every: bool
    left: Tensor
    test: str
    right: Tensor


@dataclass(frozen=True, eq=False)
class Junction(Symbolic):
    noun = "a truth"
    is_all: bool
    parts: tuple["Condition", ...]


Condition = bool | Comparison | Junction


@dataclass(frozen=True, eq=False)
class Winner(Symbolic):
    """The flat position of the largest score. All that tie for it count."""

    noun = "an argmax or argmin"
    scores: Tensor
    is_largest: bool
    #: It has one element.
    shape: Shape

    def at(self, position: int) -> Condition:
        others = np.delete(np.arange(self.scores.size), position)
        rest, own = (select([self.scores], k) for k in (others, np.array(position)))
        return compare(rest, "<=", own) if self.is_largest else compare(own, "<=", rest)


@dataclass(frozen=True, eq=False)
class Choice(Symbolic):
    """One of two values, as a symbolic condition decides."""

    condition: Condition
    then: object
    otherwise: object


def is_truth(value: object) -> bool:
    if isinstance(value, (np.ndarray, np.generic)):
        return bool(value.dtype == bool)
    return isinstance(value, (bool, Comparison, Junction))


def truth(value: object) -> Condition:
    """An array of truths holds if all of them do."""
    if isinstance(value, (Comparison, Junction)):
        return value
    if not is_truth(value):
        noun = (
            value.noun
            if isinstance(value, Symbolic)
            else f"a value of type {type(value).__name__}"
        )
        raise Refusal(
            f"a truth is needed here, and this is {noun}",
            "compare it with something; & and | bind tighter than comparisons, "
            "so write (a <= x) & (x <= b)",
        )
    return bool(np.asarray(value).all())


def join(is_all: bool, parts: Iterable[Condition]) -> Condition:
    kept: list[Condition] = []
    for part in parts:
        if isinstance(part, Junction) and part.is_all == is_all:
            kept += part.parts
        elif part is not is_all:
            kept.append(part)
    if (not is_all) in kept:
        return not is_all
    return Junction(is_all, tuple(kept)) if len(kept) > 1 else [*kept, is_all][0]


def negation(condition: Condition) -> Condition:
    if isinstance(condition, bool):
        return not condition
    if isinstance(condition, Junction):
        return Junction(not condition.is_all, tuple(map(negation, condition.parts)))
    left, right = condition.right, condition.left
    return Comparison(not condition.is_every, left, OPPOSITE[condition.test], right)


def implication(premise: Condition, conclusion: Condition) -> Condition:
    return join(False, [negation(premise), conclusion])


def choice(condition: Condition, then: object, otherwise: object) -> object:
    if isinstance(condition, bool):
        return then if condition else otherwise
    if not (is_truth(then) and is_truth(otherwise)):
        return Choice(condition, then, otherwise)
    cases = (condition, truth(then)), (negation(condition), truth(otherwise))
    return join(False, [join(True, case) for case in cases])


def compare(left: Operand, test: str, right: Operand) -> Condition:
    """For every element. An infinite constant decides its element by itself."""
    shape, sides = common_shape(left, right), [left, right]
    # Zero stands for any real number.
    a, b = (
        np.broadcast_to(0.0 if isinstance(own, Tensor) else own, shape) for own in sides
    )
    is_open = np.isfinite(a) & np.isfinite(b)
    if not is_open.all():
        holds = {"<": a < b, "<=": a <= b, "==": a == b, "!=": a != b}[test]
        if not (holds | is_open).all():
            return False
        kept = positions(shape)[is_open]
        sides = [
            select([spread(own, shape)], kept)
            if isinstance(own, Tensor)
            else values[is_open]
            for own, values in zip(sides, (a, b))
        ]
        shape = kept.shape
    if not is_open.any():
        return True
    return Comparison(True, spread(sides[0], shape), test, spread(sides[1], shape))


def same_winner(left: object, right: object) -> Condition:
    """At least one of them is a `Winner`."""
    if isinstance(left, Winner) and isinstance(right, Winner):
        count = left.scores.size
        if right.scores.size != count:
            cause = f"an argmax of {count} values is compared with one of {right.scores.size}"
            raise Refusal(cause, "slice them to one size")
        return join(True, [implication(left.at(k), right.at(k)) for k in range(count)])
    winner, other = (left, right) if isinstance(left, Winner) else (right, left)
    assert isinstance(winner, Winner)
    position, count = operand(other), winner.scores.size
    if (
        isinstance(position, Tensor)
        or position.size != 1
        or position.item() not in range(count)
    ):
        raise Refusal(
            f"an argmax or argmin of {count} values is compared with what is none of their positions",
            f"compare it with one whole number from 0 to {count - 1}, or with another argmax",
        )
    return winner.at(int(position.item()))
