import gymnasium
import numpy as np


class Bars(gymnasium.Env):
    """A bar is on the left or the right of an 8x8 picture, and naming its side earns 1."""

    observation_space = gymnasium.spaces.Box(0, 255, (8, 8), np.uint8)
    action_space = gymnasium.spaces.Discrete(2)

    def draw(self):
        self.side = int(self.np_random.integers(2))
        picture = np.zeros((8, 8), np.uint8)
        picture[:, 7 * self.side] = 1
        return picture

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.draw(), {}

    def step(self, action):
        self.steps += 1
        reward = float(action == self.side)
        return self.draw(), reward, self.steps == 5, False, {}
