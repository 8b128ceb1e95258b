"""Takes a formula's quantifiers off, and says what a witness must meet."""

from typing import NamedTuple

import numpy as np

from .expression import Expression, Symbol, reachable
from .logic import And, Exists, Forall, Implies, Not
from .place import listed, nearest

NEGATIONS = (Not, np.invert, np.logical_not)


class Search(NamedTuple):
    #: The symbols, in the order of their quantifiers.
    names: list[str]
    #: Whether a witness shows that the property holds.
    exists: bool
    premise: Expression
    condition: Expression


def search_of(formula: Expression, visible: set[str]) -> Search:
    """`visible` are the names that a misspelt symbol may stand for."""
    names: list[str] = []
    body: object = formula
    is_negated, exists, place = False, None, formula._place
    while isinstance(body, Expression) and body._function in (
        Forall,
        Exists,
        *NEGATIONS,
    ):
        place = body._place
        if body._function in NEGATIONS:
            is_negated = not is_negated
        else:
            kind = (body._function is Exists) != is_negated
            if exists not in (None, kind):
                cause = "the property mixes Forall and Exists"
                raise place.fault(cause, "use quantifiers of one kind")
            exists = kind
            names += (own.name for own in body._arguments[0])
        body = body._arguments[-1]
    is_refuted, premises = bool(exists) == is_negated, []
    while is_refuted and isinstance(body, Expression) and body._function is Implies:
        place = body._place
        premises.append(body._arguments[0])
        body = body._arguments[1]

    expressions = reachable(formula)
    quantifiers = (own for own in expressions if own._function in (Forall, Exists))
    # Those inside the formula are refused later, with their own message.
    bound = {symbol.name for own in quantifiers for symbol in own._arguments[0]}
    symbols = [own for own in expressions if isinstance(own, Symbol)]
    for own in symbols:
        if bound and own.name not in bound:
            near = nearest(own.name, bound) or nearest(own.name, visible)
            raise own._place.fault(
                f"`{own.name}` is neither assigned nor quantified; "
                f"the quantifiers have {listed(sorted(bound))}",
                f"did you mean `{near}`?"
                if near
                else "assign it, or add it to the quantifier",
            )
    return Search(
        list(dict.fromkeys([*names, *(own.name for own in symbols)])),
        bool(exists),
        Expression(And, tuple(premises), place=place),
        Expression(Not if is_refuted else And, (body,), place=place),
    )
