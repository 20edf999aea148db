import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Toy(gym.Env):
    """Random observations, and a record of its actions."""

    def __init__(self, observation_space=None, action_space=None, length=5):
        self.observation_space = observation_space or spaces.Box(-1, 1, (3,))
        self.action_space = action_space or spaces.Discrete(3)
        self.length, self.actions = length, []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.observation_space.seed(seed)
        self.left = self.length
        return self.observation_space.sample(), {}

    def step(self, action):
        self.actions.append(action)
        self.left -= 1
        return self.observation_space.sample(), self.np_random.random(), False, self.left == 0, {}


class Constant(gym.Env):
    """One state and a reward of 1, so its value is known."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, terminates):
        self.terminates = terminates

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), 1.0, self.terminates, not self.terminates, {}


def box(*shape, low=-1, high=1):
    return spaces.Box(np.float32(low), np.float32(high), shape or None)


def same(first, second):
    ours, theirs = (model.get_parameters()["policy"] for model in (first, second))
    return all(np.array_equal(ours[name], theirs[name]) for name in ours)
