"""Arrays and numbers on their way to and from the native module."""

import io
import math
import operator
import os
import threading
from collections.abc import Iterable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple, SupportsIndex, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import refusal

Array = NDArray[Any]
FilePath = str | os.PathLike[str]
#: A number, a text such as "8/255", or one number for each channel or input.
Quantity = ArrayLike | Fraction | str

MOST_NUMBERS = 100_000_000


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
        tensor = values.detach().cpu()
        # numpy lacks this type, and a float holds it exactly.
        is_bfloat = str(tensor.dtype) == "torch.bfloat16"
        values = (tensor.float() if is_bfloat else tensor).numpy()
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


def check_axes(shape: Sequence[int], expected: Sequence[int], name: str) -> None:
    """The rule for a centre: shapes agree apart from axes of length 1, unless one is flat."""
    given, wanted = ([n for n in own if n != 1] for own in (shape, expected))
    if len(given) > 1 and len(wanted) > 1 and given != wanted:
        raise refusal(
            f"`{name}` has the shape {list(shape)}, and the input has {list(expected)}",
            "give it the input's axes, in their order",
        )


def shaped(values: object, name: str, shape: Sequence[int]) -> list[float]:
    """The flat values of one input of this shape."""
    own, size = array(values, name), math.prod(shape)
    if own.size != size:
        raise refusal(f"`{name}` has {own.size} values", f"give one input of {size}")
    check_axes(own.shape, shape, name)
    return floats(own, name)


def whole(value: object, name: str, least: int = 0) -> int:
    try:
        number = operator.index(cast(SupportsIndex, value))
    except TypeError:
        number = None
    if number is None or isinstance(value, bool) or not least <= number < 2**63:
        raise refusal(f"`{name}` is {value!r}", f"give a whole number from {least} on")
    return number


def row_count(value: object, length: int) -> int:
    """How many rows of this length to draw. Running out of memory would end the interpreter."""
    count = whole(value, "count")
    if count * length > MOST_NUMBERS:
        cause = f"{count} rows of {length} are more than {MOST_NUMBERS} numbers"
        raise refusal(cause, "ask for fewer at a time")
    return count


def optional_whole(value: object, name: str, least: int = 0) -> int | None:
    return None if value is None else whole(value, name, least)


class Listed(str):
    """The numbers of an array as text, with the shape that they had."""

    shape: tuple[int, ...]


def exact_text(values: Quantity, name: str) -> str:
    """As the command line takes it. A float counts as the decimal that it prints as."""
    if isinstance(values, str) and not values:
        raise refusal(f"`{name}` is empty", "give one or more numbers")
    if isinstance(values, (str, Fraction)):
        return str(values)
    numbers = array(values, name)
    if numbers.size == 0 or numbers.dtype == bool:
        raise refusal(f"`{name}` is {values!r}", "give one or more numbers")
    if not np.isfinite(numbers).all():
        raise refusal(f"`{name}` is not finite", "give finite numbers")
    # numpy's legacy printing drops digits.
    with np.printoptions(legacy=False):
        text = Listed(",".join(map(str, numbers.ravel())))
    text.shape = numbers.shape
    return text


def packed(**arrays: Array) -> bytes:
    """An .npz file, whose reader checks the shapes against the network."""
    stream = io.BytesIO()
    named: dict[str, Any] = arrays
    np.savez(stream, **named)
    return stream.getvalue()


def write_whole(path: FilePath, content: bytes) -> None:
    """The file appears whole or not at all."""
    draft = Path(f"{os.fspath(path)}.{os.getpid()}.{threading.get_ident()}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            # Otherwise a power cut could leave the new name on an empty file.
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
