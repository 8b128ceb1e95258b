#!/usr/bin/env python3
"""Prints one table of several engines on the same robustness problems.

Each network is asked about the first samples of a labelled data set, such as MNIST.
"""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

RESULTS = ["sat", "unsat", "unknown", "timed-out", "cannot-express", "error"]

Entry = dict[str, Any]


def compare(arguments: argparse.Namespace, network: Path, sample: int) -> list[Entry]:
    """Each engine's result on the ball around one sample."""
    command = [arguments.nnprove, "verify", str(network), "--json"]
    command += ["--center", str(arguments.data), "--sample", str(sample)]
    command += ["--epsilon", arguments.epsilon, "--clip", "0,255", "--std", "255"]
    command += ["--engine", arguments.engines, "--timeout", arguments.timeout]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    answer = json.loads(done.stdout)
    is_refuted = answer["witness"] is not None
    return [
        {**entry, "wrong": is_refuted and entry["verdict"] == "unsat"}
        for entry in answer["engines"]
    ]


def row(engine: str, entries: list[Entry]) -> str:
    counts = [
        sum(entry["verdict"] == result for entry in entries) for result in RESULTS
    ]
    counts.append(sum(entry["wrong"] for entry in entries))
    times = [
        sum(entry[f"{step}_seconds"] for entry in entries)
        for step in ("translation", "solving")
    ]
    cells = [engine, *map(str, counts), *(f"{seconds:.2f}" for seconds in times)]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="rows of a label and pixels from 0 to 255"
    )
    parser.add_argument(
        "networks", type=Path, nargs="+", help="they take pixels from 0 to 1"
    )
    parser.add_argument(
        "--engines", default="auto,star-approx,marabou", help="two or more"
    )
    parser.add_argument("--epsilon", default="2", help="in grey levels")
    parser.add_argument("--samples", type=int, default=5)
    parser.add_argument(
        "--timeout", default="30", help="seconds for each engine and problem"
    )
    parser.add_argument("--nnprove", default="nnprove", help="the command")
    arguments = parser.parse_args()
    if "," not in arguments.engines:
        parser.error("--engines needs two or more, with commas")

    by_engine: dict[str, list[Entry]] = {}
    for network in arguments.networks:
        for sample in range(arguments.samples):
            for entry in compare(arguments, network, sample):
                by_engine.setdefault(entry["engine"], []).append(entry)
    heading = ["Engine", *RESULTS, "Wrong", "Translation, s", "Solving, s"]
    print(f"| {' | '.join(heading)} |\n|---|{'--:|' * (len(heading) - 1)}")
    for engine, entries in by_engine.items():
        print(row(engine, entries))


if __name__ == "__main__":
    main()
