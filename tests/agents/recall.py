"""Environments that need memory, or hindsight."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Cue(gymnasium.Env):
    """It shows a cue, and three steps later asks for it as a choice and as a number. A third choice is masked."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Tuple([spaces.Discrete(3), spaces.Box(-1, 1, (1,))])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed, options=options)
        self.cue, self.time = int(self.np_random.integers(2)), 0
        return np.array([2 * self.cue - 1], np.float32), {}

    def action_masks(self):
        return [1, 1, 0]

    def step(self, action):
        assert action[0] != 2
        self.time += 1
        reward = ((action[0] == self.cue) + (action[1][0] > 0) * self.cue + (action[1][0] < 0) * (1 - self.cue)) / 2
        return np.zeros(1, np.float32), float(reward) * (self.time == 3), self.time == 3, False, {}


class Climb(gymnasium.Env):
    """Any place at or above the goal earns 1 and ends it, so its two goals cannot be swapped."""

    observation_space = spaces.Dict(achieved_goal=spaces.Discrete(6, start=1), desired_goal=spaces.Discrete(6, start=1))
    action_space = spaces.Discrete(2)

    def seen(self):
        return {"achieved_goal": self.place, "desired_goal": self.goal}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed, options=options)
        self.place, self.goal, self.time = 1, int(self.np_random.integers(2, 7)), 0
        return self.seen(), {}

    def step(self, action):
        self.place, self.time = int(np.clip(self.place + 2 * action - 1, 1, 6)), self.time + 1
        reward = self.compute_reward(self.place, self.goal, {})
        return self.seen(), reward, reward == 1, self.time == 8, {}

    def compute_reward(self, achieved, desired, _):
        assert 1 <= achieved <= 6
        return float(achieved >= desired)


class ClimbWithEnds(Climb):
    def compute_terminated(self, achieved, desired, _):
        return achieved >= desired


class Reach(gymnasium.Env):
    """A point must come near a goal in a cube, which random play seldom does. Nothing ends an episode but time."""

    observation_space = spaces.Dict(achieved_goal=spaces.Box(-9, 9, (3,)), desired_goal=spaces.Box(-9, 9, (3,)))
    action_space = spaces.Box(-1, 1, (3,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed, options=options)
        self.place, self.goal, self.time = np.zeros(3), self.np_random.uniform(-1, 1, 3), 0
        return {"achieved_goal": self.place, "desired_goal": self.goal}, {}

    def step(self, action):
        self.place, self.time = self.place + 0.3 * action, self.time + 1
        reward = self.compute_reward(self.place, self.goal, {})
        seen = {"achieved_goal": self.place, "desired_goal": self.goal}
        return seen, reward, False, self.time == 12, {"is_success": reward == 0}

    def compute_reward(self, achieved, desired, _):
        return -float(np.linalg.norm(achieved - desired) > 0.2)

    def compute_terminated(self, *_):
        return False
