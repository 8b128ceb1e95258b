"""A robot drives at constant speed through round obstacles, many episodes at once.

Points in the plane are complex numbers, so a turn is a multiplication.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]
Points = NDArray[np.complex128]
Driver = Callable[[Array], Indices]

# The range sensors, from left to right, each see a sector of 36 degrees.
SENSORS = 5
INPUTS = ["left", "front left", "front", "front right", "right", "bearing of the goal"]
TURNS = np.exp(1j * np.radians([30.0, 0.0, -30.0]))  # Left, straight, right.

# Lengths are in metres. The radius of an obstacle includes the robot's own.
GOAL = 10.0
GOAL_RADIUS = 0.5
OBSTACLES = 10
OBSTACLE_RADIUS = 0.5
SENSOR_RANGE = 2.0
STRIDE = 0.25

MAX_STEPS = 80
STEP_COST = 0.05
COLLISION_COST = 10.0


@dataclass(frozen=True)
class Step:
    """One row for each episode that was still running."""

    episodes: Indices
    states: Array
    actions: Indices
    rewards: Array


@dataclass(frozen=True)
class Rollout:
    steps: list[Step]
    collided: Flags
    arrived: Flags

    def mean_reward(self) -> float:
        return float(sum(s.rewards.sum() for s in self.steps)) / len(self.collided)

    def states(self) -> Array:
        return np.concatenate([step.states for step in self.steps])

    def actions(self) -> Indices:
        return np.concatenate([step.actions for step in self.steps])


def scatter(random: np.random.Generator, count: int) -> Points:
    """For each episode, the goal and then the obstacles, as the robot sees them."""
    # Obstacles keep away from both ends, so that no episode is lost from the start.
    along = random.uniform(2.0, GOAL - 1.5, (count, OBSTACLES))
    across = random.uniform(-3.0, 3.0, (count, OBSTACLES))
    points = np.column_stack([np.full(count, GOAL), along + 1j * across])
    scenes: Points = points * np.exp(1j * random.uniform(-1.0, 1.0, (count, 1)))
    return scenes


def sense(scenes: Points) -> Array:
    """Ranges lie in [0, 1]. The bearing lies in [-1, 1], positive to the left."""
    bearings = np.angle(scenes) / np.pi
    ranges = (np.abs(scenes[:, 1:]) - OBSTACLE_RADIUS) / SENSOR_RANGE
    # An obstacle shows only in the sector that holds its centre.
    sectors = np.floor((0.5 - bearings[:, 1:]) * SENSORS).astype(np.intp)
    seen = (sectors >= 0) & (sectors < SENSORS) & (ranges < 1.0)
    states = np.ones((len(scenes), len(INPUTS)))
    np.minimum.at(states, (np.nonzero(seen)[0], sectors[seen]), ranges[seen])
    states[:, SENSORS] = bearings[:, 0]
    return states


def simulate(driver: Driver, scenes: Points) -> Rollout:
    """An episode ends at the goal, in a collision, or after MAX_STEPS."""
    count = len(scenes)
    rollout = Rollout([], np.zeros(count, np.bool_), np.zeros(count, np.bool_))
    episodes: Indices = np.arange(count)
    while len(episodes) and len(rollout.steps) < MAX_STEPS:
        states = sense(scenes)
        actions = driver(states)
        distance_before = np.abs(scenes[:, 0])
        # The robot stays at the origin, facing along the real axis: the world moves.
        scenes = scenes * TURNS[actions, None].conj() - STRIDE
        distances = np.abs(scenes)
        collided = distances[:, 1:].min(axis=1) < OBSTACLE_RADIUS
        arrived = distances[:, 0] < GOAL_RADIUS
        progress = distance_before - distances[:, 0]
        rewards = progress - STEP_COST - COLLISION_COST * collided
        rollout.steps.append(Step(episodes, states, actions, rewards))
        rollout.collided[episodes] = collided
        rollout.arrived[episodes] = arrived
        running = ~(collided | arrived)
        episodes, scenes = episodes[running], scenes[running]
    return rollout
