"""`python -m nnprove.dnnv` takes DNNV's arguments, and prints its lines."""

import ast
import random
import sys
import time
from collections.abc import Mapping, Sequence

import numpy as np

from . import _native
from ._dnnp import file
from ._dnnv import command
from ._dnnv.arguments import Request, parse
from ._network import Network
from ._problem import Ball, Question, is_program
from ._questions import answer
from ._results import Answer
from ._run import checked_timeout, running
from ._values import whole
from .errors import Error, InexpressibleError, refusal

__all__ = ["main"]

REFUSED = 1
INTERRUPTED = 130


def note(request: Request, text: str) -> None:
    if not request.is_quiet:
        print(text, file=sys.stderr)


def pose(request: Request, networks: Mapping[str | None, Network]) -> _native.Problem:
    source: object = networks
    if not is_program(request.property):
        if len(networks) != 1:
            raise refusal(
                "this property is about one network", "give --network N FILE, once"
            )
        (source,) = networks.values()
    question = Question(
        source, request.property, None, None, Ball(), None, request.parameters, "unsafe"
    )
    try:
        return question.pose()[0]
    except Error as error:
        # The remedy is written for `nnprove`, which joins a name and its file with `=`.
        raise Error(str(error).replace("=FILE", " FILE")) from None


def describe(path: str, networks: Mapping[str | None, Network]) -> None:
    formula = ast.unparse(file.parse(path)[1]) if is_program(path) else path
    print(f"Verifying property:\n{formula}\n\nVerifying Networks:")
    for name, network in networks.items():
        print(f"{name or 'N'}:")
        labels: list[str] = []
        for own in network._operations:
            operator = own.operator or "Network"
            rank = sum(label.rpartition("_")[0] == operator for label in labels)
            labels.append(f"{operator}_{rank}")
            operands = ", ".join(labels[k] for k in own.reads)
            details = operands or f"{own.shape}, dtype={own.dtype}"
            print(f"{labels[-1]:<32}: {operator}({details})")
        print(flush=True)


def save(path: str, found: Answer) -> None:
    first, *others = found.inputs.values()
    try:
        if others:
            np.savez(path.removesuffix(".npy"), **found.inputs)  # type: ignore[arg-type]
        else:
            np.save(path, first)
    except OSError as error:
        cause = f"cannot write {path}: {error.strerror}"
        raise refusal(cause, "give --save-violation another path") from None


def verify(request: Request, problem: _native.Problem, name: str) -> None:
    engine, start, found = "auto" if name == "nnprove" else name, time.monotonic(), None
    limits = request.timeout, request.verifiers[name], None, request.seed or 0
    with running(*limits, False if request.is_quiet else None, engine) as run:
        try:
            found = answer(_native.verify(problem, None, run), problem.describe())
            result = "unknown" if found.holds is None else str(found.verdict)
        except Error as error:
            kind = "Translator" if isinstance(error, InexpressibleError) else ""
            result = f"{name.title()}{kind}Error({' '.join(str(error).split())})"
    seconds = time.monotonic() - start
    print(
        f"dnnv.verifiers.{name}\n  result: {result}\n  time: {seconds:.4f}", flush=True
    )
    if found is None:
        return
    for text in filter(None, (found.reason, *found.warnings)):
        note(request, f"note: {text}")
    if found.holds == (found.verdict == "sat"):
        note(request, "note: the property has Exists, so it holds if the result is sat")
    if request.violation and found.inputs:
        save(request.violation, found)


def run(request: Request) -> None:
    checked_timeout(request.timeout)
    command.demand_installed(request.verifiers)
    for name in request.ignored:
        note(
            request,
            f"warning: --{name} is ignored; set a tool's options in the file of engines",
        )
    if request.seed is not None:
        random.seed(whole(request.seed, "--seed"))
        np.random.seed(request.seed % 2**32)
    networks = {name: Network(path) for name, path in request.networks.items()}
    problem = pose(request, networks)
    describe(request.property, networks)
    if request.conversion:
        print(command.convert(request, *request.conversion), end="")
    for name in request.verifiers:
        verify(request, problem, name)


def main(words: Sequence[str] | None = None) -> int:
    """Gives the exit status, which is 0 for any result."""
    try:
        run(parse(words))
    except (Error, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return REFUSED
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0


if __name__ == "__main__":
    sys.exit(main())
