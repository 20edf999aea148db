"""Small problems in awkward units, and rules that play them."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Dial(gym.Env):
    """It pays up to `pay` a step for the action that matches the side of 50,000 that the dial shows."""

    def __init__(self, actions="choice", pay=3000, seen="numbers", tilt=0, unit=1):
        self.pay, self.seen, self.tilt, self.unit = pay, seen, tilt, unit
        self.action_space = {
            "choice": spaces.Discrete(2, start=1),
            "number": spaces.Box(1, 2, (1,)),
            "many": spaces.MultiDiscrete([3] * 5),
            "millions": spaces.Discrete(1_000_000),
        }[actions]
        picture, numbers = spaces.Box(0, 255, (12, 12, 3), np.uint8), spaces.Box(0, np.inf, (2,))
        self.observation_space = {
            "numbers": numbers,
            "picture": picture,
            "both": spaces.Dict(image=picture, dial=numbers),
            "text": spaces.Dict(dial=numbers, more=spaces.Dict(words=spaces.Text(5), spare=spaces.Discrete(2))),
        }[seen]

    def see(self):
        self.side = self.np_random.integers(1, 3)
        dial = np.float32([50_000 + (self.side - 1.5) * self.np_random.uniform(2, 20), 1e-3 * self.np_random.random()])
        image = np.zeros((12, 12, 3), np.uint8)
        image[:, 6 * self.side - 3] = 255
        more = {"words": "hello", "spare": 1}
        forms = {"numbers": dial * np.float32(self.unit), "picture": image, "both": {"image": image, "dial": dial * 0}}
        return forms.get(self.seen, {"dial": dial, "more": more})

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = 4
        return self.see(), {}

    def step(self, action):
        reward = self.pay * (1 - abs(float(np.ravel(action)[0]) - self.side))
        self.left -= 1
        return self.see(), reward, self.left == 0, False, {"tilt": self.tilt}


def right(observation, mask):
    return 1 if observation[0] < 50_000 else 2


def right_number(observation, mask):
    return [right(observation, mask)]


def right_of_far_side(observation, mask):
    """Right where the dial is low, and otherwise wrong a third of the time."""
    return 1 if observation[0] < 50_000 or observation[1] < 3e-4 else 2


def out_of_range(observation, mask):
    return 0


def wordy(observation, mask):
    return "left"


def broken(observation, mask):
    return 1 / 0


def masked(observation, mask):
    return int(np.argmin(mask))


def all_parts(observation, mask):
    wanted = observation["wanted"]
    assert observation["lights"].dtype == np.uint8
    assert observation["lights"].tolist() == [0, 0, 200]
    assert observation["arm"][0][-1, -1] == wanted / 2
    assert mask.tolist() == [True] * 5 + [False] + [True] * 3
    return {"pick": [wanted, 1], "switch": observation["arm"][1], "force": 19}
