"""The questions about continuous inputs.

A network is a path, bytes, an `onnx.ModelProto`, a `torch.nn.Module` with `example`, or a
`Network`. For a property that names several, it is a dict of these. A property is a path, the text
of VNN-LIB or YAML, a formula of `nnprove.properties`, or a list of these, which fails where one
does. With `center` and `epsilon` in its place, the class must hold in that L-infinity ball.
"""

import json
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _binary, _native
from ._guard import Guard
from ._network import network_of
from ._problem import (
    Arithmetic,
    Asserts,
    Ball,
    Clip,
    Layout,
    Numbers,
    Question,
    centered,
    check_listed,
    choice,
    is_text,
)
from ._results import Accuracy, Answer, Checked, Json, Radius, Rate, Reach
from ._run import Device, Progress, running
from ._star import Star
from ._values import FilePath, Quantity, array, exact_text, floats, packed, ports, split
from .errors import refusal


def witnessed(result: Json, described: Json) -> dict[str, Any]:
    witness = result["witness"]
    arrays = {
        side: split(witness[side], ports(described[side])) if witness else {}
        for side in ("inputs", "outputs")
    }
    if witness and "assignment" in witness:
        arrays = {"inputs": {}, "outputs": {}}
        for own in sorted(witness["assignment"], key=lambda t: t["role"] == "hidden"):
            side = "outputs" if own["role"] in ("hidden", "output") else "inputs"
            arrays[side] |= split(own["values"], ports([own]))
    rest = {"reason": result["reason"], "seconds": result["seconds"], "json": result}
    return {**arrays, **rest, "warnings": tuple(result["warnings"])}


def holds(result: Json, described: Json) -> bool | None:
    exists: bool = described.get("exists", False)
    return {"sat": exists, "unsat": not exists}.get(result["verdict"])


def certificate_path(path: object) -> FilePath:
    if not isinstance(path, (str, os.PathLike)):
        raise refusal(f"`certificate` is {path!r}", "give a path")
    return path


def binary_ball(
    network: object,
    center: object,
    radius: int,
    ball: Ball,
    example: object,
    others: tuple[object, ...],
) -> tuple[_native.Network, _native.Region]:
    """The question about binary inputs, which takes none of the `others`."""
    is_mixed = ball != Ball(ball.label) or any(own is not None for own in others)
    if center is None or is_mixed:
        raise refusal(
            "`radius` is for binary inputs", "give it with `center` and `label` only"
        )
    own, region = _binary.posed(network, center, radius, ball.label, (), None, example)
    return own._native, region


def answer(drawn: tuple[str, _native.Drawing], description: str) -> Answer:
    text, drawing = drawn
    result, described = json.loads(text), json.loads(description)
    return Answer(
        verdict=result["verdict"],
        holds=holds(result, described),
        arithmetic=result["arithmetic"],
        is_unchecked=result["arithmetic"] == "unchecked",
        is_certified=result["certified"],
        _drawing=drawing,
        **witnessed(result, described),
    )


def verify(
    network: object = None,
    property: object = None,
    *,
    center: object = None,
    epsilon: Quantity | None = None,
    radius: int | None = None,
    label: int | None = None,
    target: int | None = None,
    clip: Clip | None = None,
    mean: Quantity | None = None,
    std: Quantity | None = None,
    layout: Layout | None = None,
    grid: Quantity | None = None,
    arithmetic: Arithmetic | None = None,
    example: object = None,
    parameters: Mapping[str, object] | None = None,
    asserts: Asserts = "unsafe",
    engine: str = "auto",
    timeout: float | None = None,
    threads: int | None = None,
    memory: int | None = None,
    seed: int = 0,
    device: Device = "auto",
    progress: Progress = None,
    client: object = None,
    certificate: FilePath | None = None,
) -> Answer:
    """Proves the property, or finds an input that breaks it.

    A formula that holds its own networks may come alone. `radius` in place of `epsilon` is the
    number of binary inputs that may flip. `client` is a Dask client, or its scheduler's address.
    `certificate` is a file to which the proof or the witness is written, for `check`.
    """
    ball = Ball.of(label, target, clip, mean, std, layout)
    path = None if certificate is None else certificate_path(certificate)
    if radius is not None:
        others = (property, epsilon, grid, arithmetic, client)
        own, region = binary_ball(network, center, radius, ball, example, others)
        with running(
            timeout, threads, memory, seed, progress, engine, device=device
        ) as run:
            drawn = _native.verify_binary(own, region, path, run)
            return answer(drawn, own.describe())
    numbers = Numbers(grid, arithmetic)
    question = Question(
        network, property, center, epsilon, ball, example, parameters, asserts, numbers
    )
    with running(
        timeout, threads, memory, seed, progress, engine, client=client, device=device
    ) as run:
        problem, _ = question.pose()
        return answer(_native.verify(problem, path, run), problem.describe())


