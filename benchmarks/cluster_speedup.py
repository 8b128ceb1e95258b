#!/usr/bin/env python3
"""Times a batch and one `rate` on one Dask worker and on two, each with a single thread.

It fails if the answers disagree, or if two workers are less than 1.6 times as fast as one.
"""

import argparse
import csv
import time
from pathlib import Path
from typing import Any, NamedTuple

import distributed

import nnprove

TARGET = 1.6

Row = tuple[Path, Path]


class Timed(NamedTuple):
    batch_seconds: float
    rate_seconds: float
    verdicts: list[str]
    rate: nnprove.Rate


def verdict(answer: nnprove.Answer | nnprove.InputError) -> str:
    if isinstance(answer, nnprove.InputError):
        raise SystemExit(f"a row was refused: {answer}")
    return answer.verdict


def decided_rows(instances: Path, limit: float) -> list[Row]:
    """A row that times out takes as long on any cluster, which would flatter the speed-up."""
    with instances.open(newline="") as file:
        fields = [row for row in csv.reader(file) if row]
    rows = [(instances.parent / row[0], instances.parent / row[1]) for row in fields]
    verdicts = map(verdict, nnprove.batch(rows, timeout=limit, threads=1))
    return [row for row, own in zip(rows, verdicts) if own != "timed-out"]


def measure(arguments: argparse.Namespace, rows: list[Row], workers: int) -> Timed:
    dask: Any = distributed
    with (
        dask.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        dask.Client(cluster) as client,
    ):
        # Starting the workers and their imports is not timed.
        client.run(exec, "import nnprove._cluster")
        start = time.perf_counter()
        answers = nnprove.batch(rows, client=client)
        middle = time.perf_counter()
        rate = nnprove.rate(
            arguments.network,
            arguments.property,
            width=arguments.width,
            threads=1,
            client=client,
        )
        end = time.perf_counter()
    return Timed(middle - start, end - middle, [*map(verdict, answers)], rate)


def faults(one: Timed, two: Timed) -> list[str]:
    """Why the times cannot be compared."""
    found = [
        f"a rate ended early: {t.rate.reason}" for t in (one, two) if t.rate.reason
    ]
    if one.verdicts != two.verdicts:
        found.append("the verdicts differ")
    if max(one.rate.lower, two.rate.lower) > min(one.rate.upper, two.rate.upper):
        found.append("the intervals do not overlap")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instances", type=Path, help="rows of NETWORK,PROPERTY")
    parser.add_argument("network", type=Path, help="the network to rate")
    parser.add_argument("property", type=Path, help="its property")
    parser.add_argument("--width", type=float, default=1e-4, help="where the rate ends")
    parser.add_argument(
        "--limit",
        type=float,
        default=3.0,
        help="leave out the rows that take more seconds than this on one thread",
    )
    parser.add_argument("--repeat", type=int, default=1, help="run each row this often")
    arguments = parser.parse_args()
    try:
        rows = decided_rows(arguments.instances, arguments.limit) * arguments.repeat
        one, two = measure(arguments, rows, 1), measure(arguments, rows, 2)
    except (nnprove.InputError, OSError) as error:
        raise SystemExit(f"error: {error}") from None
    times = {
        f"A batch of {len(one.verdicts)} rows": (one.batch_seconds, two.batch_seconds),
        f"A rate to width {arguments.width:g}": (one.rate_seconds, two.rate_seconds),
    }
    print("| Work | One worker | Two workers | Speed-up |\n|---|---|---|---|")
    found = faults(one, two)
    for name, (slow, fast) in times.items():
        print(f"| {name} | {slow:.1f} s | {fast:.1f} s | {slow / fast:.2f} |")
        if slow < TARGET * fast:
            found.append(f"{name} is below the target of {TARGET}")
    for timed in (one, two):
        print(f"{timed.rate} from {timed.rate.json['boxes']} boxes")
    if found:
        raise SystemExit("\n".join(found))


if __name__ == "__main__":
    main()
