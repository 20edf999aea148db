"""A batch of plain environments. Gymnasium's vector environments would reset themselves."""

import math
from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np

from knurl_gym.loader import seed_globals
from knurl_gym.masks import has_mask_in_observation, mask_method, mask_width, write_mask
from knurl_gym.protocol import Env, Message, RefusalError
from knurl_gym.spaces import Rows

# Many environments pass their seed on to NumPy's old generator, or to C.
SEEDS = 2**31
NUMBER = (float, int, np.floating, np.integer)
STEP_RESULT = "(observation, reward, terminated, truncated, info)"


class Copies:
    def __init__(
        self, envs: Sequence[Env], rows: tuple[Rows, Rows], info_names: Sequence[str], masks: int, is_checked: bool
    ) -> None:
        self.envs = envs
        self.rows, self.spare_rows = rows
        self.info_names = info_names
        self.masks = np.ones((len(envs), masks), np.bool_)
        self.mask_methods = [mask_method(env) for env in envs]
        self.observes_mask = has_mask_in_observation(envs[0])
        self.has_masked = self.observes_mask or any(self.mask_methods)
        self.has_begun = [False] * len(envs)
        # Seeding Atari loads its ROM again, which takes twenty times as long as a reset.
        self.seeds_once = hasattr(envs[0].unwrapped, "ale") and not is_checked

    def reset(self, chosen: Sequence[int], seeds: Sequence[int], rows: Rows) -> Message:
        if not any(self.has_begun):
            seed_globals(seeds[0] % SEEDS)
        for row, (copy, seed) in enumerate(zip(chosen, seeds, strict=True)):
            result = self.envs[copy].reset(seed=None if self.seeds_once and self.has_begun[copy] else seed % SEEDS)
            self.has_begun[copy] = True
            if not isinstance(result, tuple) or len(result) != 2 or not isinstance(result[1], dict):
                raise RefusalError("reset must return (observation, info)")
            rows.write(row, result[0])
            self.find_mask(row, copy, *result)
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
            rewards.append(reward if type(reward) is float else number_in(reward, "the reward"))
            terminations.append(terminated if type(terminated) is bool else flag_in(terminated, "terminated"))
            truncations.append(truncated if type(truncated) is bool else flag_in(truncated, "truncated"))
            if not isinstance(info, dict):
                if info is not None:
                    raise RefusalError(f"step's info is a {type(info).__name__}; expected a dict, as in {STEP_RESULT}")
                info = {}
            if info or self.has_masked:
                self.find_mask(row, row, observation, info)
            if self.info_names:
                numbers += self.numbers_in(info)
        return {
            "masks": self.masks.tobytes(),
            "rewards": array("f", rewards).tobytes(),
            "terminated": bytes(terminations),
            "truncated": bytes(truncations),
            "info": array("f", numbers).tobytes(),
        }

    def find_mask(self, row: int, copy: int, observation: Any, info: dict[str, Any]) -> None:  # noqa: ANN401
        method = self.mask_methods[copy]
        mask = info.get("action_mask")
        if mask is None:
            mask = method() if method else observation["action_mask"] if self.observes_mask else None
        if mask is not None and self.masks.size:
            write_mask(self.masks[row], mask)
            self.has_masked = True
        elif mask is not None and mask_width(self.envs[0].action_space):
            raise RefusalError("info has an action_mask, and the first reset's had none; give one there too")
        elif self.has_masked:
            self.masks[row] = True

    def numbers_in(self, info: dict[str, Any]) -> list[float]:
        return [number_in(info[name], f"info['{name}']") if name in info else math.nan for name in self.info_names]


def flag_in(value: object, name: str) -> bool:
    """A float is more likely the reward, returned in the wrong place."""
    if type(value) is np.bool_:
        return bool(value)
    held = np.asarray(value)
    if held.size != 1 or held.dtype.kind not in "biu" or held.item() not in (0, 1):
        raise RefusalError(f"{name} is {value!r:.100}; expected a bool, as in {STEP_RESULT}")
    return bool(held.item())


def number_in(value: object, name: str) -> float:
    if isinstance(value, NUMBER):
        return float(value)
    held = np.asarray(value)
    if held.size != 1 or held.dtype.kind not in "biuf":
        raise RefusalError(f"{name} is {value!r:.100}; expected one number")
    return float(held.item())