def check(
    network: object = None,
    property: object = None,
    *,
    certificate: FilePath,
    center: object = None,
    epsilon: Quantity | None = None,
    radius: int | None = None,
    label: int | None = None,
    target: int | None = None,
    clip: Clip | None = None,
    mean: Quantity | None = None,
    std: Quantity | None = None,
    layout: Layout | None = None,
    arithmetic: Arithmetic | None = None,
    example: object = None,
    parameters: Mapping[str, object] | None = None,
    asserts: Asserts = "unsafe",
    threads: int | None = None,
) -> Checked:
    """Confirms a certificate of `verify` or `rate`, whose question the rest repeats."""
    ball, numbers = (
        Ball.of(label, target, clip, mean, std, layout),
        Numbers(None, arithmetic),
    )
    question = Question(
        network, property, center, epsilon, ball, example, parameters, asserts, numbers
    )
    with running(None, threads, None, 0, False) as run:
        path = certificate_path(certificate)
        if radius is None:
            problem, _ = question.pose()
            text, described = _native.check(problem, path, run), problem.describe()
        else:
            others = (property, epsilon, arithmetic)
            own, region = binary_ball(network, center, radius, ball, example, others)
            text = _native.check_binary(own, region, path, run)
            described = own.describe()
    result = json.loads(text)
    return Checked(
        verdict=result["verdict"],
        holds=holds(result, json.loads(described)),
        rate=result["rate"] and tuple(result["rate"]),
        reason=result["reason"],
        seconds=result["seconds"],
        json=result,
    )


def radius(
    network: object,
    center: object,
    *,
    label: int | None = None,
    target: int | None = None,
    clip: Clip | None = None,
    mean: Quantity | None = None,
    std: Quantity | None = None,
    layout: Layout | None = None,
    grid: Quantity | None = None,
    arithmetic: Arithmetic | None = None,
    example: object = None,
    width: float | None = None,
    engine: str = "auto",
    timeout: float | None = None,
    threads: int | None = None,
    memory: int | None = None,
    seed: int = 0,
    device: Device = "auto",
    progress: Progress = None,
) -> Radius:
    """Brackets the distance from `center` to the nearest input of another class."""
    ball = Ball.of(label, target, clip, mean, std, layout)
    own, samples = centered(network, center, ball, Numbers(grid, arithmetic), example)
    with running(
        timeout, threads, memory, seed, progress, engine, width, device=device
    ) as run:
        text, drawing = _native.radius(samples, run)
    result = json.loads(text)
    lower = math.inf if result["status"] == "empty" else result["lower"] or 0.0
    upper = math.inf if result["upper"] is None else result["upper"]
    return Radius(
        lower=lower,
        upper=upper,
        _drawing=drawing,
        **witnessed(result, json.loads(own._native.describe())),
    )


def accuracy(
    network: object,
    inputs: ArrayLike,
    labels: ArrayLike,
    epsilon: Quantity,
    *,
    clip: Clip | None = None,
    mean: Quantity | None = None,
    std: Quantity | None = None,
    layout: Layout | None = None,
    grid: Quantity | None = None,
    arithmetic: Arithmetic | None = None,
    engine: str = "auto",
    timeout: float | None = None,
    threads: int | None = None,
    memory: int | None = None,
    seed: int = 0,
    device: Device = "auto",
    progress: Progress = None,
) -> Accuracy:
    """The share of samples that keep their label within `epsilon`. `timeout` is for each."""
    x, y = array(inputs, "inputs"), array(labels, "labels")
    if x.ndim < 2 or len(x) == 0:
        raise refusal(
            f"`inputs` has the shape {x.shape}", "give one or more samples along axis 0"
        )
    own, distance = network_of(network, x[:1]), exact_text(epsilon, "epsilon")
    ball = Ball.of(None, None, clip, mean, std, layout)
    check_listed(own, epsilon=distance, mean=ball.mean, std=ball.std)
    native = Numbers(grid, arithmetic).apply(own)
    data = _native.Samples.read(native, "<inputs>", packed(x=x, y=y), ball)
    with running(
        timeout, threads, memory, seed, progress, engine, device=device
    ) as run:
        text, drawing = _native.accuracy(data, distance, run)
    result = json.loads(text)
    clean, attacked, certified = (
        result[f"{k}_accuracy"] for k in ("clean", "attacked", "certified")
    )
    verdicts = tuple(sample["verdict"] for sample in result["results"])
    return Accuracy(clean, attacked, certified, verdicts, result, _drawing=drawing)


