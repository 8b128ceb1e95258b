"""Queries in VNN-LIB 2.0."""

import numpy as np
import pytest
from networks import dense, run

import nnprove

NETWORKS = {"f": dense([[1], [1]]), "g": dense([[1], [0.5]])}


def differing_by(gap, sort="real"):
    return f"""(vnnlib-version <2.0>)
    (declare-network f (declare-input A {sort} [1, 2]) (declare-output Y {sort} [1]))
    (declare-network g (declare-input B {sort} [1, 2]) (declare-output Z {sort} [1]))
    (assert (and (>= A[0,0] 0.0) (<= A[0,0] 1.0) (>= A[0,1] 0.0) (<= A[0,1] 1.0)))
    (assert (and (== A[0,0] B[0,0]) (== A[0,1] B[0,1])))
    (assert (>= (- Y[0] Z[0]) {gap}))"""


def test_a_witness_has_the_declared_names():
    assert nnprove.verify(NETWORKS, differing_by(0.6)).holds
    answer = nnprove.verify(NETWORKS, differing_by(0.4, "float32"))
    assert (answer.verdict, answer.arithmetic) == ("sat", "float")
    assert np.array_equal(answer.inputs["A"], answer.inputs["B"])
    assert answer.outputs["Y"] == run(NETWORKS["f"], answer.inputs["A"])[0]
    assert answer.outputs["Z"] == run(NETWORKS["g"], answer.inputs["B"])[0]


def test_rate_reach_and_batch_take_them(tmp_path):
    query = differing_by(0.375, "float32")
    rate = nnprove.rate(NETWORKS, query)
    assert 0.23 < rate.lower <= 0.25 <= rate.upper < 0.27
    assert nnprove.reach(NETWORKS, query).upper == pytest.approx([2, 1.5])
    for name, model in NETWORKS.items():
        (tmp_path / f"{name}.onnx").write_bytes(model.SerializeToString())
    (tmp_path / "q.vnnlib").write_text(query)
    rows = tmp_path / "rows.csv"
    rows.write_text("\"[('f', 'f.onnx'), ('g', 'g.onnx')]\",q.vnnlib,60\n")
    assert [answer.verdict for answer in nnprove.batch(rows)] == ["sat"]


@pytest.mark.parametrize(
    ("networks", "cause"),
    [
        (NETWORKS["f"], "no model is given for the network `g`"),
        ({**NETWORKS, "h": NETWORKS["f"]}, "no such network"),
        ({}, "is empty"),
    ],
)
def test_the_networks_must_be_the_declared_ones(networks, cause):
    with pytest.raises(nnprove.InputError, match=cause):
        nnprove.verify(networks, differing_by(0.6))
