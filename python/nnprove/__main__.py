"""The `nnprove` command. It is the same Rust code as the plain binary."""

import os
import signal
import sys

from . import _native


def main() -> None:
    # Python's own handler would only set a flag that nothing reads.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # DNNP files and clusters need this very package.
    os.environ["NNPROVE_PYTHON"] = sys.executable
    # Like the binary, it does not wait for a search that was left behind.
    os._exit(_native.main(["nnprove", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
