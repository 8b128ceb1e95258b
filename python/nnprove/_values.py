"""Arrays and numbers on their way to and from the native module."""

import io
import math
import os
from collections.abc import Iterable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import refusal

Array = NDArray[Any]
FilePath = str | os.PathLike[str]
#: A number, a text such as "8/255", or one number for each channel or input.
Quantity = ArrayLike | Fraction | str


class Port(NamedTuple):
    """An input or an output of a network."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


def dtype_of(word: str) -> np.dtype[Any]:
    return np.dtype("int64" if word == "integer" else word)


def ports(described: Iterable[dict[str, Any]]) -> tuple[Port, ...]:
    return tuple(
        Port(own["name"], tuple(own["shape"]), dtype_of(own["type"]))
        for own in described
    )


def split(flat: Sequence[float], among: Iterable[Port]) -> dict[str, Array]:
    """Flat values as one array for each port."""
    arrays, start = {}, 0
    for name, shape, dtype in among:
        end = start + math.prod(shape)
        arrays[name], start = np.array(flat[start:end], dtype).reshape(shape), end
    return arrays


def array(values: object, name: str) -> Array:
    """Numbers as an array. A torch tensor may be on any device, and need a gradient."""
    if hasattr(values, "detach"):
        values = values.detach().cpu().numpy()
    try:
        result = np.asarray(values)
    except ValueError as error:
        raise refusal(
            f"`{name}` is no array: {error}", "give rows of one length"
        ) from None
    if result.dtype.kind not in "biuf":
        raise refusal(
            f"`{name}` holds {result.dtype} values", "give an array of real numbers"
        )
    return result


def floats(values: object, name: str) -> list[float]:
    flat: list[float] = array(values, name).astype(np.float64).ravel().tolist()
    return flat


def whole(value: object, name: str, least: int = 0) -> int:
    if not isinstance(value, (int, np.integer)) or not least <= value < 2**63:
        raise refusal(f"`{name}` is {value!r}", f"give a whole number from {least} on")
    return int(value)


def optional_whole(value: object, name: str, least: int = 0) -> int | None:
    return None if value is None else whole(value, name, least)


def exact_text(values: Quantity, name: str) -> str:
    """As the command line takes it. A float counts as the decimal that it prints as."""
    if isinstance(values, (str, Fraction)):
        return str(values)
    numbers = array(values, name)
    if not np.isfinite(numbers).all():
        raise refusal(f"`{name}` is not finite", "give finite numbers")
    return ",".join(map(str, numbers.ravel()))


def packed(**arrays: Array) -> bytes:
    """An .npz file, whose reader checks the shapes against the network."""
    stream = io.BytesIO()
    named: dict[str, Any] = arrays
    np.savez(stream, **named)
    return stream.getvalue()


def write_whole(path: FilePath, content: bytes) -> None:
    """The file appears whole or not at all."""
    draft = Path(f"{os.fspath(path)}.{os.getpid()}.part")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
