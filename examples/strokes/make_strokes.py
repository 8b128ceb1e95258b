"""Trains a small binarized network that tells strokes apart, and writes it beside this script.

The images are 6 by 6, with -1 for paper and 1 for ink. It needs numpy and onnx.
"""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[np.float64]

FOLDER = Path(__file__).parent
SIDE = 6
HIDDEN = 8
STEPS = 4000
BATCH = 128
NOISE = 0.08
EPSILON = 1e-5


def strokes() -> Array:
    """One clean image for each class: a bar, a pole and a diagonal."""
    row, column = np.indices((SIDE, SIDE))
    inked = [row // 2 == 1, column // 2 == 1, (column - row == 0) | (column - row == 1)]
    return np.where(np.array(inked), 1.0, -1.0).reshape(3, -1)


def noisy(rng: np.random.Generator, count: int) -> tuple[Array, NDArray[np.int64]]:
    labels = rng.integers(3, size=count)
    flips = np.where(rng.random((count, SIDE * SIDE)) < NOISE, -1.0, 1.0)
    return strokes()[labels] * flips, labels


def train(rng: np.random.Generator) -> dict[str, Array]:
    """Gradient descent on real weights, of which the network sees only the signs."""
    first = rng.uniform(-0.1, 0.1, (SIDE * SIDE, HIDDEN))
    second = rng.uniform(-0.1, 0.1, (HIDDEN, 3))
    shift, bias = np.zeros(HIDDEN), np.zeros(3)
    for _ in range(STEPS):
        images, labels = noisy(rng, BATCH)
        sums = images @ np.sign(first)
        normal = (sums - sums.mean(0)) / sums.std(0) + shift
        scores = np.sign(normal) @ np.sign(second) + bias
        chances = np.exp(scores) / np.exp(scores).sum(1, keepdims=True)
        error = (chances - np.eye(3)[labels]) / BATCH
        # Sign passes the gradient on where its argument is small.
        inner = error @ np.sign(second).T * (np.abs(normal) < 1)
        first = np.clip(first - 0.5 * images.T @ inner / sums.std(0), -1, 1)
        second = np.clip(second - 0.05 * np.sign(normal).T @ error, -1, 1)
        shift, bias = shift - 0.05 * inner.sum(0), bias - 0.05 * error.sum(0)
    sums = noisy(rng, 10_000)[0] @ np.sign(first)
    norm = {
        "scale": np.ones(HIDDEN),
        "shift": shift,
        "mean": sums.mean(0),
        "variance": sums.var(0),
    }
    return {"first": np.sign(first), "second": np.sign(second), "bias": bias} | norm


def model(weights: dict[str, Array]) -> onnx.ModelProto:
    norm = ["sums", "scale", "shift", "mean", "variance"]
    nodes = [
        helper.make_node("MatMul", ["image", "first"], ["sums"]),
        helper.make_node("BatchNormalization", norm, ["normal"], epsilon=EPSILON),
        helper.make_node("Sign", ["normal"], ["hidden"]),
        helper.make_node("Gemm", ["hidden", "second", "bias"], ["scores"]),
    ]
    graph = helper.make_graph(
        nodes,
        "strokes",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, SIDE * SIDE])],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [1, 3])],
        [
            numpy_helper.from_array(own.astype(np.float32), name)
            for name, own in weights.items()
        ],
    )
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 15)], ir_version=8
    )


def main() -> None:
    onnx.save(model(train(np.random.default_rng(0))), FOLDER / "strokes.onnx")
    np.savetxt(
        FOLDER / "bar.csv", strokes()[0].reshape(SIDE, SIDE), fmt="%d", delimiter=","
    )


if __name__ == "__main__":
    main()
