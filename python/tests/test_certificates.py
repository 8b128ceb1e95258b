import subprocess

import numpy as np
import pytest
from networks import dense, on_cube

import nnprove

ADDER = dense([[1], [1]])


@pytest.mark.parametrize(("bound", "verdict"), [(2.5, "unsat"), (1.5, "sat")])
def test_a_certificate_shows_its_own_answer_alone(tmp_path, bound, verdict):
    path, own = tmp_path / "adder.cert", on_cube(2, f"(>= Y_0 {bound})")
    assert not nnprove.verify(ADDER, own).is_certified
    assert nnprove.verify(ADDER, own, certificate=path).is_certified
    checked = nnprove.check(ADDER, own, certificate=str(path))
    assert (checked.verdict, checked.holds) == (verdict, verdict == "unsat")
    assert repr(checked) == f"Checked(valid {verdict})"
    with pytest.raises(TypeError, match="holds"):
        bool(checked)
    other = nnprove.check(ADDER, on_cube(2, f"(>= Y_0 {4 - bound})"), certificate=path)
    assert (other.verdict, other.holds) == (None, None)
    assert repr(other).startswith("Checked(invalid, reason=")


def test_a_rate_is_certified_for_its_own_property(tmp_path):
    path, own = tmp_path / "rate.cert", on_cube(2, "(>= Y_0 1.5)")
    rate = nnprove.rate(ADDER, own, certificate=path)
    checked = nnprove.check(ADDER, own, certificate=path)
    assert rate.is_certified and checked.rate == (rate.lower, rate.upper)
    assert repr(checked).startswith("Checked(valid rate (")
    other = nnprove.check(ADDER, on_cube(2, "(>= Y_0 0.5)"), certificate=path)
    assert other.rate is None and other.reason


def test_a_ball_is_certified_for_its_own_radius(tmp_path):
    mirror = dense(np.eye(2))
    question = {"center": [0.75, 0.25], "certificate": tmp_path / "ball.cert"}
    assert nnprove.verify(mirror, epsilon=0.2, **question).is_certified
    assert nnprove.check(mirror, epsilon=0.2, **question).holds is True
    assert nnprove.check(mirror, epsilon=0.3, **question).holds is None


@pytest.mark.parametrize(("radius", "other", "holds"), [(1, 2, True), (2, 1, False)])
def test_binary_inputs_are_certified_for_their_own_radius(
    tmp_path, radius, other, holds
):
    majority = dense([[1, 0]] * 3)
    question = {"center": [1, 1, 1], "certificate": tmp_path / "flips.cert"}
    assert nnprove.verify(majority, radius=radius, **question).is_certified
    assert nnprove.check(majority, radius=radius, **question).holds is holds
    assert nnprove.check(majority, radius=other, **question).holds is None


def test_the_command_checks_what_python_wrote(tmp_path, examples, command):
    files = examples / "cruise.onnx", examples / "brakes_when_close.vnnlib"
    nnprove.verify(*files, certificate=tmp_path / "brakes.cert")
    words = [command, "check", *files, tmp_path / "brakes.cert"]
    assert subprocess.check_output(words, text=True).startswith("valid unsat")


def test_what_has_no_certificate_is_refused(tmp_path):
    path, own = tmp_path / "adder.cert", on_cube(2, "(>= Y_0 2.5)")
    with pytest.raises(nnprove.InputError, match="give a path"):
        nnprove.verify(ADDER, own, certificate=True)
    with pytest.raises(nnprove.InexpressibleError, match="float arithmetic"):
        nnprove.verify(ADDER, own, certificate=path, arithmetic="float")
    with pytest.raises(nnprove.InputError, match="binary inputs"):
        nnprove.check(ADDER, own, radius=1, certificate=path)
    with pytest.raises(nnprove.InputError, match="adder.cert"):
        nnprove.check(ADDER, own, certificate=path)
    assert not list(tmp_path.iterdir())
