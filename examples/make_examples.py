"""Trains a small adaptive cruise control, and writes it beside this script.

It also writes two properties and their instance list. It needs numpy and onnx.
"""

from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[np.float64]
Layer = tuple[Array, Array]

FOLDER = Path(__file__).parent

# The gap to the car ahead (m), our own speed (m/s) and the closing speed (m/s).
LOW = np.array([0.0, 0.0, -10.0])
HIGH = np.array([120.0, 36.0, 10.0])
CENTRE = (LOW + HIGH) / 2
HALF_RANGE = (HIGH - LOW) / 2

WIDTHS = [3, 24, 24, 1]
STEPS = 6000
BATCH = 256

VARIABLES = """\
(declare-const X_0 Real) ; the gap to the car ahead, in m
(declare-const X_1 Real) ; our own speed, in m/s
(declare-const X_2 Real) ; the closing speed, in m/s: positive while the gap shrinks
(declare-const Y_0 Real) ; the acceleration that the network asks for, in m/s^2
"""

BRAKES_WHEN_CLOSE = f"""\
; Within one second of the car ahead and not falling back, the controller always
; brakes by more than 1 m/s^2. This holds, so the answer is unsat.

{VARIABLES}
; At 10 to 36 m/s, with a gap of at most one second's travel.
(assert (and (>= X_0 0.0) (<= X_0 36.0)))
(assert (and (>= X_1 10.0) (<= X_1 36.0)))
(assert (and (>= X_2 0.0) (<= X_2 10.0)))
(assert (<= X_0 X_1))

; Unsafe: it brakes by 1 m/s^2 or less.
(assert (>= Y_0 -1.0))
"""

NEVER_BRAKES_HARD = f"""\
; With 50 m or more to the car ahead, the controller never brakes by 2 m/s^2 or more.
; This fails at high speed while closing in, so the answer is sat, with such an input.

{VARIABLES}
; At up to 30 m/s, and within 5 m/s of the speed of the car ahead.
(assert (and (>= X_0 50.0) (<= X_0 120.0)))
(assert (and (>= X_1 0.0) (<= X_1 30.0)))
(assert (and (>= X_2 -5.0) (<= X_2 5.0)))

; Unsafe: it brakes by 2 m/s^2 or more.
(assert (<= Y_0 -2.0))
"""

PROPERTIES = {
    "brakes_when_close.vnnlib": BRAKES_WHEN_CLOSE,
    "never_brakes_hard.vnnlib": NEVER_BRAKES_HARD,
}


def control_law(states: Array) -> Array:
    """Cruises at 30 m/s, but stays 5 m plus 1.8 s behind the car ahead."""
    gap, speed, closing = states.T
    follow = 0.1 * (gap - 5.0 - 1.8 * speed) - 0.4 * closing
    cruise = 0.4 * (30.0 - speed)
    acceleration: Array = np.clip(np.minimum(follow, cruise), -5.0, 2.0)
    return acceleration[:, None]


def gradients(layers: list[Layer], states: Array) -> list[Array]:
    """Of half the mean squared error, for each weight and bias in order."""
    values = [(states - CENTRE) / HALF_RANGE]
    for weight, bias in layers[:-1]:
        values.append(np.maximum(values[-1] @ weight + bias, 0.0))
    weight, bias = layers[-1]
    error = (values[-1] @ weight + bias - control_law(states)) / len(states)
    result: list[Array] = []
    for (weight, _), value in zip(layers[::-1], values[::-1], strict=True):
        result = [value.T @ error, error.sum(axis=0), *result]
        error = (error @ weight.T) * (value > 0.0)
    return result


def train(random: np.random.Generator) -> list[Layer]:
    """Imitates the control law with Adam, on fresh samples at every step."""
    layers = [
        (random.normal(0.0, np.sqrt(2 / rows), (rows, columns)), np.zeros(columns))
        for rows, columns in pairwise(WIDTHS)
    ]
    state = [(p, np.zeros_like(p), np.zeros_like(p)) for layer in layers for p in layer]
    for step in range(1, STEPS + 1):
        rate = 0.01 * (1 - step / STEPS) * np.sqrt(1 - 0.999**step) / (1 - 0.9**step)
        slopes = gradients(layers, random.uniform(LOW, HIGH, (BATCH, len(LOW))))
        for (parameter, mean, square), slope in zip(state, slopes, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.001 * (slope**2 - square)
            parameter -= rate * mean / (np.sqrt(square) + 1e-8)
    return layers


def to_onnx(layers: list[Layer]) -> onnx.ModelProto:
    """The graph normalises its inputs, so that properties can use physical units."""
    constants: dict[str, Array] = {"centre": CENTRE, "half_range": HALF_RANGE}
    nodes = [
        helper.make_node("Sub", ["state", "centre"], ["centred"]),
        helper.make_node("Div", ["centred", "half_range"], ["layer0"]),
    ]
    for n, (weight, bias) in enumerate(layers, 1):
        constants |= {f"weight{n}": weight, f"bias{n}": bias}
        inputs = [f"layer{n - 1}", f"weight{n}", f"bias{n}"]
        if n == len(layers):
            nodes.append(helper.make_node("Gemm", inputs, ["acceleration"]))
        else:
            nodes.append(helper.make_node("Gemm", inputs, [f"sum{n}"]))
            nodes.append(helper.make_node("Relu", [f"sum{n}"], [f"layer{n}"]))
    graph = helper.make_graph(
        nodes,
        "cruise",
        [helper.make_tensor_value_info("state", TensorProto.FLOAT, [1, len(LOW)])],
        [helper.make_tensor_value_info("acceleration", TensorProto.FLOAT, [1, 1])],
        [
            numpy_helper.from_array(values.astype(np.float32), name)
            for name, values in constants.items()
        ],
    )
    return helper.make_model(
        graph,
        producer_name="make_examples.py",
        opset_imports=[helper.make_opsetid("", 13)],
        ir_version=8,
    )


def main() -> None:
    model = to_onnx(train(np.random.default_rng(0)))
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, FOLDER / "cruise.onnx")
    for name, text in PROPERTIES.items():
        (FOLDER / name).write_text(text)
    rows = [f"cruise.onnx,{name},60\n" for name in PROPERTIES]
    (FOLDER / "instances.csv").write_text("".join(rows))


if __name__ == "__main__":
    main()
