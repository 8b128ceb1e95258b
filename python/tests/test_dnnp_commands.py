"""The plain binary, which hands a DNNP file to the package."""

import json
import os
import subprocess
import sys

import pytest
from dnnp_files import IDENTITY, on_cube, written


@pytest.fixture
def nnprove(command, tmp_path):
    (tmp_path / "net.onnx").write_bytes(IDENTITY.SerializeToString())
    written(
        tmp_path,
        'print("hello")\n' + on_cube('N(x)[0, 0] <= Parameter("top", float, 0.75)'),
    )

    def run(words, python=sys.executable):
        return subprocess.run(
            [command, *words.split()],
            cwd=tmp_path,
            env={**os.environ, "NNPROVE_PYTHON": python},
            capture_output=True,
            text=True,
            check=False,
        )

    return run


def test_verify_in_both_spellings(nnprove):
    done = nnprove("verify property.py --network N=net.onnx --prop.top 1")
    assert done.stdout == "unsat\n" and "hello" in done.stderr
    assert nnprove("verify net.onnx property.py --prop.top=-1").stdout.startswith(
        "sat\n"
    )


def test_bound_reach_and_rate(nnprove):
    bound, reach, rate = (
        json.loads(nnprove(f"{words} property.py --network N=net.onnx --json").stdout)
        for words in ("bound --maximize Y_0+Y_1", "reach", "rate --width 0.01")
    )
    assert 1.99 <= bound["lower"] <= 2 <= bound["upper"] <= 2.01
    assert reach["upper"] == pytest.approx([1, 1, 1])
    assert 0.24 <= rate["lower"] <= 0.25 <= rate["upper"] <= 0.26


@pytest.mark.parametrize(("top", "verdict"), [("1", "unsat"), ("0.99", "sat")])
def test_convert_keeps_the_verdict(nnprove, top, verdict):
    assert (
        nnprove(f"convert net.onnx property.py --prop.top {top} -o p.vnnlib").returncode
        == 0
    )
    assert nnprove(f"verify net.onnx p.vnnlib --expect {verdict}").returncode == 0


def test_two_networks_are_converted_into_one(nnprove, tmp_path):
    written(tmp_path, on_cube('N(x) + Network("M")(x / 2) <= 1.5'))
    start = "convert property.py --network N=net.onnx --network M=net.onnx -o"
    assert "write a .onnx file" in nnprove(f"{start} both.vnnlib").stderr
    assert nnprove(f"{start} both.onnx").returncode == 0
    assert nnprove("verify both.onnx both.vnnlib").stdout == "unsat\n"


def test_a_batch_row_may_be_dnnp(nnprove, tmp_path):
    (tmp_path / "rows.csv").write_text("net.onnx,property.py,60\n")
    assert (
        json.loads(nnprove("batch rows.csv -o out.jsonl --json").stdout)["totals"][
            "sat"
        ]
        == 1
    )


@pytest.mark.parametrize(
    ("claim", "words", "cause"),
    [
        ("N(x) > 1 / 0", "net.onnx property.py", "property.py:4: ZeroDivisionError"),
        ("N(x) > 0", "property.py", "add --network N=FILE"),
        ("N(x) > 0", "property.py --network M=net.onnx", "add --network N=FILE"),
        (
            "N(x) > N([0, 0, 0])",
            "net.onnx property.py --mean 1",
            "but not to this array",
        ),
    ],
)
def test_a_fault_has_no_stack(nnprove, tmp_path, claim, words, cause):
    written(tmp_path, on_cube(claim))
    done = nnprove(f"verify {words}")
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr and "Traceback" not in done.stderr


def test_without_the_package_it_says_how_to_get_it(nnprove, tmp_path):
    done = nnprove("verify net.onnx property.py", python=str(tmp_path / "absent"))
    assert done.returncode == 2 and "pip install" in done.stderr


def test_the_bundled_example(nnprove, examples, tmp_path):
    for name in "cruise.onnx", "brakes_when_close.py":
        (tmp_path / name).symlink_to(examples / name)
    assert nnprove("verify cruise.onnx brakes_when_close.py").stdout == "unsat\n"
