"""The concrete values that a property takes from outside: parameters and images."""

import builtins
import os
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from importlib import import_module
from pathlib import PurePath
from typing import Any

import numpy as np

from .._values import Array, FilePath
from .expression import Expression
from .place import here, nearest
from .scope import SCOPE

TRUTHS = {"true": True, "1": True, "false": False, "0": False}


def number(text: str) -> Any:
    with suppress(ValueError):
        return int(text)
    return converted(text, float)


def converted(text: str, kind: Callable[[str], Any] | None) -> Any:
    if kind is None:
        with suppress(ValueError, ArithmeticError):
            return number(text)
        return text
    if kind is bool:
        return TRUTHS[text.lower()]
    return float(Fraction(text)) if kind is float and "/" in text else kind(text)


def Parameter(
    name: str, type: Callable[[str], Any] | None = None, default: object = None
) -> Any:
    """The value of `--prop.NAME`, or else the default. `type` converts it from text."""
    scope = SCOPE.get()
    given = scope.parameters if scope else {}
    if scope:
        scope.known_parameters.add(name)
    value = given.get(name, default)
    if value is None:
        near = nearest(name, given)
        cause = (
            f"the parameter `{name}` has no value"
            + f", though `{near}` has" * bool(near)
        )
        remedy = (
            f'add --prop.{name} VALUE; in Python, give parameters={{"{name}": ...}}'
        )
        raise here().fault(
            cause, remedy if scope else "outside a DNNP file, give it a default"
        )
    if not isinstance(value, str):
        return value
    if type is None and isinstance(default, (int, float, str, PurePath, np.number)):
        # A default of 1 does not rule out 0.5.
        type = number if builtins.type(default) is int else builtins.type(default)
    try:
        return converted(value, type)
    except (ValueError, KeyError, TypeError, ArithmeticError):
        wanted = getattr(type, "__name__", "its type")
        raise here().fault(
            f"the parameter `{name}` is {value!r}, which is no {wanted}",
            f"correct --prop.{name}, or give the Parameter another `type`",
        ) from None


def Image(path: FilePath) -> Array:
    """The array in a `.npy` file, or the unscaled pixels of a picture."""
    if isinstance(path, Expression):
        path._refuse_misspelt()
    try:
        if os.fspath(path).lower().endswith(".npy"):
            return np.asarray(np.load(path))
        for module, reader in ("skimage.io", "imread"), ("PIL.Image", "open"):
            with suppress(ImportError):
                return np.asarray(
                    getattr(import_module(module), reader)(os.fspath(path))
                )
    except (OSError, ValueError, EOFError) as error:
        raise here().fault(
            f"cannot read {path}: {getattr(error, 'strerror', None) or error}",
            'a relative path starts at the working directory; __path__.parent / "x.npy" '
            "is beside the property",
        ) from None
    cause = f"reading {path} needs scikit-image or Pillow"
    raise here().fault(cause, "install one of them, or save the array as .npy")
