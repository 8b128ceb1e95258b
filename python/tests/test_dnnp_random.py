"""Random formulas against plain numpy on exact fractions.

Each is written twice: as DNNP, and with "every element" and "a tie counts" spelled out.
"""

import itertools
import random
from fractions import Fraction

import numpy as np
import pytest
from dnnp_files import verify
from networks import dense

#: Of vectors `a` and `b` with three elements.
VECTORS = [
    "({a} + {b})", "({a} - {b})", "-{a}", "({a} * -2)", "({a} / 2)", "abs({a})", "{a}[::-1]",
    "np.maximum({a}, {b})", "np.minimum({a}, 1)", "({a} + [1, 0, -1])", "({a} - {b}[1])",
    "({a} - np.max({b}))", "({a} + np.sum({b}[:2]))", "np.roll({a}, 1)", "N({a}[None, 1:])[0]",
]  # fmt: skip
LEAVES = ["N(x)[0]", "N(x)[0]", "x[0, [0, 1, 0]]", "N(1 - x)[0]"]
POINTS = [*itertools.product([Fraction(k, 2) for k in range(-2, 3)], repeat=2)]


def vector(rng, depth):
    if depth == 0 or rng.random() < 0.4:
        return rng.choice(LEAVES)
    return rng.choice(VECTORS).format(
        a=vector(rng, depth - 1), b=vector(rng, depth - 1)
    )


def atom(rng):
    a, b, k = vector(rng, 2), vector(rng, 1), rng.randrange(3)
    test, other = rng.choices(["<", "<=", ">", ">=", "==", "!="], k=2)
    limit, word = rng.randint(-3, 3), rng.choice(["max", "min"])
    wins, also_wins = f"({a} == np.{word}({a}))", f"({b} == np.max({b}))"
    return rng.choice(
        [
            (f"({a} {test} {b})", f"all({a} {test} {b})"),
            (f"({a}[{k}] {test} {limit})",) * 2,
            (f"np.any({a} {test} {limit})",) * 2,
            (
                f"({limit} {test} {a} {other} {b})",
                f"all(({limit} {test} {a}) & ({a} {other} {b}))",
            ),
            (f"(np.arg{word}({a}) == {k})", f"{wins}[{k}]"),
            (f"(np.arg{word}({a}) != {k})", f"(not {wins}[{k}])"),
            (f"(np.arg{word}({a}) == np.argmax({b}))", f"all({also_wins}[{wins}])"),
        ]
    )


def formula(rng, depth):
    if depth == 0:
        return atom(rng)
    forms = rng.choice(
        [
            ("({} & {})", "({} and {})"),
            ("Or({}, {})", "({} or {})"),
            ("({} | {} | {})", "({} or {} or {})"),
            ("Implies({}, {})", "(not {} or {})"),
            ("(~{})", "(not {})"),
            ("({} if {} else {})",) * 2,
        ]
    )
    parts = [formula(rng, rng.randrange(depth)) for _ in range(3)]
    return [form.format(*own) for form, own in zip(forms, zip(*parts))]


@pytest.mark.parametrize("seed", range(60))
def test_verdicts_agree_with_evaluation(tmp_path, seed):
    rng = random.Random(seed)
    first, second = (
        np.array([rng.choices([-1, 0, 1, 2], k=3) for _ in range(rows)], object)
        for rows in (2, 3)
    )
    stated, spelled = formula(rng, 2)
    exists = rng.random() < 0.5

    def is_witness(point):
        x = np.array([[*map(Fraction, point)]], object)
        names = {
            "np": np,
            "x": x,
            "N": lambda v: np.maximum(v @ first, Fraction(0)) @ second,
        }
        return bool(eval(spelled, names)) == exists

    quantifier, join = ("Exists", "And") if exists else ("Forall", "Implies")
    # Every formula must name the network.
    body = f"{quantifier}(x, {join}((-1 <= x <= 1) & (N(x) < np.inf), {stated}))"
    expected = any(map(is_witness, POINTS))
    # On the grid the points are all the inputs, so ties and strictness decide.
    # Off the grid, a formula with no margin may stay undecided.
    for grid, timeout in ("1/2", 60), (None, 0.5):
        answer = verify(tmp_path, body, dense(first, second), timeout, grid=grid)
        if answer.verdict == "sat":
            assert is_witness(answer.witness[0].tolist()), body
        else:
            assert not expected, body
        assert answer.verdict in ("sat", "unsat") or grid is None, body
