"""Writes models with ONNX Runtime's quantizer, and runs them, for `quantized.rs`.

Usage: quantized.py write        writes NAME.onnx and NAME.csv, a centre, in the working directory
       quantized.py MODEL X...   prints the outputs as the file states them, then with fused kernels
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort  # type: ignore[import-untyped]
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnxruntime import quantization

Array = NDArray[np.float32]

# Each layer is an operator, the shapes of its weights, and its attributes.
Layer = tuple[str, list[list[int]], dict[str, Any]]
MLP: list[Layer] = [
    ("Gemm", [[4, 8], [8]], {}),
    ("Relu", [], {}),
    ("Gemm", [[8, 8], [8]], {}),
    ("Relu", [], {}),
    ("Gemm", [[8, 3], [3]], {}),
]
CNN: list[Layer] = [
    ("Conv", [[2, 1, 3, 3], [2]], {}),
    ("Relu", [], {}),
    ("MaxPool", [], {"kernel_shape": [2, 2], "strides": [2, 2]}),
    ("Flatten", [], {}),
    ("Gemm", [[8, 3], [3]], {}),
]


class Samples:
    """The calibration data, in the form that the quantizer reads."""

    def __init__(self, samples: Array) -> None:
        self.rest = iter(samples)

    def get_next(self) -> dict[str, Array] | None:
        return next(({"t0": sample} for sample in self.rest), None)


def network(
    layers: list[Layer], shape: list[int], rng: np.random.Generator
) -> onnx.ModelProto:
    nodes, weights = [], []
    for i, (operator, shapes, attributes) in enumerate(layers):
        names = [f"w{i}_{j}" for j in range(len(shapes))]
        for name, size in zip(names, shapes, strict=True):
            values = rng.normal(0, 0.5 if len(size) > 1 else 0.1, size).astype(
                np.float32
            )
            weights.append(numpy_helper.from_array(values, name))
        nodes.append(
            helper.make_node(operator, [f"t{i}", *names], [f"t{i + 1}"], **attributes)
        )
    x = helper.make_tensor_value_info("t0", onnx.TensorProto.FLOAT, shape)
    y = helper.make_tensor_value_info(f"t{len(layers)}", onnx.TensorProto.FLOAT, [1, 3])
    graph = helper.make_graph(nodes, "test", [x], [y], weights)
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8
    )


def run(model: str, inputs: Array, *, fuses: bool) -> list[float]:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    if not fuses:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = ort.InferenceSession(model, options)
    outputs = session.run(None, {"t0": inputs.reshape(session.get_inputs()[0].shape)})
    return [float(y) for y in outputs[0].ravel()]


def write(name: str, layers: list[Layer], shape: list[int], **options: object) -> None:
    rng = np.random.default_rng(3)
    onnx.save(network(layers, shape, rng), "float.onnx")
    samples = rng.uniform(-1, 1, [32, *shape]).astype(np.float32)
    # Seven-bit weights keep the fused kernels of processors without VNNI from saturating.
    quantization.quantize_static(
        "float.onnx", f"{name}.onnx", Samples(samples), reduce_range=True, **options
    )
    scores = np.sort([run(f"{name}.onnx", sample, fuses=False) for sample in samples])
    surest = samples[np.argmax(scores[:, -1] - scores[:, -2])]
    Path(f"{name}.csv").write_text(",".join(repr(float(x)) for x in surest.ravel()))


def main() -> None:
    if sys.argv[1] != "write":
        inputs = np.array(sys.argv[2:], dtype=np.float32)
        print(
            json.dumps(
                [run(sys.argv[1], inputs, fuses=fuses) for fuses in (False, True)]
            )
        )
        return
    types = quantization.QuantType
    write("mlp", MLP, [1, 4])
    write("mlp16", MLP, [1, 4], activation_type=types.QUInt16)
    write("cnn", CNN, [1, 1, 6, 6], activation_type=types.QUInt8, per_channel=True)
    fused = quantization.QuantFormat.QOperator
    write("fused", CNN, [1, 1, 6, 6], activation_type=types.QUInt8, quant_format=fused)


if __name__ == "__main__":
    main()
