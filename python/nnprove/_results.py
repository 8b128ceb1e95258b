"""What the questions answer. Each keeps the command line's JSON object as `json`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape
from typing import Any, Literal

import numpy as np

from ._guard import Guard
from ._star import Star
from ._values import Array

Verdict = Literal["sat", "unsat", "unknown", "timed-out"]
Json = dict[str, Any]


def brief(values: Array) -> str:
    text = np.array2string(
        values, threshold=10, edgeitems=2, separator=", ", precision=6
    )
    return " ".join(text.split())


def described(result: object, *parts: str | None) -> str:
    reason = getattr(result, "reason", None)
    shown = [*parts, reason and f"reason={reason!r}"]
    return f"{type(result).__name__}({', '.join(filter(None, shown))})"


def illustrated(text: str, drawing: object) -> str:
    """What a notebook shows. The `str` of a drawing is its HTML."""
    return f"<pre>{escape(text)}</pre>{drawing}"


@dataclass(frozen=True, eq=False, repr=False)
class Drawn:
    _drawing: object = field(default="", kw_only=True, repr=False, compare=False)

    def _repr_html_(self) -> str:
        return illustrated(repr(self), self._drawing)


@dataclass(frozen=True, eq=False, repr=False)
class Witnessed(Drawn):
    #: A witness's arrays by name, each in its input's shape and type. Empty if there is none.
    inputs: dict[str, Array]
    #: What the network computes there, in its own floats. For a VNN-LIB 2.0 query, both have its
    #: names and shapes, and its hidden tensors follow the outputs.
    outputs: dict[str, Array]
    #: Why it is undecided, and what to try.
    reason: str | None
    warnings: tuple[str, ...]
    seconds: float
    json: Json

    @property
    def witness(self) -> Array | None:
        """The witness's first input."""
        return next(iter(self.inputs.values()), None)

    @property
    def output(self) -> Array | None:
        """The network's first output there."""
        return next(iter(self.outputs.values()), None)


@dataclass(frozen=True, eq=False, repr=False)
class Answer(Witnessed):
    """`sat` comes with a witness that was replayed, and `unsat` is proved in `arithmetic`."""

    verdict: Verdict
    #: Whether the property holds, or None if undecided. A witness breaks it, unless it is `Exists`.
    holds: bool | None
    #: What the verdict is about. It is "unchecked" for another verifier's `unsat`.
    arithmetic: Literal["real", "float", "unchecked"]
    #: Whether it is an `unsat` that rests on another verifier's word.
    is_unchecked: bool
    #: Whether the certificate that `verify` was asked for is written.
    is_certified: bool

    def __bool__(self) -> bool:
        raise TypeError(
            "an answer may be undecided; test `answer.holds` or `answer.verdict`"
        )

    def __repr__(self) -> str:
        arrays = (f"{name}={brief(own)}" for name, own in self.inputs.items())
        word = f"the word of {self.json['engine']}" if self.is_unchecked else None
        return described(
            self, self.verdict, word, *arrays, f"seconds={self.seconds:.3g}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Checked:
    """What a certificate shows. If it is invalid, that is nothing, and `reason` says why."""

    verdict: Literal["sat", "unsat"] | None
    holds: bool | None
    #: For a certificate of `rate`, its two ends.
    rate: tuple[float, float] | None
    reason: str | None
    seconds: float
    json: Json

    def __bool__(self) -> bool:
        raise TypeError(
            "a valid certificate may show a failure; test `checked.holds` or `checked.verdict`"
        )

    def __repr__(self) -> str:
        shown = self.verdict or f"rate {self.rate}"
        return described(self, "invalid" if self.reason else f"valid {shown}")


@dataclass(frozen=True, eq=False, repr=False)
class Radius(Witnessed):
    """No input nearer than `lower` fails, and the witness at `upper` does. That may be infinite."""

    lower: float
    upper: float

    def __repr__(self) -> str:
        return described(self, f"lower={self.lower!r}", f"upper={self.upper!r}")


@dataclass(frozen=True, eq=False, repr=False)
class Reach(Drawn):
    """The range of each output: in the output's shape, or flat if there are several."""

    lower: Array
    upper: Array
    is_exact: bool
    #: The outputs, and the inputs that fail, if `stars=True` asked for them.
    stars: list[Star] | None
    counterexamples: list[Star] | None
    reason: str | None
    json: Json

    def __repr__(self) -> str:
        ends = f"lower={brief(self.lower)}, upper={brief(self.upper)}"
        return described(self, ends, f"is_exact={self.is_exact}")


@dataclass(frozen=True, eq=False, repr=False)
class Rate(Drawn):
    """The true share of the region that fails is between `lower` and `upper`."""

    lower: float
    upper: float
    #: From random points. It is no proof.
    estimate: float
    #: The proved regions, if `regions=True` asked for them.
    guard: Guard | None
    #: Whether the certificate that `rate` was asked for is written.
    is_certified: bool
    reason: str | None
    warnings: tuple[str, ...]
    seconds: float
    json: Json

    def __repr__(self) -> str:
        ends = f"lower={self.lower!r}, upper={self.upper!r}"
        return described(self, ends, f"estimate={self.estimate:.4g}")


@dataclass(frozen=True, eq=False, repr=False)
class Accuracy(Drawn):
    """Shares of the samples. The robust ones are at least `certified` and at most `attacked`."""

    clean: float
    attacked: float
    certified: float
    #: For each sample: that of `verify`, or "misclassified".
    verdicts: tuple[str, ...]
    json: Json

    def __repr__(self) -> str:
        total = max(len(self.verdicts), 1)

        def bound(name: str, rounded: Callable[[float], int]) -> str:
            samples = round(getattr(self, name) * total)
            return f"{name}={rounded(10_000 * samples / total) / 100:.2f}%"

        shares = (
            bound("clean", math.floor),
            bound("attacked", math.ceil),
            bound("certified", math.floor),
        )
        return described(self, *shares, f"samples={len(self.verdicts)}")


@dataclass(frozen=True)
class Count(Drawn):
    """Exact counts of binary inputs. The totals are None if it was stopped."""

    region_size: int | None
    misclassified: int | None
    #: The misclassified inputs at each finished distance from the centre.
    by_distance: tuple[int, ...]
    reason: str | None
    json: Json = field(repr=False, compare=False)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Drawn):
    """Every input of the region that has `values` where `fixed` is true gets the class `label`."""

    label: int
    fixed: Array
    values: Array
    is_shortest: bool
    reason: str | None
    json: Json

    def __repr__(self) -> str:
        fixed = f"fixed={np.flatnonzero(self.fixed).tolist()}"
        return described(self, f"label={self.label}", fixed)
