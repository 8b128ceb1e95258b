"""Bad properties: each has its own message, which shows the property's line."""

import traceback

import pytest
from dnnp_files import IDENTITY, on_cube, verify, written

import nnprove
from nnprove.properties import Symbol

FAULTS = [
    (on_cube("N(x) * x > 0"), "nonlinear: it has a product"),
    (on_cube("1 / N(x) > 0"), "nonlinear: it has a division"),
    (on_cube("N(x) ** 2 > 0"), "nonlinear: it has `**`"),
    (on_cube("N(np.exp(x)) > 0"), "nonlinear: it has `exp`"),
    (on_cube("N(x)[0, np.argmax(x)] > 0"), "an index or a mask"),
    (on_cube("N(x) > 0 and N(x) < 1"), "`and` does not work"),
    (on_cube("True and N(x) < 1"), "`and` does not work"),
    (on_cube("N(x) > 0 or N(x) < 1"), "`or` does not work"),
    (on_cube("not N(x) > 0"), "`not` does not work"),
    (on_cube("np.argmax(N(x)) in (0, 1)"), "no truth yet"),
    (on_cube("N(x) > 0 & N(x) < 1"), "bind tighter"),
    (on_cube("N(x)"), "a truth is needed"),
    ("Forall(_x, Implies(0 <= _x <= 1, N(x_) > 0))", "did you mean `_x`?"),
    (on_cube("N(x) > nump.pi"), "`nump` is never assigned"),
    ("Foral(x, N(x) > 0)", "did you mean `Forall`?"),
    (on_cube("N(x) > np.zeros(4)"), "the shapes (1, 3) and (4,) do not fit"),
    (on_cube("N(x) > np.zeros((3, 1))"), "pair each element with many"),
    (on_cube("N(x) > N(np.zeros(4))"), "takes the shape (1, 3), and is given (4,)"),
    (on_cube("N(x)[1] > 0"), "include the batch axis"),
    (on_cube("N(x)[1:] > 5"), "its first axis is the batch"),
    (on_cube("N(x[0]) > 0"), "the shape of `x` is unknown"),
    (on_cube("N(x, x) > 0"), "takes 1 input(s)"),
    (on_cube("np.argmax(N(x)) == 3"), "from 0 to 2"),
    (on_cube("np.argmax(N(x)) < 2"), "is used as a number"),
    (on_cube("N(x) > np.nan"), "is NaN"),
    (on_cube("N(x) > 2**53 + 1"), "not exactly a double"),
    (on_cube("N(x) / 0 > 0"), "divided by zero"),
    (on_cube("N[::2](x) > 0"), "no slice of a network"),
    (on_cube("N[5:](x) > 0"), "keeps no operation"),
    (on_cube("N[2](x) > 0"), "has no output 2"),
    (on_cube("Forall(z, N(z) > N(x))"), "a quantifier is inside"),
    (on_cube("x < 2"), "applies no network"),
    ("Forall(x, Exists(z, N(x) > N(z)))", "mixes Forall and Exists"),
    ("Forall(3, N(x) > 0)", "takes a symbol first"),
    ("N(x) > 0\n" + on_cube("N(x) > 1"), "would be ignored"),
    ("p = " + on_cube("N(x) > 0"), "does not end with a formula"),
    ("True", "no formula about a symbol"),
    ("Forall(x, N(x) >)", "not valid Python"),
    ("import absent_module\n1", "ModuleNotFoundError"),
    ("raise SystemExit(0)\n1", "the file exits"),
    (on_cube('N(x) > Parameter("eps", float)'), "add --prop.eps VALUE"),
    (on_cube('N(x) > Image("absent.npy")'), "cannot read absent.npy"),
    (on_cube('N(x) > Network("M")(x)'), "add --network M=FILE"),
]


@pytest.mark.parametrize(("body", "cause"), FAULTS)
def test_a_fault_shows_its_line(tmp_path, body, cause):
    with pytest.raises(nnprove.PropertyError) as caught:
        verify(tmp_path, body, {"N": IDENTITY})
    error = caught.value
    assert cause in str(error) and "\n  help: " in str(error)
    assert (error.file, error.line) == (str(tmp_path / "property.py"), 4)
    assert f"4 | {body.splitlines()[0]}" in str(error)
    assert len(traceback.format_exception(error)) < 10


@pytest.mark.parametrize(
    ("body", "options", "cause"),
    [
        ("Forall(x, Implies(0 <= x, N(x) > 0))", {}, "unbounded: x[0, 0] lacks"),
        (on_cube("N(x) > 0"), {"parameters": {"eps": 1}}, "has no parameter `eps`"),
        (
            on_cube("N(x) > 0"),
            {"network": {"N": IDENTITY, "M": IDENTITY}},
            "no network `M`",
        ),
        (on_cube('N(x) > Network("M")(x)'), {}, "name each"),
        (
            on_cube('N(x) > Parameter("k", int)'),
            {"parameters": {"k": "a"}},
            "which is no int",
        ),
        (on_cube("N(x) > N([0, 0, 0])"), {"mean": 1}, "but not to this array"),
        (
            on_cube("N(x + 1) > 0"),
            {"std": 2},
            "write the normalisation into the property",
        ),
    ],
)
def test_what_is_given_must_fit_the_property(tmp_path, body, options, cause):
    with pytest.raises(nnprove.InputError) as caught:
        verify(tmp_path, body, **options)
    assert cause in str(caught.value)


def test_ordinary_python_cannot_drop_half_of_a_chain():
    with pytest.raises(
        nnprove.PropertyError, match=r"write \(a <= x\) & \(x <= b\)"
    ) as caught:
        _ = 0 <= Symbol("x") <= 1
    assert caught.value.file == __file__


def test_only_a_file_that_is_named_as_a_program_runs(tmp_path):
    body = f"open({str(tmp_path / 'ran')!r}, 'w').close()\n{on_cube('N(x) > 0')}"
    with pytest.raises(nnprove.InputError, match="end its name in .py or .dnnp"):
        nnprove.verify(IDENTITY, written(tmp_path, body, name="property.vnnlib"))
    assert not (tmp_path / "ran").exists()
