"""Each construct of the language, on networks simple enough to know the answer."""

import sys

import numpy as np
import pytest
from dnnp_files import HEAD, IDENTITY, on_cube, verify, written
from networks import dense, run
from onnx import TensorProto, helper

import nnprove
from nnprove.properties import And, Exists, Forall, Implies, Network, Symbol, argmax

# With y = x in the unit cube: a claim that holds, and a near one that does not.
CLAIMS = [
    ("y <= 1", "y < 1"),
    ("y >= 0", "y > 0"),
    ("y != 2", "y != [2, 1, 2]"),
    ("y == x", "y == x[:, ::-1]"),
    ("Not(y < [2, 0, 2])", "Not(y < [2, 0.5, 2])"),
    ("~(y == [0, 0, 2])", "~(y == [0, 0, 1])"),
    ("Or(y <= 0.5, (y > 0.5).any())", "Or(y <= 0.5, y > 0.5)"),
    ("np.any(y < [0, 2, 0])", "np.all(y < [0, 2, 0])"),
    ("(y[0, 0] < 0.5) | (y[0][0] >= 0.5)", "(y[0, 0] < 0.5) | (y[(0, 0)] > 0.5)"),
    ("(y >= 0) & True", "(y >= 0) & False"),
    ("And(y[0, k] <= 1 for k in range(3))", "And([y[0, k] <= k for k in range(3)])"),
    ("-1 < y <= 1 < y + 2 != 0", "-1 < y <= 1 < y + 1 != 0"),
    ("Implies(y[0, 0] > 1, False)", "Implies(y[0, 0] >= 1, False)"),
    ("y <= 1 if 2 > 1 else False", "y <= 1 if 2 < 1 else y < 1"),
    (
        "y[0, 0] > 0.5 if x[0, 0] > 0.5 else y <= 1",
        "y > 0.5 if x[0, 0] > 0.5 else y <= 1",
    ),
    (
        "(y - 1 if x[0, 0] > 0.5 else y)[0, 0] <= 0.5",
        "(y - 1 if x > 0.5 else y)[0, 0] <= 0.5",
    ),
    ("-y * 2 + 1 >= -1", "1 - 2 * y >= 0"),
    ("y / 3 * 3 == y", "y * (1 / 3) * 3 >= y"),
    ("y * 0.1 <= 0.1", "y * np.float32(0.1) <= 0.1"),
    ("y / -2 <= 0", "y / -2 >= 0"),
    ("y * [1, 2, 3] <= [[1, 2, 3]]", "y * [1, 2, 3] <= [[3, 2, 1]]"),
    ("y[..., None] - y <= 1", "y[..., None] - y <= 0"),
    ("y[0, -1] == x[0, 2]", "y[0, -1] == x[0, 1]"),
    ("y[:, [2, 0]] == x[:, ::-2]", "y[:, [0, 2]] == x[:, ::-2]"),
    ("y[0, :0] > 5", "y[0, :1] > 5"),
    ("y <= [np.inf, 1, 1]", "y <= [-np.inf, 1, 1]"),
    ("abs(y - 0.25) <= 0.75", "np.abs(y - 0.25) >= 0.125"),
    ("np.fabs(-y) == np.absolute(y)", "abs(y - 1) == y - 1"),
    ("max(y) >= y", "max(y) <= y"),
    ("min(y[0, 0], y[0, 1], 0.5) <= 0.5", "max(y[0, 0], y[0, 1], 0.5) <= 0.5"),
    ("np.amin(y) <= np.mean(y) <= np.amax(y)", "np.mean(y) < np.max(y)"),
    ("sum(y) <= 3", "np.sum(y, axis=1) < 3"),
    ("sum(own for own in y[0]) == y.sum()", "sum([y[0, 0], y[0, 1]], 1) < 3"),
    ("y.sum() <= len(y[0]) * len(x)", "y.sum() < np.shape(x)[1]"),
    ("np.clip(y, 0.25, 0.5) <= 0.5", "np.clip(y, 0.25, np.inf) <= 0.5"),
    (
        "np.where([True, False, False], y, 0).sum() <= 1",
        "np.where([1, 1, 0], y, 0).sum() <= 1",
    ),
    ("y @ [[1, 0], [1, 0], [0, -1]] <= [2, 0]", "y.dot([1, 1, -1]) < 2"),
    ("np.stack([y, -y], 2).reshape(6)[1::2] <= 0", "np.concatenate([y, -y]).T[1] <= 0"),
    ("Implies(y == 0.5, np.argmax(y) == 2)", "Implies(y == 0.5, np.argmax(y) != 2)"),
    ("Implies(y == 0.5, argmin(y) == 1)", "Implies(y == 0.5, argmin(y) != 1)"),
    ("argmax(y + [0, 1, 0]) == 1", "argmax(y + [0, 1, 0]) != 0"),
    ("np.argmax(y) == np.argmin(-y)", "np.argmax(y) == np.argmin(y)"),
    (
        "argmax(y + [0, 0, 1]) == argmax(N([1, 2, 3]))",
        "argmax(y) == argmax(N([1, 2, 3]))",
    ),
    ("(lambda t: t + 1)(y) <= 2", "(lambda t: t + 1)(y) <= 1"),
    ("N(2 * x - 1) >= -1", "N(2 * x - 1) >= 0"),
    ("N(N(x) + 1) >= 1", "N.compose(N)(x) >= 1"),
]


