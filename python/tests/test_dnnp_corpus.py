"""DNNV's own benchmark properties. With `pytest -s` it prints each row's time."""

import csv
import time

import pytest

import nnprove
from nnprove._problem import Ball, Question

ROWS = 51


@pytest.fixture(scope="module")
def rows(corpus):
    folder = corpus / "formats" / "dnnp"

    def pairs(text):
        return [word.removeprefix("--prop.").split("=") for word in text.split()]

    with open(folder / "index.csv", newline="") as stream:
        return [
            (
                {name: folder / path for name, path in pairs(row["networks"])},
                folder / row["property"],
                dict(pairs(row["arguments"])),
                row["expected"],
            )
            for row in csv.DictReader(stream)
        ]


def test_every_row_loads(rows):
    assert len(rows) == ROWS
    for networks, path, parameters, _ in rows:
        start = time.monotonic()
        Question(networks, path, None, None, Ball(), None, parameters, "unsafe").pose()
        print(f"{path.name} loads in {time.monotonic() - start:.2f} s")


def test_the_known_verdicts(rows):
    known = [row for row in rows if row[-1]]
    assert len(known) == 15
    for networks, path, parameters, expected in known:
        start = time.monotonic()
        answer = nnprove.verify(networks, path, parameters=parameters, timeout=120)
        seconds = time.monotonic() - start
        print(f"{path.name} {networks['N'].name} {answer.verdict} {seconds:.2f} s")
        assert answer.verdict == expected
