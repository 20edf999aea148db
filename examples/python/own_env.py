"""An environment of one's own, whose observation has parts."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from knurl import PPO
from knurl.common.env_checker import check_env
from knurl.common.evaluation import evaluate_policy


class Corridor(gym.Env[Any, Any]):
    """The walker must reach the end that the sign shows."""

    observation_space = spaces.Dict(place=spaces.Box(-1, 1, (1,)), sign=spaces.Discrete(2))
    action_space = spaces.Discrete(2)

    def see(self) -> dict[str, Any]:
        return {"place": np.array([self.place / 5], np.float32), "sign": self.sign}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.place, self.steps, self.sign = 0, 0, int(self.np_random.integers(2))
        return self.see(), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.place += 1 if action == 1 else -1
        self.steps += 1
        has_won = self.place == (5 if self.sign else -5)
        return self.see(), float(has_won), abs(self.place) == 5, self.steps == 40, {"is_success": has_won}


check_env(Corridor())
model = PPO("MultiInputPolicy", Corridor(), n_steps=512, seed=0).learn(6000)
mean, _ = evaluate_policy(model, model.get_env(), n_eval_episodes=20)
print(f"Mean return: {mean}")
