"""Small ONNX models, and ONNX Runtime as their oracle."""

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper


def dense(*matrices, activation="Relu", shape=None):
    """Layers without a bias. Each matrix is inputs by outputs."""
    nodes, last = [helper.make_node("Flatten", ["x"], ["t"])], "t"
    for rank in range(len(matrices)):
        if rank:
            nodes.append(helper.make_node(activation, [last], [last := f"a{rank}"]))
        nodes.append(
            helper.make_node("MatMul", [last, f"w{rank}"], [last := f"z{rank}"])
        )
    nodes[-1].output[0] = "y"
    weights = [
        numpy_helper.from_array(np.float32(m), f"w{i}") for i, m in enumerate(matrices)
    ]
    x = helper.make_tensor_value_info(
        "x", TensorProto.FLOAT, shape or [1, len(matrices[0])]
    )
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, len(matrices[-1][0])])
    graph = helper.make_graph(nodes, "test", [x], [y], weights)
    return helper.make_model(
        graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]
    )


def run(model, x):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return session.run(None, {"x": np.float32(x)})[0]


def on_cube(inputs, condition, outputs=1, low=0):
    """VNN-LIB with every input from `low` to 1."""
    lines = [f"(declare-const Y_{i} Real)" for i in range(outputs)]
    for i in range(inputs):
        lines.append(
            f"(declare-const X_{i} Real)(assert (and (>= X_{i} {low}) (<= X_{i} 1)))"
        )
    return "\n".join([*lines, f"(assert {condition})"])


def hard():
    """A network and a property that no search finishes."""
    rng = np.random.default_rng(0)
    matrices = [rng.normal(size=(30, 30)) * 0.3 for _ in range(12)]
    return dense(*matrices, rng.normal(size=(30, 1))), on_cube(
        30, "(>= Y_0 1000)", low=-1
    )
