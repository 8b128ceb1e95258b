"""Gives each symbol its shape, and then each expression its value."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..errors import PropertyError
from .conditions import Choice, choice, is_truth, truth
from .expression import Expression, Function, Symbol, leaves, mapped
from .functions import CONNECTIVES, ELEMENTWISE, RULES, is_symbolic
from .logic import Exists, Forall, IfThenElse
from .networks import Details, Network
from .place import Refusal
from .tensors import make, nonlinear, not_a_number


def reached(argument: object) -> list[Symbol]:
    """The symbols that have the argument's shape, as far as can be told."""
    found, seen, waiting = [], set(), [argument]
    while waiting:
        own = waiting.pop()
        if isinstance(own, Symbol):
            found.append(own)
        elif isinstance(own, Expression) and own._serial not in seen:
            seen.add(own._serial)
            if own._function is IfThenElse:
                waiting += own._arguments[1:]
            # What has no rule is refused later, with a better message than an unknown shape.
            elif own._function in ELEMENTWISE or not (
                own._function in RULES or isinstance(own._function, Network)
            ):
                waiting += own._arguments
    return found


def declarations(expressions: list[Expression]) -> dict[str, Details]:
    """A stated shape comes first, then that of an input which takes the symbol as it is."""
    fed = [
        (argument, details)
        for own in expressions
        if isinstance(own._function, Network)
        for argument, details in zip(own._arguments, own._function.input_details)
    ]
    found: dict[str, Details] = {}
    for argument, details in sorted(
        fed, key=lambda own: not isinstance(own[0], Symbol)
    ):
        for symbol in reached(argument):
            first = found.setdefault(symbol.name, details)
            if details.dtype != np.float64:
                found[symbol.name] = first._replace(dtype=details.dtype)
    # A symbol that reaches a network only in pieces must still fit that network's floats.
    is_double = all(details.dtype == np.float64 for _, details in fed)
    usual = Details((), np.dtype(np.float64 if is_double else np.float32))
    stated: dict[str, tuple[int, ...]] = {}
    for own in expressions:
        if isinstance(own, Symbol) and own._shape is not None:
            if stated.setdefault(own.name, own._shape) != own._shape:
                cause = (
                    f"`{own.name}` has the shapes {stated[own.name]} and {own._shape}"
                )
                raise own._place.fault(cause, "give each symbol its own name")
            found[own.name] = found.get(own.name, usual)._replace(shape=own._shape)
    return found


def call(
    function: Function, arguments: tuple[Any, ...], options: Mapping[str, Any]
) -> object:
    if function is IfThenElse:
        return choice(truth(arguments[0]), *arguments[1:])
    if function in (Forall, Exists):
        cause = "a quantifier is inside the formula"
        raise Refusal(cause, "put all quantifiers first, as in Forall([x, y], ...)")
    everything = (arguments, tuple(options.values()))
    for fork in leaves(everything):
        if isinstance(fork, Choice):
            cases = (
                replaced(everything, fork, own) for own in (fork.then, fork.otherwise)
            )
            results = (
                call(function, own, dict(zip(options, rest))) for own, rest in cases
            )
            return choice(fork.condition, *results)
    if isinstance(function, Network):
        return function._apply(*arguments)
    if not is_symbolic(everything):
        return function(*arguments, **options)
    name = "**" if function is np.power else function.__name__
    if function not in RULES:
        raise nonlinear(f"`{name}` of a symbolic value")
    try:
        return RULES[function](*arguments, **options)
    except TypeError:
        cause = f"`{name}` does not take these arguments with a symbolic value"
        raise Refusal(
            cause, "leave out options such as `dtype`, `out` and `where`"
        ) from None


def replaced(nest: object, old: object, new: object) -> Any:
    return mapped(lambda own: new if own is old else own, nest)


def values_of(
    expressions: list[Expression], symbols: Mapping[str, Details]
) -> dict[int, Any]:
    """The value of each, by serial number."""
    values: dict[int, Any] = {}
    # Truths about symbols that constants have decided. One bool stands for all their elements.
    decided: set[int] = set()

    def known(own: object) -> object:
        return values[own._serial] if isinstance(own, Expression) else own

    for own in expressions:
        parts = [*leaves((own._arguments, *own._options.values()))]
        has_decided = any(
            isinstance(part, Expression) and part._serial in decided for part in parts
        )
        try:
            if has_decided and own._function not in (*CONNECTIVES, IfThenElse):
                raise not_a_number("a truth")
            if not isinstance(own, Symbol):
                options = {
                    key: mapped(known, value) for key, value in own._options.items()
                }
                value = call(own._function, mapped(known, own._arguments), options)
            elif own.name in symbols:
                value = make("symbol", symbols[own.name].shape, detail=own.name)
            else:
                raise Refusal(
                    f"the shape of `{own.name}` is unknown, since no network takes it whole",
                    f'pass it to a network, or write {own.name} = Symbol("{own.name}", shape=...)',
                )
        except Refusal as refusal:
            raise own._place.fault(*refusal.args) from None
        except PropertyError:
            raise
        except (
            IndexError,
            ValueError,
            TypeError,
            ArithmeticError,
            MemoryError,
        ) as error:
            raise own._place.fault(
                f"{type(error).__name__}: {error}",
                "check the shapes; a network's inputs and outputs include the batch axis",
            ) from None
        values[own._serial] = value
        is_constant_truth = is_truth(value) and not is_symbolic(value)
        if is_constant_truth and (has_decided or is_symbolic(mapped(known, parts))):
            decided.add(own._serial)
    return values
