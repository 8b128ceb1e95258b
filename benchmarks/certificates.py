"""Certifies and checks the `unsat` instances of a list, and prints the sizes and the times.

It fails if the checker rejects a certificate.
"""

import argparse
import csv
import json
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any


def run(
    command: list[str | Path], limit: float | None = None
) -> tuple[dict[str, Any], float]:
    """The JSON answer, which is empty for a refusal, and the time of the whole process."""
    start = time.perf_counter()
    done = subprocess.run(
        [*command, "--json"], capture_output=True, check=False, timeout=limit
    )
    return json.loads(done.stdout or "{}"), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instances", type=Path, help="rows of NETWORK,PROPERTY")
    parser.add_argument("--nnprove", default="nnprove")
    parser.add_argument("--timeout", default="10")
    parser.add_argument("--check-limit", type=float, help="seconds for one check")
    parser.add_argument("--engine", default="auto")
    parser.add_argument("--every", type=int, default=1)
    arguments = parser.parse_args()
    with arguments.instances.open(newline="") as file:
        rows = [row for row in csv.reader(file) if row][:: arguments.every]
    counts: Counter[str] = Counter()
    totals = dict.fromkeys(["plain s", "writing s", "checking s", "MB"], 0.0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "certificate")
        for row in rows:
            files = [arguments.instances.parent / name for name in row[:2]]
            verify = [
                arguments.nnprove,
                "verify",
                *files,
                "--timeout",
                arguments.timeout,
                "--engine",
                arguments.engine,
            ]
            answer, plain = run(verify)
            if answer.get("verdict") != "unsat":
                continue
            answer, writing = run([*verify, "--certificate", path])
            if answer.get("verdict") != "unsat":
                counts[answer.get("verdict", "refused")] += 1
                continue
            check = [arguments.nnprove, "check", *files, path]
            try:
                checked, checking = run(check, arguments.check_limit)
            except subprocess.TimeoutExpired:
                counts["check cut short"] += 1
                continue
            counts["checked" if checked.get("verdict") == "unsat" else "rejected"] += 1
            if checked.get("reason"):
                print(*row[:2], checked["reason"])
            figures = plain, writing, checking, path.stat().st_size / 1e6
            totals = {key: totals[key] + own for key, own in zip(totals, figures)}
    print(dict(counts), {key: round(total, 2) for key, total in totals.items()})
    if counts["rejected"]:
        raise SystemExit("the checker rejected a certificate")


if __name__ == "__main__":
    main()
