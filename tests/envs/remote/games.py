"""A user's own environments."""

import ctypes
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces


class Game(gymnasium.Env):
    """Episodes of 5 steps. It appends what happens to the file `diary`."""

    def __init__(self, diary=None, **options):
        self.observation_space = spaces.Box(0, 1, (2,))
        self.action_space = spaces.Discrete(2)
        self.diary = diary
        self.steps = 0
        self.note(made=options, python=sys.executable)

    def note(self, **entry):
        if self.diary:
            with Path(self.diary).open("a") as file:
                file.write(json.dumps(entry) + "\n")

    def observe(self):
        return self.np_random.random(2, np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = 5
        first = self.observe()
        self.note(seed=seed, first=repr(first))
        return first, {}

    def step(self, action):
        assert self.left > 0
        assert self.action_space.contains(action)
        self.note(action=np.asarray(action).tolist())
        self.left -= 1
        self.steps += 1
        return self.observe(), 1, self.left == 0, False, {"fuel": 3, **({"won": True} if self.left == 0 else {})}

    def close(self):
        self.note(closed=True)


SPACES = {
    "offset": (spaces.Discrete(4, start=10), spaces.Discrete(3, start=-1)),
    "grid": (spaces.MultiDiscrete([[13, 13], [9, 8]]), spaces.Discrete(2)),
    "scalar": (spaces.Box(0, 1, (), np.float64), spaces.Box(-1, 1, (2, 1), np.float64)),
    "tenths": (spaces.Discrete(2), spaces.Box(-0.1, 0.1, (1,), np.float64)),
    "integers": (spaces.Box(-9, 9, (2,), np.int64), spaces.MultiBinary(2)),
    "picture": (spaces.Box(0, 255, (210, 160, 3), np.uint8), spaces.Discrete(2)),
    "sequence": (spaces.Dict(cards=spaces.Sequence(spaces.Discrete(5)), turn=spaces.Discrete(2)), spaces.Discrete(2)),
}


class Spaced(Game):
    def __init__(self, kind, diary=None):
        super().__init__(diary)
        self.observation_space, self.action_space = SPACES[kind]

    def observe(self):
        self.observation_space.seed(int(self.np_random.integers(1000)))
        return self.observation_space.sample()


class Structured(gymnasium.Env):
    """The twin of ../plugins/structured.c."""

    def __init__(self):
        body = spaces.Tuple([spaces.Discrete(4, start=10), spaces.Box(0, 9, (1,), np.uint8), spaces.Box(-1, 1, (2,))])
        dials = spaces.MultiDiscrete([3, 5], start=[-1, 2])
        parts = [("lamp", spaces.MultiBinary(1)), ("dials", dials), ("switches", spaces.MultiBinary(3)), ("body", body)]
        self.observation_space = spaces.Dict(parts)
        self.action_space = spaces.Discrete(3, start=-1)

    def show(self, n):
        self.n = n
        parts = [
            ("switches", [n & 1, n >> 1 & 1, n >> 2 & 1]),
            ("body", (10 + n % 4, [n % 7], [n / 64, -1])),
            ("dials", np.array([n % 3 - 1, n % 5 + 2])),
            ("lamp", [n > 30]),
        ]
        return dict(parts[n % 4 :] + parts[: n % 4])  # The values arrive in a changing order.

    def reset(self, *, seed=None, options=None):
        return self.show(seed % 64), {}

    def step(self, action):
        n = self.n
        return self.show((5 * n + action + 2) % 64), action == n % 3 - 1, n == 63, False, {}


def structured():
    return gymnasium.wrappers.TimeLimit(Structured(), 20)


def misbehave(fault):
    if fault == "raise":
        raise ValueError("the engine stalled")
    if fault == "sys_exit":
        sys.exit("goodbye")
    if fault == "exit":
        os._exit(3)
    if fault == "segfault":
        ctypes.string_at(0)
    if fault == "sleep":
        time.sleep(600)
    if fault == "hold_gil":
        ctypes.PyDLL(None).sleep(600)


class Faulty(Game):
    def __init__(self, fault, after=0):
        super().__init__()
        self.fault, self.after = fault, after
        if after == 0:
            misbehave(fault)

    def step(self, action):
        observation, reward, *rest = super().step(action)
        if self.steps < self.after:
            return observation, reward, *rest
        misbehave(self.fault)
        observation = {"shape": np.zeros(1), "nan": [0, np.nan], "none": None}.get(self.fault, observation)
        result = observation, {"reward": np.inf, "no_reward": None}.get(self.fault, reward), *rest
        if self.fault == "swapped":
            return observation, False, 1.0, False, {}
        if self.fault == "mask_of_indices":
            return *result[:4], {"action_mask": [1, 2]}
        return result[:4] if self.fault == "old_api" else result


class Masked(Game):
    def reset(self, *, seed=None, options=None):
        self.action_space = spaces.Discrete(2)
        return super().reset(seed=seed)[0], self.draw_mask()

    def draw_mask(self):
        self.legal = int(self.np_random.integers(2))
        return {"action_mask": np.eye(2, dtype=np.int8)[self.legal]}

    def step(self, action):
        assert action == self.legal
        return *super().step(action)[:4], self.draw_mask()


class MaskedByEpisode(Masked):
    def step(self, action):
        assert action == self.legal
        observation, reward, *_ = Game.step(self, action)
        return observation, reward, self.left == self.legal * 2, False, {"action_mask": np.eye(2)[self.legal]}


class Counted(Game):
    """Episodes of 3 to 5 steps, which show how many have begun."""

    episodes = 0

    def reset(self, *, seed=None, options=None):
        self.episodes += 1
        result = super().reset(seed=seed)
        self.left = 3 + seed % 3
        return result

    def observe(self):
        return np.full(2, self.episodes / 100)


class BadlyClosed(Game):
    def close(self):
        super().close()
        raise OSError("the video is lost")


class Far(Game):
    """Its inputs have a mean of 1000, and the right action is the sign of the first one's deviation."""

    def observe(self):
        self.seen = self.np_random.normal(1000, 1, 2)
        return self.seen

    def step(self, action):
        right = action == (self.seen[0] > 1000)
        observation, _, *rest = super().step(action)
        return observation, float(right), *rest


class Unseeded(Game):
    def observe(self):
        return np.random.random(2)


class Sharing(Game):
    generator = None

    def reset(self, *, seed=None, options=None):
        Sharing.generator = np.random.default_rng(seed)
        return super().reset(seed=seed)

    def observe(self):
        return Sharing.generator.random(2)


class WithSimulator(Game):
    """It starts a process of its own, and never ends it."""

    def __init__(self):
        super().__init__()
        self.simulator = subprocess.Popen(["sleep", "600"])


def needs_a_module():
    import no_such_simulator  # noqa: F401


def not_an_env():
    return 7


gymnasium.register("Registered-v0", Game, max_episode_steps=3)
