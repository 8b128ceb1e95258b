import itertools
from fractions import Fraction

import numpy as np
import pytest
from networks import dense, on_cube, run

import nnprove

#: Y_0 = X_0 + X_1.
ADDER = dense([[1], [1]])
#: Each class scores its own input.
MIRROR = dense(np.eye(2))


def test_a_network_is_a_path_bytes_or_a_model(tmp_path):
    path = tmp_path / "adder.onnx"
    path.write_bytes(ADDER.SerializeToString())
    for source in (path, str(path), path.read_bytes(), ADDER, nnprove.Network(ADDER)):
        assert nnprove.verify(source, on_cube(2, "(>= Y_0 2.5)")).holds is True
    assert repr(nnprove.Network(ADDER)) == "Network(float32[1, 2] -> float32[1, 1])"


def test_a_witness_has_the_inputs_shape_and_replays():
    model = dense(
        np.random.default_rng(1).normal(size=(6, 4)), np.ones((4, 1)), shape=[1, 2, 3]
    )
    answer = nnprove.verify(model, on_cube(6, "(>= Y_0 1)"))
    assert (answer.verdict, answer.holds) == ("sat", False)
    assert (answer.witness.shape, answer.witness.dtype) == ((1, 2, 3), np.float32)
    assert run(model, answer.witness) >= 1
    assert np.allclose(run(model, answer.witness), answer.output)
    assert repr(answer).startswith("Answer(sat, x=[[[")
    with pytest.raises(TypeError, match="holds"):
        bool(answer)


def test_a_ball_is_exact_at_its_boundary():
    def verdict(epsilon, **more):
        return nnprove.verify(
            MIRROR, center=[0.75, 0.25], epsilon=epsilon, **more
        ).verdict

    assert [verdict(own) for own in (0.2499, 0.25, Fraction(1, 4), "1/5")] == [
        "unsat", "sat", "sat", "unsat",
    ]  # fmt: skip
    assert verdict(np.array([0.4, 0.05])) == "unsat"
    assert verdict(0.2, label=1) == "sat"
    assert verdict(0.2, mean=[0.2, 0]) == "sat"


def test_radius_brackets_the_distance_to_the_boundary():
    bracket = nnprove.radius(MIRROR, np.float32([[0.75, 0.25]]))
    assert 0.2497 < bracket.lower <= 0.25 <= bracket.upper < 0.2503
    assert bracket.witness[0, 1] >= bracket.witness[0, 0]
    assert (
        nnprove.radius(dense([[1, 0], [0, 0.1]]), [1, 0.5], clip=(0.5, 1)).upper
        == np.inf
    )


def test_accuracy_counts_each_sample():
    x, y = [[1, 0], [0.6, 0.5], [0, 1], [0, 1]], [0, 0, 1, 0]
    report = nnprove.accuracy(MIRROR, x, y, 0.1)
    assert (report.clean, report.attacked, report.certified) == (0.75, 0.5, 0.5)
    assert report.verdicts == ("unsat", "sat", "unsat", "misclassified")
    assert nnprove.accuracy(MIRROR, x[:1], y[:1], 0.1).certified == 1


def test_reach_gives_ranges_and_stars():
    model = dense([[1, 1], [1, -1]], np.eye(2))
    result = nnprove.reach(
        model, on_cube(2, "(>= Y_0 1.5)", 2), method="exact", stars=True
    )
    assert np.allclose([result.lower, result.upper], [[[0, 0]], [[2, 1]]])
    assert any([1.25, 0.25] in star for star in result.stars)
    assert any([0.875, 0.75] in star for star in result.counterexamples)
    assert not any([0.25, 0.5] in star for star in result.counterexamples)
    empty = nnprove.reach(model, on_cube(2, "(>= X_0 2)", 2))
    assert (empty.lower > empty.upper).all()


def test_a_star_is_mapped_cut_and_sampled():
    star = nnprove.Star([0, 0], [1, 1]).affine([[1, 1]], [-1]).intersect([1], 0.5)
    assert np.allclose(star.range(0), (-1, 0.5))
    assert (star.sample(20) <= 0.5).all()
    assert star.intersect([1], -2).is_empty()
    assert sorted(round(own.range(0)[0]) for own in star.sign(0)) == [-1, 1]
    with pytest.raises(nnprove.InputError, match="no coordinate 1"):
        star.range(1)


def test_rate_holds_the_area_and_its_guard_knows_where(tmp_path):
    result = nnprove.rate(ADDER, on_cube(2, "(>= Y_0 1.5)"), width=1e-4, regions=True)
    assert result.lower <= 1 / 8 <= result.upper <= result.lower + 1e-4
    result.guard.save(tmp_path / "regions")
    guard = nnprove.Guard(tmp_path / "regions", ADDER)
    states = [[0.1, 0.2], [0.9, 0.95], [2, 0]]
    assert [guard.status(own) for own in states] == ["safe", "violating", "outside"]
    with pytest.raises(nnprove.InputError, match="another network"):
        nnprove.Guard(tmp_path / "regions", MIRROR)
    with pytest.raises(nnprove.InputError, match="3 values"):
        guard.is_safe([0, 0, 0])


