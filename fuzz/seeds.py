"""Writes each target's seeds, from the examples and from the fixtures of the tests.

Usage: seeds.py CORPUS NNPROVE, from the root. NNPROVE is the command, which converts the examples.
"""

import gzip
import hashlib
import io
import json
import re
import struct
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

SAMPLES = "crates/nnprove/tests/samples"
CRUISE = ["examples/cruise.onnx", "examples/brakes_when_close.vnnlib"]
POLICY = [f"{SAMPLES}/policy.onnx", f"{SAMPLES}/never.yml"]
STRING = r'r#"(?:.*?)"#|"(?:[^"\\]|\\.)*"'
LONGEST = 10_000

Seeds = Iterator[bytes]


def files(*patterns: str) -> Seeds:
    for pattern in patterns:
        paths = sorted(Path().glob(pattern))
        assert paths, f"nothing matches {pattern}"
        yield from (path.read_bytes() for path in paths)


def unquoted(literal: str) -> bytes:
    if literal.startswith("r#"):
        return literal[3:-2].encode()
    escapes = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}
    text = re.sub(r"\\(\n\s*|.)", lambda own: escapes.get(own[1], ""), literal[1:-1])
    return text.encode()


def literals(*patterns: str) -> Seeds:
    """The strings in these Rust files."""
    for source in files(*patterns):
        yield from map(unquoted, re.findall(STRING, source.decode(), re.DOTALL))


