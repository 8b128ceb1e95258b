"""DNNP, DNNV's property language: from a file or a formula to the program that the Rust side reads.

A property first becomes a graph of lazy `expression`s, since a symbol has no shape until it is
known which network it reaches. `lowering` then turns these into `tensors` and `conditions`.
"""

import os
from collections.abc import Mapping

from .._network import Network
from ..errors import PropertyError
from . import file
from .expression import Expression
from .program import Program, write
from .scope import Scope

__all__ = ["Program", "lower"]


def lower(
    stated: object,
    networks: Mapping[str | None, Network],
    parameters: Mapping[str, object],
    is_normalised: bool,
) -> Program:
    """`stated` is a path or a formula. The key None binds the only name that it uses."""
    path = None if isinstance(stated, Expression) else os.fsdecode(stated)  # type: ignore[arg-type]
    try:
        with Scope(path, networks, parameters, is_normalised).entered() as scope:
            formula = stated if isinstance(stated, Expression) else file.run(scope)
            program = write(formula, scope)
            scope.refuse_surplus(program.path)
            return program
    except PropertyError as error:
        # The message has the property's line, and our own frames would only hide it.
        raise error.with_traceback(None) from None
