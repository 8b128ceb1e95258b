"""Writes the networks and queries of docs/relational.md beside this script.

It needs numpy and onnx, and `cruise.onnx` in the folder above.
"""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[np.float64]

FOLDER = Path(__file__).parent

EQUIVALENCE = """\
; Can float16 weights move the cruise control's acceleration by 0.02 m/s^2 or more?
(vnnlib-version <2.0>)
(declare-network original
  (declare-input X real [3])
  (declare-output Y real [1]))
(declare-network small (isomorphic-to original)
  (declare-input X_small real [3])
  (declare-output Y_small real [1]))

; The gap (m), our own speed (m/s) and the closing speed (m/s), over their whole ranges.
(assert (and (>= X[0] 0.0) (<= X[0] 120.0) (== X_small[0] X[0])))
(assert (and (>= X[1] 0.0) (<= X[1] 36.0) (== X_small[1] X[1])))
(assert (and (>= X[2] -10.0) (<= X[2] 10.0) (== X_small[2] X[2])))

(assert (or (>= (- Y_small[0] Y[0]) 0.02) (>= (- Y[0] Y_small[0]) 0.02)))
"""

MONOTONICITY = """\
; When following closely, can 1 to 5 m more room fail to raise the acceleration?
(vnnlib-version <2.0>)
(declare-network near
  (declare-input X real [3])
  (declare-output Y real [1]))
(declare-network far (equal-to near)
  (declare-input X_far real [3])
  (declare-output Y_far real [1]))

(assert (and (>= X[0] 25.0) (<= X[0] 45.0)))
(assert (and (>= X_far[0] (+ X[0] 1.0)) (<= X_far[0] (+ X[0] 5.0))))
(assert (and (>= X[1] 20.0) (<= X[1] 25.0) (== X_far[1] X[1])))
(assert (and (>= X[2] 0.0) (<= X[2] 3.0) (== X_far[2] X[2])))

(assert (<= Y_far[0] Y[0]))
"""

SAME_APPLICANT = "\n".join(
    f"(assert (and (>= A[{i}] 0.0) (<= A[{i}] 1.0) (== B[{i}] A[{i}])))"
    for i in range(5)
)

FAIRNESS = f"""\
; Can the group alone turn a clear yes (a score of 0.1 or more) into a no, or the reverse?
(vnnlib-version <2.0>)
(declare-network a
  (declare-input A real [6])
  (declare-output Score_a real [1]))
(declare-network b (equal-to a)
  (declare-input B real [6])
  (declare-output Score_b real [1]))

; The same income, savings, debt, amount and years in work, each scaled to [0, 1].
{SAME_APPLICANT}
; The protected attribute.
(assert (and (== A[5] 0.0) (== B[5] 1.0)))

(assert (or (and (>= Score_a[0] 0.1) (<= Score_b[0] 0.0))
            (and (>= Score_b[0] 0.1) (<= Score_a[0] 0.0))))
"""


def with_float16_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Rounds each constant to float16, and keeps it in a float32 tensor."""
    for tensor in model.graph.initializer:
        rounded = numpy_helper.to_array(tensor).astype(np.float16).astype(np.float32)
        tensor.CopyFrom(numpy_helper.from_array(rounded, tensor.name))
    return model


def past_decisions(applicants: Array) -> Array:
    """Made-up decisions that favour one group."""
    income, savings, debt, amount, years, group = applicants.T
    merit = income + 0.5 * savings + 0.3 * years - debt - amount * (1.5 - income)
    return np.asarray(merit + 0.1 * group > 0.0, dtype=np.float64)[:, None]


def train_lender(penalty: float) -> list[Array]:
    """Logistic regression through 32 ReLUs, with a `penalty` on the weights of the group."""
    random = np.random.default_rng(0)
    w1, b1 = random.normal(0.0, 0.5, (6, 32)), np.zeros(32)
    w2, b2 = random.normal(0.0, 0.2, (32, 1)), np.zeros(1)
    for _ in range(4000):
        applicants = random.uniform(0.0, 1.0, (256, 6))
        applicants[:, 5] = applicants[:, 5].round()
        hidden = np.maximum(applicants @ w1 + b1, 0.0)
        error = (
            1 / (1 + np.exp(-(hidden @ w2 + b2))) - past_decisions(applicants)
        ) / 256
        back = (error @ w2.T) * (hidden > 0.0)
        w2 -= 0.1 * hidden.T @ error
        b2 -= 0.1 * error.sum(axis=0)
        w1 -= 0.1 * applicants.T @ back
        b1 -= 0.1 * back.sum(axis=0)
        w1[5] *= 1.0 - penalty
    return [w1, b1, w2, b2]


def lender(penalty: float) -> onnx.ModelProto:
    constants = zip(["w1", "b1", "w2", "b2"], train_lender(penalty), strict=True)
    graph = helper.make_graph(
        [
            helper.make_node("Gemm", ["applicant", "w1", "b1"], ["sum"]),
            helper.make_node("Relu", ["sum"], ["hidden"]),
            helper.make_node("Gemm", ["hidden", "w2", "b2"], ["score"]),
        ],
        "lender",
        [helper.make_tensor_value_info("applicant", TensorProto.FLOAT, [1, 6])],
        [helper.make_tensor_value_info("score", TensorProto.FLOAT, [1, 1])],
        [
            numpy_helper.from_array(values.astype(np.float32), name)
            for name, values in constants
        ],
    )
    return helper.make_model(
        graph,
        producer_name="make_relational.py",
        opset_imports=[helper.make_opsetid("", 13)],
        ir_version=8,
    )


def main() -> None:
    models = {
        "cruise_float16": with_float16_weights(
            onnx.load(FOLDER.parent / "cruise.onnx")
        ),
        "lender": lender(penalty=0.0),
        "fair_lender": lender(penalty=0.5),
    }
    for name, model in models.items():
        onnx.checker.check_model(model, full_check=True)
        onnx.save(model, FOLDER / f"{name}.onnx")
    queries = {
        "equivalence": EQUIVALENCE,
        "monotonicity": MONOTONICITY,
        "fairness": FAIRNESS,
    }
    for name, text in queries.items():
        (FOLDER / f"{name}.vnnlib").write_text(text)


if __name__ == "__main__":
    main()
