"""Proves a property of a neural network, or finds an input that breaks it.

>>> answer = nnprove.verify("model.onnx", "property.vnnlib", timeout=60)
>>> answer.verdict, answer.witness

`nnprove.properties` has the language in which properties are written in Python.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from . import _native
from .errors import Error, InexpressibleError, InputError, InternalError, PropertyError

if TYPE_CHECKING:
    from ._batch import batch
    from ._binary import Diagram, compile, count, explain
    from ._guard import Guard
    from ._network import Network
    from ._questions import accuracy, check, radius, rate, reach, verify
    from ._results import (
        Accuracy,
        Answer,
        Checked,
        Count,
        Explanation,
        Radius,
        Rate,
        Reach,
    )
    from ._star import Star

__version__: str = _native.VERSION

# The command imports this file too, and must not wait for numpy.
_MODULES = {
    "_batch": ["batch"],
    "_binary": ["Diagram", "compile", "count", "explain"],
    "_guard": ["Guard"],
    "_network": ["Network"],
    "_questions": ["accuracy", "check", "radius", "rate", "reach", "verify"],
    "_results": [
        "Accuracy",
        "Answer",
        "Checked",
        "Count",
        "Explanation",
        "Radius",
        "Rate",
        "Reach",
    ],
    "_star": ["Star"],
}

__all__ = [
    "Accuracy", "Answer", "Checked", "Count", "Diagram", "Error", "Explanation", "Guard",
    "InexpressibleError", "InputError", "InternalError", "Network", "PropertyError", "Radius", "Rate",
    "Reach", "Star", "accuracy", "batch", "check", "compile", "count", "explain", "radius", "rate",
    "reach", "verify",
]  # fmt: skip

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in ("properties", "testing", "training"):
            return import_module(f".{name}", __name__)
        for module, names in _MODULES.items():
            if name in names:
                globals()[name] = getattr(import_module(f".{module}", __name__), name)
                return globals()[name]
        raise AttributeError(f"module 'nnprove' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