@pytest.mark.parametrize(("true", "false"), CLAIMS)
def test_a_claim_and_its_false_twin(tmp_path, true, false):
    answers = (verify(tmp_path, "y = N(x)\n" + on_cube(own)) for own in (true, false))
    assert [own.verdict for own in answers] == ["unsat", "sat"]


@pytest.mark.parametrize(
    ("formula", "verdict", "holds"),
    [
        ("Exists(x, And(box, y > 0.5))", "sat", True),
        ("Exists(x, And(box, y > 1))", "unsat", False),
        ("Exists(x, Not(Implies(box, y <= 0.5)))", "sat", True),
        ("Not(Exists(x, And(box, y > 0.5)))", "sat", False),
        ("Not(Exists(x, And(box, y > 1)))", "unsat", True),
        ("Not(Forall(x, Implies(box, y <= 0.5)))", "sat", True),
        ("~Forall(x, Implies(box, y <= 1))", "unsat", False),
        ("Forall(x, Not(And(box, y > 1)))", "unsat", True),
        ("Forall(x, Implies(box, Implies(y > 0.5, x > 0.5)))", "unsat", True),
        ("Implies(box, y < 1)", "sat", False),
    ],
)
def test_a_witness_counts_as_the_quantifier_says(tmp_path, formula, verdict, holds):
    answer = verify(tmp_path, f"y, box = N(x), 0 <= x <= 1\n{formula}")
    assert (answer.verdict, answer.holds) == (verdict, holds)


@pytest.mark.parametrize(
    "region",
    [
        "-1 <= 2 * x - 1 <= 1",
        "abs(x - 0.5) <= 0.5",
        "(0 <= x <= 0.25) | (0.75 <= x <= 1)",
    ],
)
def test_a_region_need_not_be_written_as_a_box(tmp_path, region):
    for test, verdict in ("<=", "unsat"), ("<", "sat"):
        body = f"Forall(x, Implies({region}, N(x) {test} 1))"
        assert verify(tmp_path, body).verdict == verdict


def test_any_of_a_constant_that_waits_for_its_network():
    N, x = Network("N"), Symbol("x")
    some = (N(np.array([[1, 0, 1]])) > 0.5).any()
    formula = Forall(x, Implies(And(0 <= x, x <= 1, some), N(x) < 1))
    assert nnprove.verify(IDENTITY, formula).verdict == "sat"


@pytest.mark.parametrize(
    "claim",
    [
        "y * (np.arange(3) == 0 if x[0, 0] > 0.5 else np.arange(3) == 1) <= 0",
        "np.where(~(y > [np.inf, 0.5, 0.5]), 0, y) <= 0",
        "np.sum(y > [np.inf, 0.5, 0.5]) == 0",
    ],
)
def test_a_truth_that_constants_decide_is_no_mask(tmp_path, claim):
    with pytest.raises(nnprove.PropertyError, match="a truth is used as a number"):
        verify(tmp_path, "y = N(x)\n" + on_cube(claim))


def test_several_symbols(tmp_path):
    body = "Forall(x, Forall(z, Implies(And(0 <= x <= 1, 0 <= z <= 1, x <= z), {})))"
    assert verify(tmp_path, body.format("N(x) <= N(z)")).holds
    found = verify(tmp_path, body.format("N(z) - N(x) < 0.5")).inputs
    assert list(found) == ["x", "z"] and (found["z"] - found["x"]).max() >= 0.5


def test_a_symbol_with_a_shape_of_its_own(tmp_path):
    body = (
        't = Symbol("t", ())\nForall(t, Implies(0 <= t <= 1, N(t * [[1, 2, 3]]) < 3))'
    )
    assert verify(tmp_path, body).witness == 1


def test_several_networks_on_one_input(tmp_path):
    networks = {"N": IDENTITY, "M": dense(np.diag([1, 2, 1]))}
    head = 'M = Network("M")\n'
    assert verify(tmp_path, head + on_cube("N(x) <= M(x)"), networks).holds
    x = verify(
        tmp_path, head + on_cube("argmax(N(x)) == argmax(M(x))"), networks
    ).witness
    assert ((x == x.max()) & (x * [1, 2, 1] < (x * [1, 2, 1]).max())).any()


