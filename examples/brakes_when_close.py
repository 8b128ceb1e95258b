"""Within one second of the car ahead and not falling back, the controller always
brakes by more than 1 m/s^2. This holds, so the answer is unsat.
"""

from nnprove.properties import *

N, x = Network("N"), Symbol("x")
braking = Parameter("braking", type=float, default=1.0)

# The gap to the car ahead (m), our own speed (m/s) and the closing speed (m/s).
gap, speed, closing = x[0, 0], x[0, 1], x[0, 2]
close = And(0 <= gap <= 36, 10 <= speed <= 36, 0 <= closing <= 10, gap <= speed)

Forall(x, Implies(close, N(x) < -braking))
