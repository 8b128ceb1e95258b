"""Writes the ONNX package's node test cases in a form that `node_cases.rs` reads.

Usage: node_cases.py FOLDER OPERATOR...

Each case that uses only the given operators becomes NAME.onnx and NAME.txt. The text has a line
of operators, a line of input values, and for each output a line `SHAPE | VALUES`.
"""

import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

Array = NDArray[Any]

# The operands from this position on are weights or settings, so they become initializers.
FIRST_CONSTANT = {
    "BatchNormalization": 1,
    "Conv": 1,
    "ConvTranspose": 1,
    "DequantizeLinear": 1,
    "Dropout": 1,
    "Pow": 1,
    "QuantizeLinear": 1,
    "Range": 0,
    "Resize": 1,
    "Upsample": 1,
}


def as_array(value: object) -> Array | None:
    """The value as an array of numbers, unless it is a string, a sequence or an optional."""
    if isinstance(value, onnx.TensorProto):
        value = numpy_helper.to_array(value)
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind not in "OSUc":
        return np.asarray(value)
    return None


def line(arrays: Iterable[Array]) -> str:
    return " ".join(repr(float(x)) for array in arrays for x in array.ravel())


def freeze(graph: onnx.GraphProto, inputs: list[Array]) -> list[Array]:
    """Turns the inputs that cannot vary into initializers, and returns the others."""
    constant = {
        name
        for node in graph.node
        for name in node.input[FIRST_CONSTANT.get(node.op_type, len(node.input)) :]
    }
    # The lowerings hold for real numbers, but the cases of Cast all have a NaN.
    only_casts = all(node.op_type.startswith("Cast") for node in graph.node)
    varying = []
    for declared, array in zip(graph.input, inputs, strict=True):
        is_float = array.dtype in (np.float32, np.float64)
        is_real = only_casts or np.isfinite(array).all()
        if is_float and is_real and array.size and declared.name not in constant:
            varying.append(array)
        else:
            graph.initializer.append(numpy_helper.from_array(array, declared.name))
    if not varying:
        graph.input.append(
            onnx.helper.make_tensor_value_info("unused", onnx.TensorProto.FLOAT, [])
        )
        varying.append(np.zeros(()))
    return varying


def main() -> None:
    folder, supported = Path(sys.argv[1]), set(sys.argv[2:])
    warnings.simplefilter("ignore")
    for case in collect_testcases():
        if case.model is None or not case.data_sets:
            continue
        operators = {node.op_type for node in case.model.graph.node}
        inputs, outputs = (
            [array for array in map(as_array, values) if array is not None]
            for values in case.data_sets[0]
        )
        is_numeric = len(inputs) + len(outputs) == sum(map(len, case.data_sets[0]))
        if not is_numeric or not operators <= supported:
            continue
        lines = [" ".join(sorted(operators)), line(freeze(case.model.graph, inputs))]
        lines += [f"{' '.join(map(str, y.shape))} | {line([y])}" for y in outputs]
        (folder / f"{case.name}.txt").write_text("\n".join(lines))
        (folder / f"{case.name}.onnx").write_bytes(case.model.SerializeToString())


if __name__ == "__main__":
    main()