def test_slices_count_operations_from_the_input():
    # Input, Flatten, MatMul, Relu, MatMul.
    N = nnprove.Network(dense([[1, -1]], [[2], [3]]))
    assert N[:3]([[2]]).tolist() == N[:-2]([[2]]).tolist() == [[2, -2]]
    assert N[:-1]([[2]]).tolist() == [[2, 0]]
    assert N[1:]([[2]]) == N[:9]([[2]]) == N[3:].compose(N[:3])([[2]]) == 4
    assert N[3:]([[1, -1]]) == 2 and N[-1:]([[1, -1]]) == -1
    x = Symbol("x")
    for part, holds in (N[3:], True), (N[-1:], False):
        assert (
            nnprove.verify(Forall(x, Implies(abs(x) <= 1, part(x) >= 0))).holds == holds
        )


def test_a_cut_of_branches_has_several_outputs():
    edges = [
        ("Neg", "x", "a"),
        ("Abs", "x", "b"),
        ("Relu", "a", "y"),
        ("Sigmoid", "b", "z"),
    ]
    x, y, z = (
        helper.make_tensor_value_info(own, TensorProto.FLOAT, [1, 1]) for own in "xyz"
    )
    nodes = [helper.make_node(op, [a], [b]) for op, a, b in edges]
    graph = helper.make_graph(nodes, "branches", [x], [y, z])
    N = nnprove.Network(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)])
    )
    assert [N[:-1, 0]([[2]]), N[:2, 1]([[2]]), N[0]([[-2]]), N[1]([[0]])] == [
        -2,
        2,
        2,
        0.5,
    ]
    x = Symbol("x")
    assert nnprove.verify(
        Forall(x, Implies(abs(x) <= 1, N[:2](x)[0] <= N[:2, 1](x)))
    ).holds


def test_parameters_images_and_ordinary_python(tmp_path):
    np.save(tmp_path / "centre.npy", np.float32([0.25, 0.75, 0.25]))
    body = """
from pathlib import Path
def ball(centre, radius):
    return centre - radius <= input <= centre + radius
centre = Image(Parameter("file", Path, __path__.parent / "centre.npy"))
assert N.input_shape == ((1, 3),) and N.input_details[0].dtype == np.float32
radius = Parameter("radius", default=0) + Parameter("more", type=float, default=0.0)
Forall(input, Implies(ball(centre, radius), np.argmax(N(centre)) == np.argmax(N(input))))"""
    for given, holds in (
        ({}, True),
        ({"radius": "0.25"}, True),
        ({"more": "1/3"}, False),
    ):
        assert verify(tmp_path, body, parameters=given).holds == holds


@pytest.mark.parametrize(
    "head",
    [
        "",
        "import dnnv.properties\nForall = dnnv.properties.Forall\n",
        "from dnnv import properties as p\nImplies = p.Implies\n",
        "from nnprove.properties import *\n",
        '"""A docstring with $\\phi \\le 1$."""\n',
    ],
)
def test_the_names_are_there_with_any_import_or_none(tmp_path, head):
    path = written(tmp_path, on_cube('Network("any")(x) <= 1'), head, "property.dnnp")
    assert nnprove.verify(IDENTITY, path).holds
    assert "dnnv" not in sys.modules


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(tmp_path, encoding):
    path = tmp_path / "property.py"
    path.write_text(f"{HEAD}# größer\n{on_cube('N(x) <= 1')}", encoding, newline="\r\n")
    assert nnprove.verify(IDENTITY, path).holds
    path.write_text(f"{HEAD}# größer\n1 / 0", encoding, newline="\r\n")
    with pytest.raises(nnprove.PropertyError, match=r"5 \| 1 / 0\n"):
        nnprove.verify(IDENTITY, path)


def test_a_formula_in_ordinary_python():
    model = dense(np.diag([1, 2, 4]))
    x, N, bound = Symbol("x"), Network("N"), np.ones((1, 3))
    box = And(0 <= x, x <= bound)
    bound[:] = 9
    assert nnprove.verify(model, Forall(x, Implies(box, N(x) <= 4))).holds
    found = nnprove.verify({"N": model}, Exists(x, box & (argmax(N(x)) != 2))).witness
    assert found.shape == (1, 3) and run(model, found)[0, 2] < run(model, found).max()


def test_rate_and_reach_take_the_premise_as_their_region(tmp_path):
    path = written(tmp_path, on_cube("N(x)[0, 0] <= 0.75"))
    rate = nnprove.rate(IDENTITY, path, width=0.01, threads=1)
    assert 0.24 <= rate.lower <= 0.25 <= rate.upper <= 0.26
    reach = nnprove.reach(IDENTITY, path)
    assert np.allclose([reach.lower, reach.upper], [[[0] * 3], [[1] * 3]], atol=1e-6)