def test_rate_takes_a_distribution_and_a_union():
    upper_half = {
        "default": {"histogram": {"edges": np.array([0, 0.5, 1]), "weights": [0, 1]}}
    }
    result = nnprove.rate(ADDER, on_cube(2, "(>= Y_0 1.5)"), distribution=upper_half)
    assert 0.49 < result.lower <= 0.5 <= result.upper < 0.51
    both = nnprove.rate(ADDER, [on_cube(2, "(>= Y_0 1.5)"), on_cube(2, "(<= Y_0 0.5)")])
    assert 0.24 < both.lower <= 0.25 <= both.upper < 0.26


def test_binary_questions_agree_with_enumeration(tmp_path):
    rng = np.random.default_rng(3)
    first, second = rng.choice([-1, 1], (9, 5)), rng.choice([-1, 1], (5, 2)) * [1, 1.1]
    model = dense(first, second, activation="Sign", shape=[1, 3, 3])
    center = rng.choice([-1.0, 1.0], (3, 3))
    space = np.array(list(itertools.product([-1, 1], repeat=9)))
    classes = (np.sign(space @ first) @ second).argmax(axis=1)
    distances = (space != center.ravel()).sum(axis=1)
    wrong = classes != classes[distances == 0]
    expected = tuple(int((wrong & (distances == d)).sum()) for d in range(4))
    assert sum(expected) > 0

    assert nnprove.count(model, center, 3).by_distance == expected
    nnprove.compile(model, center, 3, method="learn").save(tmp_path / "diagram")
    assert nnprove.Diagram(tmp_path / "diagram").count().misclassified == sum(expected)
    diagram = nnprove.compile(model, center, 3)
    assert diagram.within(2).count().misclassified == sum(expected[:3])
    assert (diagram.nearest() != center).sum() == distances[wrong].min()
    assert diagram.failures(999).shape == (sum(expected), 3, 3)
    assert {diagram.classify(own) for own in diagram.sample(9)} == {classes[wrong][0]}
    assert nnprove.verify(model, center=center, radius=3).witness.shape == (1, 3, 3)

    explanation = nnprove.explain(model, center, shortest=True)
    fixed = explanation.fixed.ravel()
    agrees = (space[:, fixed] == center.ravel()[fixed]).all(axis=1)
    assert (classes[agrees] == explanation.label).all() and agrees.sum() > 1


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((b"junk", "p"), {}, "not an ONNX model"),
        ((3, "p"), {}, "no network"),
        ((ADDER, 3), {}, "no property"),
        ((ADDER, "absent.vnnlib"), {}, "cannot be read"),
        ((ADDER,), {}, "missing"),
        ((MIRROR,), {"center": [1, 2, 3], "epsilon": 1}, "shape"),
        ((MIRROR,), {"center": [1, np.nan], "epsilon": 1}, "finite|NaN"),
        ((MIRROR,), {"center": ["a", "b"], "epsilon": 1}, "real numbers"),
        ((MIRROR,), {"center": [1, 2]}, "epsilon"),
        ((MIRROR,), {"center": [1, 2], "epsilon": -1}, "negative"),
        ((MIRROR,), {"center": [1, 2], "epsilon": 1, "label": -1}, "label"),
        ((ADDER, "p"), {"label": 1}, "center"),
        ((ADDER, "p"), {"timeout": float("nan")}, "timeout"),
        ((ADDER, on_cube(2, "(>= Y_0 1)")), {"engine": "magic"}, "no engine"),
    ],
)
def test_bad_input_is_an_input_error(arguments, options, message):
    with pytest.raises(nnprove.InputError, match=message):
        nnprove.verify(*arguments, **options)


def test_an_error_has_its_file_and_line(tmp_path):
    path = tmp_path / "p.vnnlib"
    path.write_text("(declare-const X_0 Real)\n(assert (>= Z 1))")
    with pytest.raises(nnprove.InputError) as caught:
        nnprove.verify(ADDER, path)
    assert (caught.value.file, caught.value.line) == (str(path), 2)


def test_a_panic_becomes_an_ordinary_exception():
    with pytest.raises(nnprove.InternalError, match="report"):
        nnprove.Network(ADDER)._native.evaluate([99], [0.0], 0)


#: Its input has the shape [1, 2, 3], and each class scores its own element.
OBLONG = dense(np.eye(6), shape=[1, 2, 3])


@pytest.mark.parametrize("name", ["epsilon", "mean", "std"])
def test_an_array_of_numbers_must_have_the_inputs_axes(name):
    center, values = np.float32([[1, 0, 0], [0, 0, 0]]), np.full((2, 3), 0.25)
    options = {"center": center, "epsilon": 0.1}
    for own in (values, values.ravel(), np.asfortranarray(values, np.float16)):
        assert nnprove.verify(OBLONG, **{**options, name: own}).holds
    with pytest.raises(nnprove.InputError, match=rf"`{name}` has the shape \[3, 2\]"):
        nnprove.verify(OBLONG, **{**options, name: values.T})


