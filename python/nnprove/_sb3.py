"""The callback for Stable-Baselines3."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback

from ._network import Network
from ._values import FilePath
from .errors import refusal
from .training import Safest


class Scores(torch.nn.Module):  # type: ignore[misc]
    """From an observation, as the environment gives it, to the values that decide the action."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.policy = model.policy
        wrapper = model.get_vec_normalize_env()
        self.normaliser = wrapper if wrapper is not None and wrapper.norm_obs else None

    def forward(self, observation: Any) -> Any:
        policy, own = self.policy, self.normaliser
        if own is not None:
            spread = np.sqrt(own.obs_rms.var + own.epsilon)
            mean, std = (observation.new_tensor(x) for x in (own.obs_rms.mean, spread))
            observation = ((observation - mean) / std).clamp(
                -own.clip_obs, own.clip_obs
            )
        if hasattr(policy, "q_net"):
            return policy.q_net(observation)
        if hasattr(policy, "action_net"):
            features = policy.extract_features(observation)
            actor_features = features[0] if isinstance(features, tuple) else features
            return policy.action_net(policy.mlp_extractor.forward_actor(actor_features))
        if hasattr(policy.actor, "get_action_dist_params"):
            return torch.tanh(policy.actor.get_action_dist_params(observation)[0])
        return policy.actor(observation)


class RateCallback(BaseCallback):  # type: ignore[misc]
    """Rates the policy every so many steps and at the end, and keeps the safest model at `path`.

    The network's outputs are the Q-values, the logits, or the mean action before it is clipped or
    rescaled. The logger gets `safety/violation_lower` and `safety/violation_upper`.
    """

    def __init__(
        self, property: object, path: FilePath, every: int = 10_000, **options: Any
    ) -> None:
        super().__init__()
        self.safest = Safest(property, path, every, **options)

    def _on_step(self) -> bool:
        if self.safest.is_due(self.num_timesteps):
            self._judge()
        return True

    def _on_training_end(self) -> None:
        self._judge()

    def _judge(self) -> None:
        shape = self.model.observation_space.shape
        if not shape:
            raise refusal(
                "the observations are no array", "rate a policy on a Box space"
            )
        network = Network(Scores(self.model), np.zeros((1, *shape)))
        best = self.safest.best
        result = self.safest.judge(self.num_timesteps, network, self._save)
        wrapper = self.model.get_vec_normalize_env()
        if wrapper is not None and self.safest.best is not best:
            wrapper.save(f"{self.safest.path}.vecnormalize")
        self.logger.record("safety/violation_lower", result.lower)
        self.logger.record("safety/violation_upper", result.upper)

    def _save(self, path: Path) -> None:
        # Given a path, it would add an ending of its own.
        with path.open("wb") as file:
            self.model.save(file)
