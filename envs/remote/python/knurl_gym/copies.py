"""A batch of plain environments. Gymnasium's vector environments would reset themselves."""

import math
import sys
from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from knurl_gym.loader import Env
from knurl_gym.protocol import Message, RefusalError
from knurl_gym.spaces import Rows

# Many environments pass their seed on to NumPy's old generator, or to C.
SEEDS = 2**31
NUMBER = (float, int)
STEP_RESULT = "(observation, reward, terminated, truncated, info)"


class Copies:
    def __init__(self, envs: Sequence[Env], rows: Rows, spare_rows: Rows, info_names: Sequence[str]) -> None:
        self.envs = envs
        self.rows = rows
        self.spare_rows = spare_rows
        self.info_names = info_names
        self.unseen_names = set(info_names)
        actions = envs[0].action_space
        self.masks = np.ones((len(envs), int(actions.n) if isinstance(actions, spaces.Discrete) else 0), np.bool_)
        self.has_masked = False

    def reset(self, chosen: Sequence[int], seeds: Sequence[int], rows: Rows) -> Message:
        for row, (copy, seed) in enumerate(zip(chosen, seeds, strict=True)):
            result = self.envs[copy].reset(seed=seed % SEEDS)
            if not isinstance(result, tuple) or len(result) != 2 or not isinstance(result[1], dict):
                raise RefusalError("reset must return (observation, info)")
            rows.write(row, result[0])
            self.write_mask(row, result[1])
        return {"masks": self.masks[: len(chosen)].tobytes()}

    def step(self, actions: Sequence[Any]) -> Message:
        write = self.rows.write
        rewards, terminations, truncations, numbers = [], [], [], []
        for row, (env, action) in enumerate(zip(self.envs, actions, strict=True)):
            result = env.step(action)
            if len(result) != 5:
                raise RefusalError(f"step must return {STEP_RESULT}")
            observation, reward, terminated, truncated, info = result
            write(row, observation)
            rewards.append(reward if isinstance(reward, NUMBER) else number_in(reward, "the reward"))
            terminations.append(terminated if type(terminated) is bool else flag_in(terminated, "terminated"))
            truncations.append(truncated if type(truncated) is bool else flag_in(truncated, "truncated"))
            if info or self.has_masked:
                self.write_mask(row, info)
            if self.info_names:
                numbers += self.numbers_in(info)
        return {
            "masks": self.masks.tobytes(),
            "rewards": array("f", rewards).tobytes(),
            "terminated": bytes(terminations),
            "truncated": bytes(truncations),
            "info": array("f", numbers).tobytes(),
        }

    def write_mask(self, row: int, info: dict[str, Any]) -> None:
        mask = info.get("action_mask")
        if mask is not None and self.masks.size:
            if np.shape(mask) != self.masks[row].shape:
                raise RefusalError(f"action_mask has shape {np.shape(mask)}; expected {self.masks[row].shape}")
            self.masks[row] = mask
            if (self.masks[row] != mask).any():
                raise RefusalError(f"action_mask is {mask!r:.100}; expected 0 or 1 for each action")
            self.has_masked = True
        elif self.has_masked:
            self.masks[row] = True

    def numbers_in(self, info: dict[str, Any]) -> list[float]:
        self.unseen_names.difference_update(info)
        return [number_in(info[name], f"info['{name}']") if name in info else math.nan for name in self.info_names]

    def warn_of_unseen_names(self) -> None:
        for name in sorted(self.unseen_names):
            print(f"warning: env.log_info has {name!r}, which no step's info held", file=sys.stderr)


def flag_in(value: object, name: str) -> bool:
    """A float is more likely the reward, returned in the wrong place."""
    held = np.asarray(value)
    if held.size != 1 or held.dtype.kind not in "biu" or held.item() not in (0, 1):
        raise RefusalError(f"{name} is {value!r:.100}; expected a bool, as in {STEP_RESULT}")
    return bool(held.item())


def number_in(value: object, name: str) -> float:
    held = np.asarray(value)
    if held.size != 1 or held.dtype.kind not in "biuf":
        raise RefusalError(f"{name} is {value!r:.100}; expected one number")
    return float(held.item())
