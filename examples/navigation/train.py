"""Trains a policy from each of five seeds, and keeps checkpoints of like reward.

Neither the training nor the choice of checkpoints sees the properties.
"""

from copy import deepcopy
from itertools import pairwise

import numpy as np
from policy import CHECKPOINTS, Policy
from simulator import INPUTS, TURNS, Array, Indices, Rollout, scatter, simulate

WIDTHS = [len(INPUTS), 24, 24, len(TURNS)]
SEEDS = range(1, 6)
UPDATES = 900
EPISODES_PER_UPDATE = 96
UPDATES_PER_CHECKPOINT = 30
LEARNING_RATE = 0.005
DISCOUNT = 0.9
ENTROPY_BONUS = 0.02
VALIDATION_SEED = 100
VALIDATION_EPISODES = 2000


def advantages(rollout: Rollout) -> Array:
    """Each action's discounted return, less the mean of all episodes at that step."""
    returns = np.zeros(len(rollout.collided))
    result = []
    for step in reversed(rollout.steps):
        current = step.rewards + DISCOUNT * returns[step.episodes]
        returns[step.episodes] = current
        result.append(current - current.mean())
    return np.concatenate(result[::-1])


def gradients(policy: Policy, random: np.random.Generator) -> list[Array]:
    """REINFORCE's direction of ascent, for each weight and bias in order."""

    def explore(states: Array) -> Indices:
        # The arg max under Gumbel noise is a sample from the softmax.
        scores = policy.scores(states)
        actions: Indices = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
        return actions

    rollout = simulate(explore, scatter(random, EPISODES_PER_UPDATE))
    *values, scores = policy.activations(rollout.states())
    logs = scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
    chances = np.exp(logs)
    taken = np.eye(len(TURNS))[rollout.actions()]
    slope = (taken - chances) * advantages(rollout)[:, None]
    # Without a bonus for entropy, a run can settle on zigzags and never go straight.
    entropy = -(chances * logs).sum(axis=1, keepdims=True)
    slope = (slope - ENTROPY_BONUS * chances * (logs + entropy)) / len(slope)
    result: list[Array] = []
    for (weight, _), value in zip(policy.layers[::-1], values[::-1], strict=True):
        result = [value.T @ slope, slope.sum(axis=0), *result]
        slope = (slope @ weight.T) * (value > 0.0)
    return result


def train(random: np.random.Generator) -> list[Policy]:
    """The checkpoints of one run of Adam."""
    layers = [
        (random.normal(0.0, np.sqrt(1 / rows), (rows, columns)), np.zeros(columns))
        for rows, columns in pairwise(WIDTHS)
    ]
    policy = Policy(layers)
    state = [(p, np.zeros_like(p), np.zeros_like(p)) for layer in layers for p in layer]
    checkpoints = []
    for update in range(1, UPDATES + 1):
        rate = LEARNING_RATE * np.sqrt(1 - 0.999**update) / (1 - 0.9**update)
        slopes = gradients(policy, random)
        for (parameter, mean, square), slope in zip(state, slopes, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.001 * (slope**2 - square)
            parameter += rate * mean / (np.sqrt(square) + 1e-8)
        if update % UPDATES_PER_CHECKPOINT == 0:
            checkpoints.append(deepcopy(policy))
    return checkpoints


def main() -> None:
    runs = [train(np.random.default_rng(seed)) for seed in SEEDS]
    scenes = scatter(np.random.default_rng(VALIDATION_SEED), VALIDATION_EPISODES)
    rewards = np.array(
        [[simulate(p.drive, scenes).mean_reward() for p in run] for run in runs]
    )
    # The highest reward that every run reaches.
    target = rewards.max(axis=1).min()
    CHECKPOINTS.mkdir(exist_ok=True)
    for seed, run, curve in zip(SEEDS, runs, rewards, strict=True):
        nearest = int(np.abs(curve - target).argmin())
        run[nearest].save(CHECKPOINTS / f"seed{seed}.onnx")
        update = (nearest + 1) * UPDATES_PER_CHECKPOINT
        print(f"seed{seed}: update {update}, reward {curve[nearest]:.2f}")


if __name__ == "__main__":
    main()
