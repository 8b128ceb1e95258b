"""Bounds how far float16 weights move a network's output, with and without difference bounds.

The network is a chain of MatMul, Add and Relu, and the region the box of a VNN-LIB 1 file. Shuffling
the second network's neurons changes none of its outputs, but leaves no layer a twin.
"""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper


def rounded(path: Path, shuffles: bool) -> onnx.ModelProto:
    """The model with float16 weights."""
    model, random = onnx.load(path), np.random.default_rng(0)
    values = {
        tensor.name: numpy_helper.to_array(tensor).astype(np.float16).astype(np.float32)
        for tensor in model.graph.initializer
    }
    weights, biases = (
        [node.input[1] for node in model.graph.node if node.op_type == kind]
        for kind in ("MatMul", "Add")
    )
    for before, bias, after in zip(
        weights, biases, weights[1:] if shuffles else [], strict=False
    ):
        order = random.permutation(len(values[after]))
        values[before], values[bias] = (
            values[before][:, order],
            values[bias][..., order],
        )
        values[after] = values[after][order]
    for tensor in model.graph.initializer:
        tensor.CopyFrom(numpy_helper.from_array(values[tensor.name], tensor.name))
    return model


def query(region: str) -> str:
    """Two networks on one input in the box."""
    inputs, outputs = (
        len(re.findall(rf"declare-const {name}_", region)) for name in "XY"
    )
    lines = ["(vnnlib-version <2.0>)"]
    for name in "fg":
        tensors = f"(declare-input X_{name} real [{inputs}]) (declare-output Y_{name} real [{outputs}])"
        lines.append(f"(declare-network {name} {tensors})")
    for relation, index, value in re.findall(
        r"\(assert \(([<>]=) X_(\d+) ([^ )]+)\)\)", region
    ):
        lines.append(f"(assert ({relation} X_f[{index}] {value}))")
    lines += [f"(assert (== X_g[{index}] X_f[{index}]))" for index in range(inputs)]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", type=Path)
    parser.add_argument("region", type=Path)
    parser.add_argument("--nnprove", default="nnprove")
    parser.add_argument("--output", type=int, default=0)
    parser.add_argument("--seconds", nargs="+", default=["0.1", "1", "10"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        both, second = Path(folder, "both.vnnlib"), Path(folder, "second.onnx")
        both.write_text(query(arguments.region.read_text()))
        command = [arguments.nnprove, "bound", str(both), "--json", "--width", "1e-12"]
        command += ["--network", f"f={arguments.network}", "--network", f"g={second}"]
        command += ["--maximize", f"Y_g[{arguments.output}] - Y_f[{arguments.output}]"]
        for name, shuffles in (("with", False), ("without", True)):
            onnx.save(rounded(arguments.network, shuffles), second)
            for seconds in arguments.seconds:
                run = subprocess.run(
                    [*command, "--timeout", seconds],
                    stdout=subprocess.PIPE,
                    check=False,
                )
                answer = json.loads(run.stdout)
                print(
                    f"{name:8} {seconds:>5} s: proved {answer['upper']}, found {answer['lower']}"
                )


if __name__ == "__main__":
    main()
