"""Prints each checkpoint's violation rate beside its collisions in simulation."""

import argparse
import json
import math
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from guard import GuardedPolicy
from policy import FOLDER, Policy, checkpoint_paths
from simulator import Points, scatter, simulate

PROPERTIES = [FOLDER / "left.yml", FOLDER / "right.yml"]
SEED = 300
EPISODES = 20_000

UNIFORM = ["--width", "0.01"]
WEIGHTED = ["--width", "0.001", "--distribution", str(FOLDER / "sensors.yml")]
# The best action depends only on the rules, so coarse regions do, and keep the C small.
REGIONS = ["--width", "0.1"]

HEADER = """\
| Checkpoint | Reward | Rate (%) | Weighted rate (%) | Forbidden turns \
| Collisions | With the guard | Saved / lost |
|---|--:|--:|--:|--:|--:|--:|--:|"""


def run(*command: str | Path) -> str:
    """Keeps nnprove's notes out of the table, unless it fails."""
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise SystemExit(result.stderr or result.returncode)
    return result.stdout


def rate(nnprove: str, networks: list[Path], *options: str | Path) -> str:
    # With one thread, a run gives the same intervals every time.
    return run(nnprove, "rate", *networks, *PROPERTIES, "--threads", "1", *options)


def rank(nnprove: str, options: list[str]) -> dict[Path, str]:
    """Each checkpoint's rate over the union of the properties, the best first."""
    answer = json.loads(rate(nnprove, checkpoint_paths(), "--json", *options))
    return {
        Path(entry["network"]): percentages(entry["lower"], entry["upper"])
        for entry in answer["ranking"]
    }


def percentages(lower: float, upper: float) -> str:
    """Rounds outward, so that the interval still holds the rate."""
    return f"{math.floor(lower * 1e4) / 100:.2f} to {math.ceil(upper * 1e4) / 100:.2f}"


def export_guard(nnprove: str, network: Path, folder: Path) -> Path:
    regions = folder / f"{network.stem}.regions"
    source = folder / f"{network.stem}.c"
    rate(nnprove, [network], "--regions", regions, *REGIONS)
    run(nnprove, "guard", network, regions, "--c", source)
    return source


def measure(guarded: GuardedPolicy, scenes: Points) -> tuple[str, list[int | str]]:
    """The reward, and the counts from driving the same scenes twice."""
    before = simulate(guarded.policy.drive, scenes)
    after = simulate(guarded.drive, scenes)
    # The guard would have changed exactly the actions that are forbidden.
    forbidden = sum(
        int((guarded.drive(s.states) != s.actions).sum()) for s in before.steps
    )
    saved = (before.collided & ~after.collided).sum()
    lost = (after.collided & ~before.collided).sum()
    collisions = [int(rollout.collided.sum()) for rollout in (before, after)]
    return f"{before.mean_reward():.2f}", [forbidden, *collisions, f"{saved} / {lost}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nnprove", nargs="?", default="nnprove", help="its binary")
    nnprove = parser.parse_args().nnprove
    for program in (nnprove, "cc"):
        if shutil.which(program) is None:
            parser.error(f"cannot find the program {program}")
    scenes = scatter(np.random.default_rng(SEED), EPISODES)
    uniform, weighted = rank(nnprove, UNIFORM), rank(nnprove, WEIGHTED)
    print(HEADER)
    with TemporaryDirectory() as folder:
        for network, interval in uniform.items():
            source = export_guard(nnprove, network, Path(folder))
            guarded = GuardedPolicy(Policy.load(network), source)
            reward, counts = measure(guarded, scenes)
            cells = [network.stem, reward, interval, weighted[network], *counts]
            print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    main()
