"""An assertion for pytest and other test runners."""

import sys
from typing import Any

import numpy as np

from ._questions import verify
from ._results import Answer

__all__ = ["assert_holds"]


def assert_holds(
    network: object = None, property: object = None, **options: Any
) -> Answer:
    """Fails with the counterexample, or with the reason if nothing was proved.

    It takes the arguments of `nnprove.verify`.
    """
    __tracebackhide__ = True
    answer = verify(network, property, **options)
    vacuous = [text for text in answer.warnings if "vacuous" in text]
    if answer.holds and not vacuous:
        return answer
    if answer.holds is None:
        raise AssertionError(
            f"the property was not proved ({answer.verdict}): {answer.reason}"
        )
    if vacuous:
        raise AssertionError(vacuous[0])
    if answer.witness is None:
        raise AssertionError("the property fails: no input is an example")
    # Every digit, so that the input can be pasted into a test.
    with np.printoptions(floatmode="unique", threshold=sys.maxsize):
        lines = [f"{name} = {own!r}" for name, own in answer.inputs.items()]
        lines += ["where the network gives"]
        lines += [f"{name} = {own!r}" for name, own in answer.outputs.items()]
    raise AssertionError("\n".join(["the property fails at", *lines]))
