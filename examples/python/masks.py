"""Actions that are not always legal."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from knurl import MaskablePPO
from knurl.common.maskable.evaluation import evaluate_policy


class Cards(gym.Env[Any, Any]):
    """Each of ten cards is worth its number, and three may be taken. The best return is 2.4."""

    observation_space = spaces.MultiBinary(10)
    action_space = spaces.Discrete(10)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.left = np.ones(10, np.int8)
        return self.left.copy(), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.left[action]:
            raise ValueError(f"card {action} is gone")
        self.left[action] = 0
        return self.left.copy(), action / 10, bool(self.left.sum() == 7), False, {}

    def action_masks(self) -> NDArray[np.bool_]:
        return self.left.astype(np.bool_)


model = MaskablePPO("MlpPolicy", Cards(), n_steps=512, seed=0).learn(8000)
mean, _ = evaluate_policy(model, model.get_env(), n_eval_episodes=5)
print(f"Mean return: {mean}")
