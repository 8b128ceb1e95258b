"""Prints the CPU time and the peak memory of a run at a usual size, and at ten and a hundred times it.

The problems hold by a wide margin, so the search is short and the size of the input is what counts.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def write_network(path: Path, widths: list[int]) -> None:
    """Dense ReLU layers whose outputs stay below 1 on the unit box."""
    rng = np.random.default_rng(0)
    nodes, weights = [], []
    for layer, shape in enumerate(pairwise(widths)):
        values = (rng.random(shape) / shape[0]).astype(np.float32)
        weights.append(numpy_helper.from_array(values, f"w{layer}"))
        nodes.append(
            helper.make_node("MatMul", [f"t{layer}", f"w{layer}"], [f"z{layer}"])
        )
        nodes.append(helper.make_node("Relu", [f"z{layer}"], [f"t{layer + 1}"]))
    first, last = (
        helper.make_tensor_value_info(f"t{end}", TensorProto.FLOAT, [1, widths[end]])
        for end in (0, len(widths) - 1)
    )
    graph = helper.make_graph(nodes, "dense", [first], [last], weights)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), path
    )


def write_property(path: Path, inputs: int, boxes: int) -> None:
    rng = np.random.default_rng(0)
    names = [*(f"X_{i}" for i in range(inputs)), "Y_0"]
    with path.open("w") as file:
        file.writelines(f"(declare-const {name} Real)\n" for name in names)
        file.write("(assert (>= Y_0 2))\n(assert (or\n")
        for _ in range(boxes):
            lows = enumerate(rng.random(inputs) * 0.9)
            sides = (
                f"(>= X_{i} {low:.8f}) (<= X_{i} {low + 0.1:.8f})" for i, low in lows
            )
            file.write(f"(and {' '.join(sides)})\n")
        file.write("))\n")


def problem(folder: Path, widths: list[int], boxes: int = 1) -> list[str]:
    write_network(folder / "net.onnx", widths)
    write_property(folder / "p.vnnlib", widths[0], boxes)
    return ["verify", "net.onnx", "p.vnnlib", "--expect", "unsat"]


def batch(folder: Path, rows: int) -> list[str]:
    problem(folder, [5, 50, 50, 5])
    (folder / "list.csv").write_text("net.onnx,p.vnnlib,60\n" * rows)
    return ["batch", "list.csv", "-o", "results.jsonl"]


# What grows, its usual size, and how to write the files of a command at any size.
CASES: list[tuple[str, int, Callable[[Path, int], list[str]]]] = [
    (
        "Inputs of a property",
        3072,
        lambda folder, size: problem(folder, [size, 10, 10]),
    ),
    (
        "Boxes of a property",
        1000,
        lambda folder, size: problem(folder, [5, 50, 5], size),
    ),
    (
        "Layers of 256 neurons",
        6,
        lambda folder, size: problem(folder, [256] * (size + 1)),
    ),
    (
        "Neurons behind 784 inputs",
        512,
        lambda folder, size: problem(folder, [784, size, 10]),
    ),
    ("Rows of a batch", 200, batch),
]


def measure(command: list[str], folder: Path) -> tuple[float, float]:
    """CPU seconds and megabytes. A direct child would start with this script's own peak."""
    (folder / "results.jsonl").unlink(missing_ok=True)
    timed = [
        "bash",
        "-c",
        'TIMEFORMAT="%U %S"; time /usr/bin/time -f %M "$@"',
        "-",
        *command,
    ]
    done = subprocess.run(timed, cwd=folder, capture_output=True, text=True, check=True)
    kibibytes, user, system = map(float, done.stderr.split()[-3:])
    return user + system, kibibytes * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--nnprove", default="nnprove", help="its name or its absolute path"
    )
    arguments = parser.parse_args()
    for name, usual, prepare in CASES:
        cells = [name, f"{usual:,}"]
        for size in [usual, 10 * usual, 100 * usual]:
            with tempfile.TemporaryDirectory() as folder:
                command = [
                    arguments.nnprove,
                    *prepare(Path(folder), size),
                    "--threads",
                    "1",
                ]
                seconds, megabytes = min(
                    measure(command, Path(folder)) for _ in range(3)
                )
            cells.append(f"{seconds:.3f} s, {megabytes:.0f} MB")
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
