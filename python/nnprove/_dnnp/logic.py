"""The connectives and quantifiers. On concrete truths, a connective gives its answer at once."""

from collections.abc import Iterable
from typing import Any

from .conditions import truth
from .expression import Expression, Symbol, is_lazy, leaves
from .place import Refusal, here


def holds(value: object) -> bool:
    try:
        return truth(value) is True
    except Refusal as refusal:
        raise here().fault(*refusal.args) from None


def spread(parts: tuple[object, ...]) -> tuple[object, ...]:
    """`And(p for ...)` and `And([p, q])` are `And(p, q)`."""
    lists = (list(own) if hasattr(own, "__next__") else own for own in parts)  # type: ignore[call-overload]
    return tuple(leaves(list(lists)))


def And(*parts: object) -> Any:
    """Holds where all the parts do."""
    parts = spread(parts)
    return (
        Expression(And, parts) if is_lazy(parts) else False not in [*map(holds, parts)]
    )


def Or(*parts: object) -> Any:
    """Holds where at least one of the parts does."""
    parts = spread(parts)
    return Expression(Or, parts) if is_lazy(parts) else True in [*map(holds, parts)]


def Not(part: object) -> Any:
    """Holds where the part does not: for a comparison of arrays, where one element fails."""
    return Expression(Not, (part,)) if is_lazy(part) else not holds(part)


def Implies(premise: object, conclusion: object) -> Any:
    """Holds where the premise does not, or the conclusion does."""
    if is_lazy((premise, conclusion)):
        return Expression(Implies, (premise, conclusion))
    return holds(premise) <= holds(conclusion)


def IfThenElse(condition: object, then: object, otherwise: object) -> Any:
    """`then if condition else otherwise`, of two values or of two truths."""
    if is_lazy(condition):
        return Expression(IfThenElse, (condition, then, otherwise))
    return then if holds(condition) else otherwise


def bound(symbols: object) -> tuple[object, ...]:
    found = tuple(leaves(symbols))
    if not found or not all(isinstance(own, Symbol) for own in found):
        raise here().fault(
            "a quantifier takes a symbol first, and this has a value",
            'use Symbol("x"), or in a DNNP file a name that is never assigned',
        )
    return found


def Forall(symbols: Symbol | Iterable[Symbol], formula: object) -> Expression:
    """The formula holds for every value of a symbol, or of a list of symbols."""
    return Expression(Forall, (bound(symbols), formula))


def Exists(symbols: Symbol | Iterable[Symbol], formula: object) -> Expression:
    """The formula holds for some value. `sat` then comes with that value."""
    return Expression(Exists, (bound(symbols), formula))
