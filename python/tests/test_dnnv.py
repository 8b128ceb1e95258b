"""DNNV's command line."""

import re
import subprocess
import sys

import networks
import numpy as np
import pytest
from dnnp_files import IDENTITY, on_cube, written

import nnprove
from nnprove.dnnv import main


@pytest.fixture
def dnnv(tmp_path, monkeypatch, capsys):
    (tmp_path / "net.onnx").write_bytes(IDENTITY.SerializeToString())
    (tmp_path / "engines.toml").touch()
    written(tmp_path, on_cube('N(x) <= Parameter("top", default=1.0)'))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NNPROVE_ENGINES", str(tmp_path / "engines.toml"))
    return lambda words: (main(words.split()), *capsys.readouterr())


def results(output):
    return re.findall(
        r"dnnv\.verifiers\.(\w+)\n  result: (.*)\n  time: \d+\.\d{4}\n", output
    )


def test_the_lines_of_the_module(dnnv):
    words = "-m nnprove.dnnv property.py --network N net.onnx --nnprove"
    output = subprocess.check_output([sys.executable, *words.split()], text=True)
    assert output.startswith("Verifying property:\nForall(x, ")
    assert re.search(
        r"Verifying Networks:\nN:\nInput_0 +: Input\(\(1, 3\), dtype=float32\)", output
    )
    assert results(output) == [("nnprove", "unsat")]


@pytest.mark.parametrize(
    "words",
    [
        "net.onnx property.py --prop.top -1e-3",
        "-N N net.onnx --prop.top=0.5 property.py --seed 1",
    ],
)
def test_a_violation_is_saved_in_both_forms(dnnv, words):
    status, output, _ = dnnv(f"{words} --nnprove --save-violation found.npy")
    assert (status, results(output)) == (0, [("nnprove", "sat")])
    found = np.load("found.npy")
    assert (found.shape, found.dtype) == ((1, 3), np.float32) and 0 <= found.min() <= 1


def test_several_symbols_are_saved_by_name(dnnv, tmp_path):
    written(tmp_path, "Exists([x, z], And(0 <= x <= 1, 0 <= z <= 1, N(x) > N(z)))")
    assert (
        "has Exists"
        in dnnv("net.onnx property.py --nnprove --save-violation found.npy")[2]
    )
    with np.load("found.npz") as found:
        assert (found["x"] > found["z"]).all()


def test_without_a_verifier_it_only_describes(dnnv):
    status, output, _ = dnnv("property.py -N N net.onnx")
    assert status == 0 and "MatMul(Flatten_0)" in output and not results(output)


def test_vnnlib_and_a_timeout(dnnv, tmp_path):
    model, text = networks.hard()
    (tmp_path / "net.onnx").write_bytes(model.SerializeToString())
    (tmp_path / "hard.vnnlib").write_text(text)
    status, output, _ = dnnv(
        "hard.vnnlib --vnnlib -N N net.onnx --nnprove --timeout 0.1"
    )
    assert (status, results(output)) == (0, [("nnprove", "unknown")])


def test_convert(dnnv):
    assert (
        dnnv("property.py -N N net.onnx --prop.top 0.5 --convert --convert.dest out")[0]
        == 0
    )
    assert nnprove.verify("net.onnx", "out/property0.vnnlib").verdict == "sat"


def test_the_older_form_runs_each_verifier_in_turn(dnnv, tmp_path):
    (tmp_path / "engines.toml").write_text(
        '[bab]\nprotocol = "vnnlib2"\ncommand = ["sh", "-c", "echo unsat"]\n'
        '[planet]\ncommand = ["sh", "-c", "exit 1"]\n'
    )
    status, output, notes = dnnv(
        "net.onnx property.py --bab --planet --nnprove --eran.domain a"
    )
    first, second, third = results(output)
    assert (status, first, third) == (0, ("bab", "unsat"), ("nnprove", "unsat"))
    assert second[1].startswith("PlanetError(") and "--eran.domain is ignored" in notes


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("net.onnx property.py --verinet", "--verinet: nnprove has no plug-in"),
        ("net.onnx property.py --planet", "--planet: this verifier is not installed"),
        ("net.onnx property.py --nnprov", "unrecognized arguments: --nnprov"),
        ("net.onnx property.py --prop.top --nnprove", "--prop.top has no value"),
        ("net.onnx property.py --vnnlib", "leave out --vnnlib"),
        ("net.onnx property.py -N N net.onnx", "one file too many"),
        ("property.py --nnprove", "add --network N FILE"),
        ("property.py -N N net.onnx --nnprove --planet", "takes one verifier"),
        ("absent.onnx property.py --nnprove", "absent.onnx"),
    ],
)
def test_refusals(dnnv, tmp_path, words, cause):
    (tmp_path / "engines.toml").write_text('[planet]\ncommand = "./absent"\n')
    status, output, errors = dnnv(words)
    assert (status, output) == (1, "") and cause in errors
