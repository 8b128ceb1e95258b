"""Writes sensors.yml: how often each reading occurs while the checkpoints drive."""

import numpy as np
from policy import FOLDER, Policy, checkpoint_paths
from simulator import INPUTS, SENSORS, scatter, simulate

SEED = 200
EPISODES = 2000

# The first two bins end at the properties' threshold. The last holds "nothing seen".
RANGE_EDGES = [0.0, 0.125, 0.25, 0.5, 0.75, 0.99, 1.0]
BEARING_EDGES = [-1.0, -0.5, -0.25, -0.1, 0.1, 0.25, 0.5, 1.0]


def main() -> None:
    scenes = scatter(np.random.default_rng(SEED), EPISODES)
    # One pooled distribution, so that all checkpoints are rated by the same measure.
    states = np.concatenate(
        [simulate(Policy.load(p).drive, scenes).states() for p in checkpoint_paths()]
    )
    lines = ["# Counts of steps in simulation, written by histograms.py."]
    for index, name in enumerate(INPUTS):
        edges = RANGE_EDGES if index < SENSORS else BEARING_EDGES
        counts, _ = np.histogram(states[:, index], edges)
        lines += [
            f"X_{index}:  # {name}",
            "  histogram:",
            f"    edges: {edges}",
            f"    weights: {counts.tolist()}",
        ]
    (FOLDER / "sensors.yml").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
