"""The GIL, Ctrl-C, progress, and the command that the package installs."""

import os
import signal
import subprocess
import sys
import threading

import pytest
from networks import hard

import nnprove


def test_a_timeout_gives_an_undecided_answer_and_shows_progress(capsys):
    answer = nnprove.verify(*hard(), timeout=1.5, threads=1, progress=True)
    assert (answer.verdict, answer.holds) == ("timed-out", None)
    assert "time ran out" in repr(answer)
    assert "subproblem" in capsys.readouterr().err
    nnprove.verify(*hard(), timeout=0.5, threads=1)
    assert capsys.readouterr().err == ""


def test_other_threads_run_and_ctrl_c_ends_the_call():
    """The search is endless, so only another Python thread's signal can end it."""
    begun = threading.Event()

    def interrupt():
        begun.wait()
        os.kill(os.getpid(), signal.SIGINT)

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        nnprove.verify(*hard(), threads=1, timeout=100, progress=lambda _: begun.set())
    signal.signal(signal.SIGINT, earlier)


@pytest.mark.parametrize(
    "words",
    [
        "verify cruise.onnx never_brakes_hard.vnnlib --threads 1",
        "verify cruise.onnx brakes_when_close.vnnlib --expect sat",
        "verify absent.onnx brakes_when_close.vnnlib",
        "--version",
        "--help",
    ],
)
def test_the_command_behaves_like_the_binary(words, command, examples):
    own, plain = (
        subprocess.run(
            [*start, *words.split()], cwd=examples, capture_output=True, check=False
        )
        for start in ([sys.executable, "-m", "nnprove"], [command])
    )
    assert (own.returncode, own.stdout) == (plain.returncode, plain.stdout)
    assert own.stderr.splitlines()[:1] == plain.stderr.splitlines()[:1]


def test_nothing_but_numpy_is_imported_and_that_only_when_needed():
    script = """
import sys
before = set(sys.modules)
def added():
    names = {name.partition(".")[0] for name in set(sys.modules) - before}
    return {name for name in names - sys.stdlib_module_names if not name.startswith(("_", "cython"))}
import nnprove
assert added() == {"nnprove"}, added()
from nnprove import *
import nnprove.properties, nnprove.testing, nnprove.training
assert added() == {"nnprove", "numpy"}, added()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_readme_example_runs(examples):
    readme = (examples.parent / "README.md").read_text()
    script = readme.partition("```python\n")[2].partition("```")[0]
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=examples.parent,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout.startswith("Answer(sat, "), done.stderr
