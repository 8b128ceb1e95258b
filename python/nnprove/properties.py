"""DNNP, DNNV's property language, for files and for ordinary Python.

>>> x, N = Symbol("x"), Network("N")
>>> formula = Forall(x, Implies((0 <= x) & (x <= 1), argmax(N(x)) == 3))
>>> nnprove.verify("model.onnx", formula)

A comparison of arrays holds if it holds for every element. `argmax(y) == k` holds in a tie too.
"""

from typing import Any

import numpy as np

from ._dnnp.data import Image, Parameter
from ._dnnp.expression import Expression, Symbol
from ._dnnp.logic import And, Exists, Forall, IfThenElse, Implies, Not, Or
from ._dnnp.networks import Network

__all__ = [
    "And", "Constant", "Exists", "Expression", "Forall", "IfThenElse", "Image", "Implies",
    "Network", "Not", "Or", "Parameter", "Symbol", "argmax", "argmin",
]  # fmt: skip


def argmax(values: Any, axis: int | None = None) -> Any:
    """`np.argmax`. For symbolic values, it equals every position that ties for the largest."""
    return np.argmax(values, axis)


def argmin(values: Any, axis: int | None = None) -> Any:
    """Likewise for the smallest."""
    return np.argmin(values, axis)


def Constant(value: object) -> Any:
    """The value itself. DNNV has this name, and nothing needs it."""
    return value
