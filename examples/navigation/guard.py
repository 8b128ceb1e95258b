"""Compiles the C file that `nnprove guard --c` writes, and drives with it."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
from policy import Policy
from simulator import Array, Indices


class GuardedPolicy:
    def __init__(self, policy: Policy, source: Path) -> None:
        library = source.with_suffix(".so")
        command = ["cc", "-O2", "-shared", "-fPIC", "-o", str(library), str(source)]
        subprocess.run(command, check=True)
        self.policy = policy
        self.best_action = ctypes.CDLL(str(library)).guard_best_action
        self.best_action.argtypes = [ctypes.c_void_p, ctypes.c_void_p]
        self.best_action.restype = ctypes.c_int

    def drive(self, states: Array) -> Indices:
        states = np.ascontiguousarray(states)
        scores = np.ascontiguousarray(self.policy.scores(states))
        rows = map(self.best_action, row_addresses(states), row_addresses(scores))
        actions = np.fromiter(rows, np.intp)
        # As an index, -1 would silently mean the last action.
        if (actions < 0).any():
            raise RuntimeError("the guard allows no action")
        return actions


def row_addresses(array: Array) -> range:
    """Plain addresses cost far less than a ctypes object for each row."""
    start = array.ctypes.data
    return range(start, start + array.nbytes, array.itemsize * array.shape[1])
