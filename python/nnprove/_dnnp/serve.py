"""Lowers one DNNP file for the `nnprove` command; see `crates/nnprove/src/dnnp/file.rs`."""

import json
import os
import signal
import sys
import threading
from typing import Any

from .._network import Network
from ..errors import Error
from . import lower
from .place import Place

REFUSED = 2


def watch(lifeline: int) -> None:
    """The command holds the pipe open for as long as it waits."""
    while os.read(lifeline, 4096):
        pass
    os._exit(1)


def answer(request: dict[str, Any]) -> str:
    paths = dict(request["networks"])
    if request["network"] is not None:
        paths[None] = request["network"]
    networks = {
        name: Network(path, duelling=request["duelling"], raw=request["raw"])
        for name, path in paths.items()
    }
    parameters = dict(request["parameters"])
    program = lower(request["property"], networks, parameters, request["normalised"])
    # The command finds networks by name, and would take its own for any other.
    for name, network in zip(program.names, program.networks):
        if network is not networks.get(name, networks.get(None)):
            raise Place(program.path).fault(
                "the file loads a network by itself, which the command cannot see",
                'write Network("NAME"), and add --network NAME=FILE',
            )
    return program.text


def main() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    request = json.loads(sys.stdin.buffer.readline())
    lifeline, output = os.dup(0), os.fdopen(os.dup(1), "w", encoding="utf-8")
    # The property's own reads and prints must not touch the two pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=watch, args=(lifeline,), daemon=True).start()
    try:
        status, text = 0, answer(request)
    except Error as error:
        status, text = REFUSED, json.dumps({"message": str(error)})
    print(text, file=output, flush=True)
    sys.stdout.flush()
    sys.stderr.flush()
    # A thread that the property started must not keep the command waiting.
    os._exit(status)