def reach(
    network: object = None,
    property: object = None,
    *,
    center: object = None,
    epsilon: Quantity | None = None,
    clip: Clip | None = None,
    mean: Quantity | None = None,
    std: Quantity | None = None,
    layout: Layout | None = None,
    example: object = None,
    parameters: Mapping[str, object] | None = None,
    asserts: Asserts = "unsafe",
    method: Literal["exact", "approx"] | None = None,
    stars: bool = False,
    width: float | None = None,
    timeout: float | None = None,
    threads: int | None = None,
    memory: int | None = None,
    seed: int = 0,
    device: Device = "auto",
    progress: Progress = None,
) -> Reach:
    """The range of every output over the property's region."""
    ball = Ball.of(None, None, clip, mean, std, layout)
    is_exact = None if method is None else choice(method, "method", "approx", "exact")
    problem, _ = Question(
        network, property, center, epsilon, ball, example, parameters, asserts
    ).pose()
    with running(
        timeout, threads, memory, seed, progress, width=width, device=device
    ) as run:
        (text, drawing), *sets = _native.reach(problem, is_exact, bool(stars), run)
    result, outputs = json.loads(text), ports(json.loads(problem.describe())["outputs"])
    # JSON has no infinity, and the ends of an empty region are reversed.
    unknown = math.inf if result["status"] == "empty" else -math.inf
    size = sum(math.prod(own.shape) for own in outputs)
    lower, upper = (
        np.array(
            [end if x is None else x for x in result[side] or [None] * size], np.float64
        ).reshape(outputs[0].shape if len(outputs) == 1 else -1)
        for side, end in (("lower", unknown), ("upper", -unknown))
    )
    found, failing = (None if own is None else [*map(Star._of, own)] for own in sets)
    return Reach(
        lower,
        upper,
        result["exact"],
        found,
        failing,
        result["reason"],
        result,
        _drawing=drawing,
    )


@dataclass(frozen=True)
class Rating:
    intervals: bool
    precision: list[float] | None
    distribution: tuple[_native.Network, str | None, FilePath] | None
    regions: bool
    certificate: FilePath | None


def rate(
    network: object = None,
    property: object = None,
    *,
    center: object = None,
    epsilon: Quantity | None = None,
    label: int | None = None,
    target: int | None = None,
    clip: Clip | None = None,
    mean: Quantity | None = None,
    std: Quantity | None = None,
    layout: Layout | None = None,
    example: object = None,
    parameters: Mapping[str, object] | None = None,
    asserts: Asserts = "unsafe",
    distribution: FilePath | Mapping[str, object] | None = None,
    method: Literal["linear", "interval"] = "linear",
    precision: ArrayLike | None = None,
    regions: bool = False,
    certificate: FilePath | None = None,
    width: float | None = None,
    timeout: float | None = None,
    threads: int | None = None,
    memory: int | None = None,
    seed: int = 0,
    device: Device = "auto",
    progress: Progress = None,
    client: object = None,
) -> Rate:
    """Encloses the share of the region that fails, until the interval is `width` wide.

    `certificate` is a file to which a proof of both ends is written, for `check`.
    """
    ball = Ball.of(label, target, clip, mean, std, layout)
    question = Question(
        network, property, center, epsilon, ball, example, parameters, asserts
    )
    problem, first = question.pose()
    law: tuple[_native.Network, str | None, FilePath] | None = None
    if distribution is not None:
        own = first._native if center is not None else question.native(first)
        if isinstance(distribution, Mapping):
            keys = json.dumps(
                distribution, default=lambda v: array(v, "distribution").tolist()
            )
            law = own, keys, ""
        elif isinstance(distribution, (str, os.PathLike)):
            stated = os.fspath(distribution)
            law = own, stated if is_text(stated) else None, stated
        else:
            raise refusal(
                f"`distribution` is {distribution!r}", "give a path or a dict"
            )
    widths = None if precision is None else floats(precision, "precision")
    settings = Rating(
        choice(method, "method", "linear", "interval"),
        widths,
        law,
        bool(regions),
        None if certificate is None else certificate_path(certificate),
    )
    with running(
        timeout, threads, memory, seed, progress, None, width, client, device=device
    ) as run:
        (text, drawing), guard = _native.rate(problem, settings, run)
    result, inputs = json.loads(text), ports(json.loads(problem.describe())["inputs"])
    return Rate(
        guard=guard and Guard._of(guard, inputs[0].shape if len(inputs) == 1 else ()),
        warnings=tuple(result["warnings"]),
        is_certified=result["certified"],
        json=result,
        _drawing=drawing,
        **{
            key: result[key]
            for key in ("lower", "upper", "estimate", "reason", "seconds")
        },
    )
