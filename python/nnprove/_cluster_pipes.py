"""Serves a pool to the command line's `--scheduler`. `cluster/pipes.rs` describes the frames."""

import os
import struct
import sys
import threading
import traceback
from typing import TYPE_CHECKING, BinaryIO

from .errors import InputError

if TYPE_CHECKING:
    from ._cluster import Pool

HEAD = struct.Struct("<BQQQ")
SHARE, SUBMIT, RELEASE = range(3)
REFUSED = 3


def report(address: str, pools: list["Pool"], output: BinaryIO) -> None:
    """Connects, and passes on every event."""

    def send(kind: int, number: int, data: bytes) -> None:
        output.write(HEAD.pack(kind, number, 0, len(data)) + data)
        output.flush()

    try:
        from ._cluster import SLOTS, Pool, connect

        pools.append(Pool(connect(address)))
        while event := pools[0].wait(None):
            if event[:2] == (SLOTS, 0):
                print(f"Waiting for a worker to join {address}.", file=sys.stderr)
            send(*event)
    except InputError as error:
        send(REFUSED, 0, str(error).encode())
    except BrokenPipeError:
        pass
    except Exception:  # noqa: BLE001
        traceback.print_exc()
        os._exit(1)


def obey(commands: BinaryIO, pools: list["Pool"]) -> None:
    """No command comes before the first event, so the pool is there by then."""
    while len(head := commands.read(HEAD.size)) == HEAD.size:
        kind, key, count, length = HEAD.unpack(head)
        body = commands.read(8 * count + length)
        if len(body) < 8 * count + length:
            return
        if kind == SHARE:
            pools[0].share(key, body)
        elif kind == SUBMIT:
            needs = struct.unpack_from(f"<{count}Q", body)
            pools[0].submit(key, body[8 * count :], list(needs))
        else:
            pools[0].release(key)


def main() -> None:
    # Whatever a library prints must not get between the frames.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    pools: list[Pool] = []
    threading.Thread(target=report, args=(sys.argv[1], pools, output)).start()
    try:
        obey(sys.stdin.buffer, pools)
    except Exception:  # noqa: BLE001
        traceback.print_exc()
    # The scheduler cancels the tasks of a client that has gone.
    os._exit(0)
