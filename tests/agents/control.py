"""Environments with every kind of action."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

LOW, HIGH = np.float32([0, -5, 10]), np.float32([1, -2, 30])
SPACES = {
    "box": spaces.Box(LOW, HIGH),
    "number": spaces.Box(-3, 5, (1,)),
    "discrete": spaces.Discrete(3, start=-1),
    "ragged": spaces.MultiDiscrete([2, 5, 3], start=[0, 1, -1]),
    "binary": spaces.MultiBinary(3),
    "mixed": spaces.Dict(turn=spaces.Box(-2, 2, (2,)), gear=spaces.Tuple((spaces.Discrete(3), spaces.MultiBinary(2)))),
    "endless": spaces.Box(-np.inf, np.inf, (2,)),
    "largest": spaces.Box(np.finfo("f4").min, np.finfo("f4").max, (2,)),
}


class Target(gym.Env):
    """Near 1000, the observation says which corner of the action space pays. Any other action is an error."""

    observation_space = spaces.Box(990, 1010, (2,))

    def __init__(self, kind):
        self.action_space = SPACES[kind]

    def see(self):
        self.seen = self.np_random.uniform(999, 1001, 2).astype("f4")
        return self.seen

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.see(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        flat = spaces.flatten(self.action_space, action)
        reward = float(flat[-1] - flat[0]) * (1 if self.seen[0] > 1000 else -1)
        self.steps += 1
        return self.see(), reward, self.steps == 10, False, {}


class Masked(gym.Env):
    """The highest legal choices pay most, and an illegal one is an error. The observation is the mask."""

    observation_space = spaces.MultiBinary(10)
    action_space = spaces.MultiDiscrete([2, 5, 3])
    starts = np.array([0, 2, 7])

    def __init__(self, stuck_at=0):
        self.stuck_at = stuck_at

    def see(self):
        self.mask = self.np_random.integers(0, 2, 10, np.int8)
        self.mask[self.starts + self.np_random.integers(0, [2, 5, 3])] = 1
        if self.steps == self.stuck_at > 0:
            self.mask[2:7] = 0
        return self.mask, {"action_mask": self.mask}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.see()

    def step(self, action):
        assert self.mask[self.starts + action].all(), "an illegal move"
        self.steps += 1
        seen, info = self.see()
        return seen, float(action.sum()), self.steps == 10, False, info


class Lit(gym.Env):
    """A picture, which is bright where the action should be high."""

    observation_space = spaces.Box(0, 255, (6, 6, 1), np.uint8)
    action_space = spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.is_lit = bool(self.np_random.integers(2))
        return np.full((6, 6, 1), 255 * self.is_lit, np.uint8), {}

    def step(self, action):
        return np.zeros((6, 6, 1), np.uint8), float(action[0]) * (1 if self.is_lit else -1), True, False, {}
