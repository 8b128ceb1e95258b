"""Trains a small classifier of grey images, and writes it beside this script.

The images are 8 by 8, and show a ring, a cross or a square. It also writes one of them,
as a PNG and as an array, and a data set of twenty. It needs numpy and onnx.
"""

import struct
import zlib
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[np.float64]

FOLDER = Path(__file__).parent
SIDE = 8
HIDDEN = 12
STEPS = 2000
BATCH = 64
NOISE = 0.12


def shapes() -> Array:
    """One clean image for each class."""
    row, column = np.abs(np.indices((SIDE, SIDE)) - (SIDE - 1) / 2)
    ring = np.abs(np.hypot(row, column) - 3) < 0.7
    cross, square = np.minimum(row, column) < 1, np.maximum(row, column) < 2
    return np.array([ring, cross, square], dtype=np.float64)


def noisy(rng: np.random.Generator, labels: NDArray[np.int64]) -> Array:
    """Images of varying contrast, in 256 levels from 0 to 1."""
    contrast = rng.uniform(0.15, 0.7, (len(labels), 1, 1))
    paper = rng.normal(0.2, NOISE, (len(labels), SIDE, SIDE))
    images: Array = np.round(255 * np.clip(paper + contrast * shapes()[labels], 0, 1))
    return images / 255


def train(rng: np.random.Generator) -> dict[str, Array]:
    first, shift = rng.normal(0, 0.1, (SIDE * SIDE, HIDDEN)), np.zeros(HIDDEN)
    second, bias = rng.normal(0, 0.3, (HIDDEN, 3)), np.zeros(3)
    for _ in range(STEPS):
        labels = rng.integers(3, size=BATCH)
        pixels = noisy(rng, labels).reshape(BATCH, -1)
        hidden = np.maximum(pixels @ first + shift, 0)
        odds = np.exp(hidden @ second + bias)
        error = (odds / odds.sum(1, keepdims=True) - np.eye(3)[labels]) / BATCH
        inner = error @ second.T * (hidden > 0)
        first, shift = first - 0.1 * pixels.T @ inner, shift - 0.1 * inner.sum(0)
        second, bias = second - 0.1 * hidden.T @ error, bias - 0.1 * error.sum(0)
    return {"first": first, "shift": shift, "second": second, "bias": bias}


def model(weights: dict[str, Array]) -> onnx.ModelProto:
    nodes = [
        helper.make_node("Flatten", ["image"], ["pixels"]),
        helper.make_node("Gemm", ["pixels", "first", "shift"], ["sums"]),
        helper.make_node("Relu", ["sums"], ["hidden"]),
        helper.make_node("Gemm", ["hidden", "second", "bias"], ["scores"]),
    ]
    graph = helper.make_graph(
        nodes,
        "shapes",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 1, SIDE, SIDE])],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [1, 3])],
        [
            numpy_helper.from_array(own.astype(np.float32), name)
            for name, own in weights.items()
        ],
    )
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8
    )


def png(image: Array) -> bytes:
    """In 8-bit grey, with no filter before each row."""
    rows = np.pad(np.round(255 * image).astype(np.uint8), ((0, 0), (1, 0)))
    header = struct.pack(">IIBBBBB", SIDE, SIDE, 8, 0, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes()), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def main() -> None:
    rng = np.random.default_rng(0)
    onnx.save(model(train(rng)), FOLDER / "shapes.onnx")
    labels = np.arange(20) % 3
    images = noisy(rng, labels)[:, None].astype(np.float32)
    np.savez_compressed(FOLDER / "samples.npz", images=images, labels=labels)
    np.save(FOLDER / "ring.npy", images[:1])
    (FOLDER / "ring.png").write_bytes(png(images[0, 0].astype(np.float64)))


if __name__ == "__main__":
    main()
