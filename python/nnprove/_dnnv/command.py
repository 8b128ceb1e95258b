"""What only the `nnprove` command can do: find other verifiers, and convert."""

import json
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError, refusal
from .arguments import Request


def run(*words: str) -> str:
    # -m would import from the working directory.
    script = "import sys; sys.path[:] = filter(None, sys.path); import nnprove.__main__ as m; m.main()"
    done = subprocess.run(
        [sys.executable, "-c", script, *words],
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise InputError(done.stderr.strip().removeprefix("error: "))
    sys.stderr.write(done.stderr)
    return done.stdout


def demand_installed(verifiers: Iterable[str]) -> None:
    others = [name for name in verifiers if name != "nnprove"]
    listed = json.loads(run("engines", "--json"))["engines"] if others else []
    engines = {own["name"]: own for own in listed}
    for name in others:
        if name not in engines:
            raise refusal(
                f"--{name}: nnprove has no plug-in for this verifier",
                "use --nnprove, or declare it in the file of engines; see `nnprove engines`",
            )
        if not engines[name]["installed"]:
            cause = f"--{name}: this verifier is not installed"
            raise refusal(
                cause, f"use --nnprove, or get it: {engines[name]['how_to_get']}"
            )


def convert(request: Request, ending: str, folder: str) -> str:
    """Gives the names of the files."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    files = [path for name, path in request.networks.items() if name is None]
    named = [
        f"--network={name}={path}" for name, path in request.networks.items() if name
    ]
    parameters = [
        f"--prop.{name}={value}" for name, value in request.parameters.items()
    ]
    output = f"--output={Path(folder, f'property0.{ending}')}"
    return run("convert", *files, request.property, *named, *parameters, output)
