"""Small DNNP files, and networks whose outputs can be worked out in the head."""

import numpy as np
from networks import dense

import nnprove

HEAD = 'from dnnv.properties import *\nimport numpy as np\nN = Network("N")\n'
#: y = x, with three elements and a batch axis.
IDENTITY = dense(np.eye(3))


def written(folder, body, head=HEAD, name="property.py"):
    path = folder / name
    path.write_text(head + body + "\n")
    return path


def on_cube(claim):
    return f"Forall(x, Implies(0 <= x <= 1, {claim}))"


def verify(folder, body, network=IDENTITY, timeout=60, **options):
    return nnprove.verify(
        network, written(folder, body), timeout=timeout, threads=1, **options
    )
