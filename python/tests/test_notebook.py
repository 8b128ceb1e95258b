import pickle
import re
import subprocess
import sys

import numpy as np
from networks import dense, on_cube

import nnprove

ADDER = dense([[1], [1]])
MIRROR = dense(np.eye(2))
FAILS = on_cube(2, "(>= Y_0 1.5)")


def titles(result):
    return re.findall("<h2>(.*?)</h2>", result._repr_html_())


def test_results_about_continuous_inputs_draw_their_pictures():
    witness = ["The witness", "Outputs against the limit"]
    assert titles(nnprove.verify(ADDER, FAILS)) == witness
    assert titles(nnprove.radius(MIRROR, [1, 0])) == [*witness, "The bracket over time"]
    assert titles(nnprove.reach(ADDER, FAILS)) == ["The range of each output"]
    assert "outer projection" in nnprove.reach(ADDER, FAILS, stars=True)._repr_html_()
    assert titles(nnprove.rate(ADDER, FAILS)) == ["The interval over time"]
    assert "image/png" in nnprove.rate(ADDER, FAILS, regions=True)._repr_html_()
    accuracy = nnprove.accuracy(MIRROR, [[1, 0], [0, 1]], [0, 0], 0.1)
    assert "1 of 2" in accuracy._repr_html_()


def test_results_about_binary_inputs_draw_their_pictures(examples):
    network = examples / "strokes" / "strokes.onnx"
    center = np.loadtxt(examples / "strokes" / "bar.csv", delimiter=",").ravel()
    diagram = nnprove.compile(network, center, 7)
    assert titles(diagram)[1:] == ["Each input's share of the failures", "The diagram"]
    assert "share that flips it" in diagram._repr_html_()
    assert "<td>71500" in diagram.count()._repr_html_()
    assert titles(nnprove.count(network, center, 1)) == ["Failures by distance"]
    assert titles(diagram.explain()) == ["The inputs that decide"]
    assert (
        "difference" in nnprove.verify(network, center=center, radius=9)._repr_html_()
    )


def test_a_batch_is_a_table_in_which_names_stay_text():
    results = nnprove.batch([(ADDER, FAILS), ("<b>.onnx", FAILS)])
    html = results._repr_html_()
    assert html.startswith("<pre>1 sat, 1 error</pre>")
    assert "<td>&lt;b&gt;.onnx" in html and "<b>" not in html


def test_no_style_reaches_the_notebook():
    html = nnprove.verify(ADDER, FAILS)._repr_html_()
    style = re.sub(
        r"/\*.*?\*/", "", re.search("<style>(.*?)</style>", html, re.DOTALL)[1]
    )
    selectors = ",".join(re.findall("([^{}]+){", style)).split(",")
    assert selectors and all(own.strip().startswith(".nnprove") for own in selectors)


def test_a_pickled_result_keeps_its_pictures():
    answer = nnprove.verify(ADDER, FAILS)
    assert pickle.loads(pickle.dumps(answer))._repr_html_() == answer._repr_html_()


def test_the_packages_command_is_repeated_without_its_python(examples, tmp_path):
    files = [examples / "cruise.onnx", examples / "never_brakes_hard.vnnlib"]
    page = tmp_path / "page.html"
    words = [sys.executable, "-m", "nnprove", "verify", *files, "--report", page]
    subprocess.run(words, check=True, capture_output=True)
    assert "<pre class=command>nnprove verify " in page.read_text()
