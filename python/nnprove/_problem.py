"""From the arguments of a call to a problem."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from . import _native
from ._network import Network, is_module, network_of
from ._values import (
    Listed,
    Quantity,
    array,
    check_axes,
    exact_text,
    optional_whole,
    packed,
)
from .errors import refusal

Layout = Literal["nchw", "nhwc"]
Arithmetic = Literal["real", "float"]
Asserts = Literal["unsafe", "safe"]
Clip = tuple[Quantity, Quantity]


@dataclass(frozen=True)
class Ball:
    """What counts as a failure around a centre. Numbers are text, so that they stay exact."""

    label: int | None = None
    target: int | None = None
    clip: tuple[str, str] | None = None
    mean: str | None = None
    std: str | None = None
    channels_last: bool | None = None

    @staticmethod
    def of(
        label: int | None,
        target: int | None,
        clip: Clip | None,
        mean: Quantity | None,
        std: Quantity | None,
        layout: Layout | None,
    ) -> "Ball":
        if clip is not None and not is_pair(clip):
            raise refusal(f"`clip` is {clip!r}", "give a pair, like (0, 1)")
        return Ball(
            optional_whole(label, "label"),
            optional_whole(target, "target"),
            None
            if clip is None
            else (exact_text(clip[0], "clip"), exact_text(clip[1], "clip")),
            None if mean is None else exact_text(mean, "mean"),
            None if std is None else exact_text(std, "std"),
            None if layout is None else choice(layout, "layout", "nchw", "nhwc"),
        )


def is_pair(value: object) -> bool:
    if isinstance(value, (tuple, list)):
        return len(value) == 2
    return tuple(getattr(value, "shape", ()))[:1] == (2,)


def check_listed(network: Network, **texts: str | None) -> None:
    """Text has no axes, so an array whose axes are in another order would be misread."""
    for name, text in texts.items():
        if isinstance(text, Listed) and len(text.shape) > 1:
            check_axes(text.shape, network._input_shape, name)


def choice(word: object, name: str, no: str, yes: str) -> bool:
    if not isinstance(word, str) or word not in (no, yes):
        raise refusal(f"`{name}` is {word!r}", f"give {no!r} or {yes!r}")
    return word == yes


@dataclass(frozen=True)
class Numbers:
    """The numbers that a question ranges over."""

    grid: Quantity | None = None
    arithmetic: Arithmetic | None = None

    def apply(self, network: Network) -> _native.Network:
        own = network._native
        if self.grid is not None:
            own = own.on_grid(exact_text(self.grid, "grid"))
        if self.arithmetic is not None:
            choice(self.arithmetic, "arithmetic", "real", "float")
            own = own.in_arithmetic(self.arithmetic)
        return own


def centered(
    source: object,
    center: object,
    ball: Ball,
    numbers: Numbers,
    example: object = None,
) -> tuple[Network, _native.Samples]:
    """The network and its centre, which is also the example that a torch module needs."""
    if isinstance(center, (str, os.PathLike)):
        network, path, data = network_of(source, example), center, None
    else:
        values = array(center, "center")
        network = network_of(source, values if example is None else example)
        path, data = "<center>", packed(x=values)
    check_listed(network, mean=ball.mean, std=ball.std)
    return network, _native.Samples.read(numbers.apply(network), path, data, ball)


def is_formula(value: object) -> bool:
    """Whether it is a formula of `nnprove.properties`, without importing that."""
    return hasattr(type(value), "_is_symbolic")


def is_program(value: object) -> bool:
    if isinstance(value, os.PathLike) or (
        isinstance(value, str) and not is_text(value)
    ):
        return os.fsdecode(value).lower().endswith((".py", ".dnnp"))
    return is_formula(value)


def is_text(value: str) -> bool:
    has_syntax = "\n" in value or value.lstrip().startswith(("(", "{"))
    return has_syntax and not os.path.exists(value)


@dataclass(frozen=True)
class Question:
    """The arguments that name one problem."""

    network: object
    property: object
    center: object
    epsilon: Quantity | None
    ball: Ball
    example: object
    parameters: Mapping[str, object] | None
    asserts: Asserts
    numbers: Numbers = Numbers(arithmetic="real")

    def pose(self) -> tuple[_native.Problem, Network]:
        """The problem, and its first network."""
        source, stated = self.network, self.property
        if stated is None and self.center is None and is_program(source):
            source, stated = None, source
        if self.center is not None:
            return self.around_center()
        if (
            self.epsilon is not None
            or Ball(mean=self.ball.mean, std=self.ball.std) != self.ball
        ):
            raise refusal(
                "an argument about robustness needs `center`", "give both, or neither"
            )
        if isinstance(stated, (list, tuple)):
            source = network_of(source, self.example) if is_module(source) else source
            posed = [self.stated(source, own) for own in stated]
            return _native.Problem.union([own[0] for own in posed]), posed[0][1]
        return self.stated(source, stated)

    def around_center(self) -> tuple[_native.Problem, Network]:
        if self.property is not None:
            raise refusal(
                "there is both a property and `center`", "leave one of them out"
            )
        if self.epsilon is None:
            raise refusal("`center` needs a distance", "give `epsilon`")
        if self.parameters or choice(self.asserts, "asserts", "unsafe", "safe"):
            raise refusal(
                "`parameters` and `asserts` are for a property, and `center` is none",
                "leave them out",
            )
        network, center = centered(
            self.network, self.center, self.ball, self.numbers, self.example
        )
        epsilon = exact_text(self.epsilon, "epsilon")
        check_listed(network, epsilon=epsilon)
        return _native.Problem.ball(center, epsilon), network

    def native(self, network: Network) -> _native.Network:
        own, mean, std = self.numbers.apply(network), self.ball.mean, self.ball.std
        check_listed(network, mean=mean, std=std)
        return own.normalised(mean or "0", std or "1") if mean or std else own

    def stated(self, source: object, stated: object) -> tuple[_native.Problem, Network]:
        is_safe = choice(self.asserts, "asserts", "unsafe", "safe")
        if is_program(stated):
            return self.program(source, stated)
        if self.parameters:
            raise refusal(
                "`parameters` is for a DNNP property, and this is none", "leave it out"
            )
        native, network = self.subject(source)
        if isinstance(stated, str) and is_text(stated):
            return _native.Problem.parse(native, stated, is_safe), network
        if stated is not None and not isinstance(stated, (str, os.PathLike)):
            cause = f"a {type(stated).__name__} is no property"
            raise refusal(
                cause, "give a path, a text, or a formula of nnprove.properties"
            )
        paths = [] if stated is None else [stated]
        return _native.Problem.read(native, paths, is_safe), network

    def subject(self, source: object) -> tuple[_native.Network, Network]:
        """One network or a dict of them, as a property is read for it; and the first."""
        if not isinstance(source, Mapping):
            network = network_of(source, self.example)
            return self.native(network), network
        if not source or not all(isinstance(name, str) for name in source):
            raise refusal(
                "the dict of networks is empty, or has a key that is no name",
                "give it like {'f': 'a.onnx', 'g': 'b.onnx'}",
            )
        first, *others = (network_of(own, self.example) for own in source.values())
        natives = [self.native(first), *(own._native for own in others)]
        return _native.Network.named([*zip(source, natives, strict=True)]), first

    def program(
        self, source: object, stated: object
    ) -> tuple[_native.Problem, Network]:
        from ._dnnp import lower

        given = (
            source
            if isinstance(source, Mapping)
            else {}
            if source is None
            else {None: source}
        )
        networks = {name: network_of(own, self.example) for name, own in given.items()}
        is_normalised = bool(self.ball.mean or self.ball.std)
        program = lower(stated, networks, self.parameters or {}, is_normalised)
        natives = [self.native(own) for own in program.networks]
        return _native.Problem.program(
            program.text, program.path, natives
        ), program.networks[0]
