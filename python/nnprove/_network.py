"""Networks, from files, bytes, ONNX models and torch modules."""

import json
import math
import os
import sys
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._values import Array, Port, dtype_of, ports
from .errors import refusal


class Operation(NamedTuple):
    """An input, or one operation of the file along the data path."""

    #: "Input", an ONNX operator, or "" for an output that stands for the whole network.
    operator: str
    #: The earlier operations that it reads.
    reads: tuple[int, ...]
    #: The positions among the network's outputs at which it stands.
    outputs: tuple[int, ...]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


def is_module(source: object) -> bool:
    return "torch" in sys.modules and isinstance(source, sys.modules["torch"].nn.Module)


class Network:
    """A network, read once for many questions.

    `source` is a path, the bytes of a file, an `onnx.ModelProto`, or a `torch.nn.Module` with an
    `example` input. Called on arrays, it computes its outputs in the model's floats. Called on
    symbols, or sliced, it is the `Network` of `nnprove.properties`.
    """

    def __init__(
        self,
        source: object,
        example: object = None,
        *,
        duelling: bool = False,
        raw: bool = False,
    ) -> None:
        path: str = "<network>"
        data = None
        if isinstance(source, Network):
            raise refusal("this is a Network already", "use it as it is")
        if isinstance(source, (str, os.PathLike)):
            path = os.fspath(source)
        elif isinstance(source, (bytes, bytearray, memoryview)):
            data = bytes(source)
        elif hasattr(source, "SerializeToString"):
            data = source.SerializeToString()
        elif not is_module(source):
            cause = f"a {type(source).__name__} is no network"
            raise refusal(
                cause, "give a path, bytes, an onnx.ModelProto or a torch.nn.Module"
            )
        elif example is None:
            cause = "a torch module needs an example input"
            raise refusal(
                cause, "give nnprove.Network(module, example), with the batch axis"
            )
        else:
            from ._torch import export

            data = export(source, example)
        self._native = _native.Network.read(path, data, duelling, raw)

    @cached_property
    def inputs(self) -> tuple[Port, ...]:
        """The name, the shape and the type of each input."""
        return ports(json.loads(self._native.describe())["inputs"])

    @cached_property
    def outputs(self) -> tuple[Port, ...]:
        """Likewise for each output."""
        return ports(json.loads(self._native.describe())["outputs"])

    @property
    def _input_shape(self) -> tuple[int, ...]:
        """Several inputs count as one flat one."""
        if len(self.inputs) == 1:
            return self.inputs[0].shape
        return (sum(math.prod(own.shape) for own in self.inputs),)

    @cached_property
    def _operations(self) -> tuple[Operation, ...]:
        return tuple(
            Operation(
                own["operator"],
                tuple(own["reads"]),
                tuple(own["outputs"]),
                tuple(own["shape"]),
                dtype_of(own["type"]),
            )
            for own in json.loads(self._native.operations())
        )

    def _evaluate(self, inputs: list[int], values: list[Array], output: int) -> Array:
        """The result of one operation, given those of the operations `inputs`."""
        flat = (
            np.concatenate([own.ravel() for own in values]).astype(np.float64).tolist()
        )
        result = self._operations[output]
        return np.array(
            self._native.evaluate(inputs, flat, output), result.dtype
        ).reshape(result.shape)

    def _in_properties(self) -> Any:
        from . import properties

        return properties.Network(self)

    def __call__(self, *arguments: object) -> Any:
        return self._in_properties()(*arguments)

    def __getitem__(self, index: object) -> Any:
        return self._in_properties()[index]

    def compose(self, inner: object) -> Any:
        """The network `x -> self(inner(x))`."""
        return self._in_properties().compose(inner)

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{own.dtype}{list(own.shape)}" for own in side)
            for side in (self.inputs, self.outputs)
        )
        return f"Network({inputs} -> {outputs})"


def network_of(source: object, example: object = None) -> Network:
    if source is None:
        raise refusal("the network is missing", "give it as the first argument")
    return source if isinstance(source, Network) else Network(source, example)
