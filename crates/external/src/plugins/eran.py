"""Bounds a network's one output over a box with ERAN, and says on which side of zero it lies."""

import argparse
import importlib.util
import pathlib
import sys

import numpy

options = argparse.ArgumentParser()
options.add_argument("network")
options.add_argument("box")
options.add_argument("--domain")
options.add_argument("--timeout_lp", type=float, default=1.0)
options.add_argument("--timeout_milp", type=float, default=1.0)
given = options.parse_args()

found = importlib.util.find_spec("eran")
if found is None or found.origin is None:
    sys.exit("ERAN's tf_verify folder is not on PYTHONPATH")
# ERAN's installer builds ELINA beside tf_verify.
sys.path.append(
    str(pathlib.Path(found.origin).parents[1] / "ELINA" / "python_interface")
)

import eran
import read_net_file

analyser = eran.ERAN(read_net_file.read_onnx_net(given.network)[0], is_onnx=True)
lower, upper = numpy.load(given.box)
# Revisions return tuples of different lengths, with every layer's bounds always third and fourth.
answer = analyser.analyze_box(
    lower, upper, given.domain, given.timeout_lp, given.timeout_milp, True
)
(least,), (most,) = (numpy.ravel(layers[-1]) for layers in answer[2:4])
print()
print(
    "unknown"
    if not least <= most
    else "safe"
    if least > 0
    else "unsafe"
    if most <= 0
    else "unknown"
)
