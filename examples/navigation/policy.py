"""A ReLU network that scores the actions, and its ONNX file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from simulator import Array, Indices

FOLDER = Path(__file__).parent
CHECKPOINTS = FOLDER / "checkpoints"


@dataclass(frozen=True)
class Policy:
    layers: list[tuple[Array, Array]]

    def activations(self, states: Array) -> list[Array]:
        """The input of each layer, and then the scores."""
        values = [states]
        for weight, bias in self.layers[:-1]:
            values.append(np.maximum(values[-1] @ weight + bias, 0.0))
        weight, bias = self.layers[-1]
        return [*values, values[-1] @ weight + bias]

    def scores(self, states: Array) -> Array:
        return self.activations(states)[-1]

    def drive(self, states: Array) -> Indices:
        actions: Indices = self.scores(states).argmax(axis=1)
        return actions

    def save(self, path: Path) -> None:
        nodes = []
        constants = []
        value = "state"
        for n, (weight, bias) in enumerate(self.layers, 1):
            constants += [
                numpy_helper.from_array(weight.astype(np.float32), f"weight{n}"),
                numpy_helper.from_array(bias.astype(np.float32), f"bias{n}"),
            ]
            inputs = [value, f"weight{n}", f"bias{n}"]
            if n == len(self.layers):
                nodes.append(helper.make_node("Gemm", inputs, ["scores"]))
            else:
                value = f"layer{n}"
                nodes.append(helper.make_node("Gemm", inputs, [f"sum{n}"]))
                nodes.append(helper.make_node("Relu", [f"sum{n}"], [value]))
        sensed, actions = len(self.layers[0][0]), len(self.layers[-1][1])
        graph = helper.make_graph(
            nodes,
            "navigation",
            [helper.make_tensor_value_info("state", TensorProto.FLOAT, [1, sensed])],
            [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [1, actions])],
            constants,
        )
        model = helper.make_model(
            graph,
            producer_name="train.py",
            opset_imports=[helper.make_opsetid("", 13)],
            ir_version=8,
        )
        onnx.checker.check_model(model, full_check=True)
        onnx.save(model, path)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads only what `save` writes: each layer's weight and bias, in order."""
        tensors = onnx.load(path).graph.initializer
        arrays = [numpy_helper.to_array(t).astype(np.float64) for t in tensors]
        return cls(list(zip(arrays[::2], arrays[1::2], strict=True)))


def checkpoint_paths() -> list[Path]:
    return sorted(CHECKPOINTS.glob("*.onnx"))
