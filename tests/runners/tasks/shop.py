"""An environment that owns its state, and reports numbers of its own."""

import os

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Shop(gym.Env):
    """Episodes differ in length, some actions are masked, and the reward says nothing of lateness."""

    observation_space = spaces.Dict(stock=spaces.Box(0, 99, (2,)), day=spaces.Discrete(40))
    action_space = spaces.Discrete(3)

    def __init__(self, is_seeded=True):
        self.is_seeded = is_seeded

    def see(self):
        self.mask = np.arange(3) != self.np_random.integers(3)
        stock = self.np_random.uniform(0, 99, 2) if self.is_seeded else list(os.urandom(2))
        info = {"action_mask": self.mask, "late": self.late, "first": self.first}
        return {"stock": np.float32(stock) % 99, "day": self.day}, info

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.day, self.late, self.days, self.first = 0, 0, self.np_random.integers(5, 40), seed % 1000
        return self.see()

    def step(self, action):
        assert self.mask[action]
        self.day, self.late = self.day + 1, self.late + int(action)
        seen, info = self.see()
        return seen, float(action == 2), self.day == self.days, False, info