def written(*command: str, ending: str = "") -> Seeds:
    """The files that a command writes, when it is given a path in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        words = [word.replace("@", f"{folder}/") for word in command]
        subprocess.run(words, check=True, capture_output=True)
        yield from (
            path.read_bytes() for path in sorted(Path(folder).glob(f"*{ending}"))
        )


def onnx(nnprove: str) -> Seeds:
    yield from files("examples/**/*.onnx", f"{SAMPLES}/**/*.onnx")
    listed = subprocess.check_output(
        [nnprove, "supports", "--onnx-operators"], text=True
    )
    cases = "crates/formats/tests/onnx/node_cases.py"
    yield from written(sys.executable, cases, "@", *listed.split(), ending=".onnx")


def keras() -> Seeds:
    layers: list[tuple[str, dict[str, Any], list[tuple[int, ...]]]] = [
        (
            "Dense",
            {"units": 3, "activation": "relu", "dtype": "float32"},
            [(2, 3), (3,)],
        ),
        ("BatchNormalization", {"epsilon": 0.001, "axis": [1]}, [(2,)] * 4),
        ("ReLU", {"max_value": 6, "negative_slope": 0.1, "threshold": 0}, []),
        ("Lambda", {"output_shape": [1]}, []),
    ]
    for kind, config, shapes in layers:
        for model, version in [("Sequential", "earliest"), ("Functional", "latest")]:
            first = {"name": "x", "batch_input_shape": [None, 2]}
            second = {"class_name": kind, "config": config | {"name": "y"}}
            chain = [
                {"class_name": "InputLayer", "config": first},
                second | {"inbound_nodes": [[["x", 0, 0, {}]]]},
            ]
            whole = {
                "layers": chain,
                "input_layers": [["x", 0, 0]],
                "output_layers": [["y", 0, 0]],
            }
            with h5py.File(buffer := io.BytesIO(), "w", libver=version) as file:
                file.attrs["model_config"] = json.dumps(
                    {"class_name": model, "config": whole}
                )
                group = file.create_group("model_weights/y")
                names = [f"w{position}" for position in range(len(shapes))]
                group.attrs["weight_names"] = np.array(names, "S")
                for name, shape in zip(names, shapes, strict=True):
                    group[name] = np.ones(shape, np.float32)
            yield buffer.getvalue()


def png(colour: int, channels: int) -> bytes:
    header = struct.pack(">IIBBBBB", 2, 2, 8, colour, 0, 0, 0)
    rows = zlib.compress((b"\0" + b"\xff" * 2 * channels) * 2)
    chunks = [b"IHDR" + header, b"IDAT" + rows, b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(own) - 4) + own + struct.pack(">I", zlib.crc32(own))
        for own in chunks
    )


def samples() -> Seeds:
    yield from files("examples/strokes/bar.csv")
    yield from literals(
        "crates/nnprove/tests/cli/centers.rs", "crates/nnprove/tests/cli/saved.rs"
    )
    table = b"label,a,b,c,d\n1,0,0.5,8/255,1\n2,1,0,0,1e-3\n"
    yield from [table, gzip.compress(table, mtime=0), png(0, 1), png(2, 3), png(6, 4)]
    for kind in ["<f2", ">f4", "<f8", "<i2", "u1", "?"]:
        array = np.arange(12).reshape(3, 2, 2).astype(kind)
        buffers = [io.BytesIO() for _ in range(3)]
        np.save(buffers[0], np.asfortranarray(array))
        np.savez(buffers[1], x=array, y=np.eye(3))
        np.savez_compressed(buffers[2], x=array, y=np.arange(3))
        yield from (buffer.getvalue() for buffer in buffers)


def plain(nnprove: str) -> Seeds:
    yield from literals(
        "crates/nnprove/tests/cli/[pe][lr]a*.rs", "crates/formats/src/plain/**/*.rs"
    )
    for problem in [CRUISE, POLICY]:
        for target in ["nnet", "neurify", "rlv", "tf", "pyt"]:
            yield from written(
                nnprove, "convert", *problem, "--to", target, "-o", f"@n.{target}"
            )


def properties(nnprove: str, dialect: str, *tests: str) -> Seeds:
    """The tests leave out the declarations, so their assertions follow a whole property here."""
    [whole] = written(nnprove, "convert", *CRUISE, "--to", dialect, "-o", "@p.vnnlib")
    yield from [whole, *files("examples/**/*.vnnlib")]
    for text in literals(*tests):
        yield from [text, whole + text, whole + b"(assert " + text + b")"]


def dnnp() -> Seeds:
    tensors: list[tuple[Any, list[int], int]] = [
        ({"symbol": 0}, [], 3),
        ({"constant": [0.5]}, [], 3),
        *((op, [0, 1], 3) for op in ["sub", "add", "mul", "div", "max"]),
        *((op, [6], 1) for op in ["sum", "largest", {"select": [2]}]),
        ("reshape", [4], 3),
        ({"apply": {"network": 0, "inputs": [0], "output": 7}}, [10], 1),
    ]
    for last in range(len(tensors)):
        program = {
            "version": 1,
            "symbols": [{"name": "x", "shape": [3], "is_double": False}],
            "networks": ["N"],
            "tensors": [
                {"shape": [size], "of": of, "op": op} for op, of, size in tensors
            ],
            "premise": {"all": [{"every": [2, "<="]}]},
            "condition": {"any": [{"some": [last, "<"]}, {"every": [last, "!="]}]},
            "exists": False,
        }
        yield json.dumps(program, separators=(",", ":")).encode()


def tools() -> Seeds:
    yield from literals("crates/external/tests/tools/config.rs")
    [source] = files("crates/external/tests/tools/answers.rs")
    for name, answer in re.findall(
        rf'\(\s*"(\w+)",\s*({STRING})', source.decode(), re.DOTALL
    ):
        yield name.encode() + b"\n" + unquoted(answer)


def regions(nnprove: str) -> Seeds:
    wholes = [*files(f"{SAMPLES}/regions-v1.bin", "crates/guard/tests/guard/*.regions")]
    wholes += written(nnprove, "rate", *POLICY, "--regions", "@r")
    yield from wholes + [whole[20:-8] for whole in wholes]


def certificates(nnprove: str) -> Seeds:
    problem = ["examples/relational/lender.onnx", "fuzz/certified.vnnlib"]
    yield from files(f"{SAMPLES}/*.cert")
    yield from written(nnprove, "rate", *problem, "--certificate", "@c")
    for engine in ["input-split", "neuron-split", "star-exact"]:
        yield from written(
            nnprove, "verify", *problem, "--engine", engine, "--certificate", "@c"
        )


def stored() -> Seeds:
    for whole in map(json.loads, files(f"{SAMPLES}/*.json")):
        yield json.dumps(
            whole.get("frontier") or whole.get("content") or whole
        ).encode()


def main() -> None:
    corpus, nnprove = Path(sys.argv[1]), sys.argv[2]
    cli, formats = "crates/nnprove/tests/cli", "crates/formats"
    seeds = {
        "certificate": certificates(nnprove),
        "dimacs": literals(f"{formats}/src/dimacs.rs"),
        "dnnp": dnnp(),
        "instances": [
            *files("examples/*.csv", f"{SAMPLES}/*/*.csv"),
            *literals(f"{formats}/src/competition/*.rs", f"{formats}/src/listed.rs"),
        ],
        "journal": [
            line for own in files(f"{SAMPLES}/*.jsonl") for line in own.splitlines(True)
        ],
        "keras": keras(),
        "onnx": onnx(nnprove),
        "plain": plain(nnprove),
        "regions": regions(nnprove),
        "samples": samples(),
        "stored": stored(),
        "tools": tools(),
        "vnnlib": properties(
            nnprove,
            "vnnlib",
            f"{formats}/tests/vnnlib/*.rs",
            f"{formats}/src/vnnlib/*.rs",
        ),
        "vnnlib2": properties(
            nnprove,
            "vnnlib2",
            f"{formats}/tests/vnnlib/tensors.rs",
            f"{cli}/vnnlib2.rs",
        ),
        "yaml": [
            *files("examples/**/*.yml", f"{SAMPLES}/*.yml"),
            *literals(f"{formats}/tests/policy/[dy]*.rs"),
        ],
    }
    for target, own in seeds.items():
        (corpus / target).mkdir(parents=True, exist_ok=True)
        for seed in own:
            if len(seed) <= LONGEST:
                (corpus / target / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


if __name__ == "__main__":
    main()
