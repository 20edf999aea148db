"""Environments with the habits of real ones. Each adds what it returns to the file `diary`."""

import json
import random
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers
from gymnasium.envs.registration import WrapperSpec


class Walk(gymnasium.Env):
    def __init__(self, **options):
        self.observation_space = spaces.Box(-99, 99, (1,))
        self.action_space = spaces.Discrete(3, start=-1)
        Path("options").write_text(repr(sorted(options.items())))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.normal()
        return np.float32([self.place]), {}

    def step(self, action):
        self.place += action.item() + self.np_random.normal(0, 0.1)
        return np.float32([self.place]), self.place, bool(abs(self.place) > 9), False, {}


class Repeat(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    def __init__(self, env):
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        gymnasium.Wrapper.__init__(self, env)

    def step(self, action):
        total = 0
        for _ in range(3):
            observation, reward, terminated, truncated, info = self.env.step(action)
            total += reward
            if terminated or truncated:
                break
        return observation, total, terminated, truncated, info


class Diary(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    def __init__(self, env):
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        gymnasium.Wrapper.__init__(self, env)

    def note(self, entry):
        with Path("diary").open("a") as file:
            file.write(json.dumps(entry) + "\n")

    def reset(self, *, seed=None, options=None):
        self.note({"seed": seed})
        return self.env.reset(seed=seed)

    def step(self, action):
        self.note({"action": int(action)})
        return self.env.step(action)


def spec(entry):
    return WrapperSpec(entry.partition(":")[2], entry, {})


gymnasium.register("Plain-v0", lambda **options: Diary(Walk(**options)), max_episode_steps=10)
for name, entry in {"Repeated-v0": "habits:Repeat", "Timed-v0": "gymnasium.wrappers:TimeAwareObservation"}.items():
    gymnasium.register(name, Walk, max_episode_steps=10, additional_wrappers=(spec(entry), spec("habits:Diary")))


def normalized(kind):
    return getattr(wrappers, kind)(Walk())


class Noisy(Walk):
    def step(self, action):
        return super().step(action)[0], random.random() + np.random.rand(), random.random() < 0.2, False, None


class Doors(gymnasium.Env):
    """Every door pays, and one in each row is open. A closed one is an error."""

    def __init__(self, where, rows):
        self.where = where
        self.sizes = [3] if rows == "one" else [3, 2]
        self.action_space = {
            "one": spaces.Discrete(3),
            "multi": spaces.MultiDiscrete([3, 2]),
            "tuple": spaces.Tuple([spaces.Discrete(3), spaces.Discrete(2)]),
            "dict": spaces.Dict(a=spaces.Discrete(3), b=spaces.Discrete(2)),
        }[rows]
        parts = {"action_mask": spaces.MultiBinary(sum(self.sizes))} if where == "observation" else {}
        self.observation_space = spaces.Dict(clock=spaces.Discrete(5), **parts)
        if where == "method":
            self.action_masks = lambda: self.mask.astype(bool).tolist()

    def show(self):
        self.open = [int(self.np_random.integers(size)) for size in self.sizes]
        self.mask = np.concatenate(
            [np.eye(size, dtype=np.int8)[i] for size, i in zip(self.sizes, self.open, strict=True)]
        )
        given = {"action_mask": self.mask}
        return {
            "clock": self.clock,
            **(given if self.where == "observation" else {}),
        }, given if self.where == "info" else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.clock = 0
        return self.show()

    def step(self, action):
        assert np.ravel(list(action.values()) if isinstance(action, dict) else action).tolist() == self.open
        self.clock += 1
        observation, info = self.show()
        return observation, 1, self.clock == 4, False, {**info, "is_success": self.clock == 4}