def test_numpys_print_options_do_not_round_a_number():
    with np.printoptions(legacy="1.13"):
        assert nnprove.verify(MIRROR, center=[0.75, 0.25], epsilon=0.25 - 1e-15).json[
            "ball"
        ]["epsilon"] == repr(0.25 - 1e-15)


def test_binary_arrays_must_have_the_inputs_axes():
    signs = np.random.default_rng(0).choice([-1, 1], (6, 3))
    model = dense(signs, np.eye(3) * [1, 1.1, 1.2], activation="Sign", shape=[1, 2, 3])
    center, mask = np.ones((2, 3)), np.eye(2, 3, dtype=bool)
    diagram = nnprove.compile(model, center)
    assert diagram.within(fixed=mask).count() == nnprove.count(
        model, center, fixed=[0, 4]
    )
    for ask in (
        lambda: nnprove.count(model, center.T),
        lambda: nnprove.count(model, center.ravel(), fixed=mask.T),
        lambda: diagram.classify(center.T),
        lambda: diagram.classify([1, 1]),
        lambda: diagram.explain(center.T),
        lambda: diagram.probability(center.T / 2),
        lambda: diagram.within(fixed=[True, False]),
        lambda: diagram.within(fixed=mask.ravel().astype(int)),
        lambda: diagram.within(fixed=np.nonzero(mask)),
    ):
        with pytest.raises(nnprove.InputError, match="shape|values|positions"):
            ask()


def test_a_guards_state_must_have_the_inputs_axes(tmp_path):
    rated = nnprove.rate(OBLONG, on_cube(6, "(>= Y_1 0.5)", 6), regions=True)
    rated.guard.save(tmp_path / "regions")
    guard, state = nnprove.Guard(tmp_path / "regions", OBLONG), np.eye(2, 3, 1)
    assert guard.status(state) == "violating"
    with pytest.raises(nnprove.InputError, match="shape"):
        guard.status(state.T)


def test_a_list_of_properties_holds_no_exists():
    from nnprove.properties import And, Exists, Symbol

    network, x = nnprove.Network(ADDER), Symbol("x")
    example = Exists(x, And(x >= 0, x <= 1, network(x)[0, 0] >= 1))
    assert nnprove.verify(network, [example]).holds
    with pytest.raises(nnprove.InputError, match="Exists"):
        nnprove.verify(network, [example, on_cube(2, "(>= Y_0 1)")])
    with pytest.raises(nnprove.InputError, match="Exists"):
        nnprove.rate(network, example)


def test_a_label_may_be_an_array_of_no_axes():
    answer = nnprove.verify(MIRROR, center=[1, 0], epsilon=0.1, label=np.array(1))
    assert answer.verdict == "sat"


@pytest.mark.parametrize(
    "options",
    [
        {"mean": []},
        {"std": ""},
        {"label": True},
        {"clip": "01"},
        {"clip": {0, 1}},
        {"clip": np.array(1)},
        {"asserts": "safe"},
        {"parameters": {"epsilon": 1}},
    ],
    ids=str,
)
def test_no_argument_of_a_ball_is_ignored_or_guessed(options):
    with pytest.raises(nnprove.InputError, match=f"`{next(iter(options))}`"):
        nnprove.verify(MIRROR, center=[1, 0], epsilon=0.1, **options)


def test_a_diagram_with_no_failure_and_an_input_in_another_coding():
    model = dense(np.eye(3), [[1, 0], [1, 0], [0, 0.5]], activation="Sign")
    diagram = nnprove.compile(model, [1, 1, 0], 0, coding="signs")
    assert diagram.flip_shares() is None
    assert diagram.classify([1, 1, -1]) == 0
    with pytest.raises(nnprove.InputError, match="does not receive"):
        diagram.classify([1, 1, 0])


@pytest.mark.parametrize("name", ["engine", "width", "distribution"])
def test_an_argument_of_the_wrong_type_is_named(name):
    ask = nnprove.verify if name == "engine" else nnprove.rate
    with pytest.raises(nnprove.InputError, match=name):
        ask(ADDER, on_cube(2, "(>= Y_0 1)"), **{name: object()})


def test_more_samples_than_memory_holds_are_refused():
    with pytest.raises(nnprove.InputError, match="fewer"):
        nnprove.Star([0, 0], [1, 1]).sample(10**12)


def test_the_device_can_be_chosen():
    holds = on_cube(2, "(>= Y_0 2.5)")
    assert nnprove.verify(ADDER, holds, device="cpu").json["gpu_adapter"] is None
    with pytest.raises(nnprove.InputError, match="'auto', 'cpu' or 'gpu'"):
        nnprove.verify(ADDER, holds, device="cuda")
    with pytest.raises(nnprove.InputError, match="CPU alone"):
        nnprove.verify(ADDER, holds, device="gpu", engine="star-exact")
