"""Plugins as Gymnasium's environments."""

import os
from typing import Any

import gymnasium
import msgpack
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from knurl import _core
from knurl._rows import from_rows, layout_of, to_rows
from knurl._spaces import from_data, map_leaves, row_of
from knurl._types import Array, Batch, FilePath, Info, Space, Value
from knurl.runs import to_json


def row_type(space: Space, whose: str, offsets: list[int], size: int) -> np.dtype[Value]:
    row = layout_of(space, whose).row
    names = list(row.names or ())
    return np.dtype({"names": names, "formats": [row[name] for name in names], "offsets": offsets, "itemsize": size})


class Copies:
    """A plugin's copies, with the time limit that the library would keep for them."""

    def __init__(self, plugin: FilePath, count: int, render_mode: str | None, limit: int | None, options: Info) -> None:
        name = os.fspath(plugin)
        key = "plugin" if os.sep in name or name.endswith(".so") else "id"
        self.plugin = _core.Plugin(to_json({"env": {key: name, "options": options}}), count)
        packed, observations, actions = self.plugin.describe()
        self.spec = msgpack.unpackb(packed)
        self.observation_space, self.action_space = (
            from_data(self.spec[f"{w}_space"]) for w in ("observation", "action")
        )
        self.observation_row = row_type(self.observation_space, "observation", *observations)
        self.action_row = row_type(self.action_space, "action", *actions)
        self.action_layout = layout_of(self.action_space, "action")
        self.limit = self.spec["max_episode_steps"] if limit is None else limit
        self.lengths = np.zeros(count, np.int64)
        self.metadata: Info = {"render_modes": ["rgb_array"] if self.spec["renders"] else [], "render_fps": 30}
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(f"render_mode is {render_mode!r}; {name} has {self.metadata['render_modes']}")

    def reset(self, copies: Array, random: np.random.Generator) -> None:
        self.plugin.reset(copies.tolist(), random.integers(2**63, size=len(copies)).tolist())
        self.lengths[copies] = 0

    def step(self, actions: Batch, is_idle: Array) -> tuple[Array, Array, Array, Info]:
        count = len(self.lengths)
        results = self.plugin.step(to_rows(self.action_layout, actions, count, self.action_row), is_idle)
        rewards, terminated, truncated, numbers = map(np.frombuffer, results, ("f4", "?", "?", "f4"))
        self.lengths += 1
        names = self.spec["info_names"]
        info = dict(zip(names, numbers.reshape(count, len(names)).T, strict=True))
        return rewards.astype(np.float64), terminated, truncated | (self.lengths == self.limit), info

    def observed(self) -> tuple[Batch, Info]:
        rows, masks = self.plugin.observed()
        info = {"action_mask": np.frombuffer(masks, np.int8).reshape(len(self.lengths), -1)} if masks else {}
        return from_rows(self.observation_space, np.frombuffer(rows, self.observation_row)), info

    def masks(self) -> Array:
        return np.asarray(self.observed()[1]["action_mask"], np.bool_)

    def render(self) -> Array:
        pixels, height, width, steps_per_second = self.plugin.render()
        self.metadata["render_fps"] = steps_per_second or self.metadata["render_fps"]
        return np.frombuffer(pixels, np.uint8).reshape(height, width, 3)


def refuse_options(options: Info | None) -> None:
    if options:
        raise ValueError("a plugin takes its options when it is made, not at a reset")


class PluginEnv(gymnasium.Env[Any, Any]):
    """`plugin` is a bundled id or the path of a library. Any other arguments are its options.

    If the plugin has masks, `action_masks()` and `info["action_mask"]` give them, and an illegal action is an error.
    """

    def __init__(
        self, plugin: FilePath, render_mode: str | None = None, max_episode_steps: int | None = None, **options: Value
    ) -> None:
        self._copies = Copies(plugin, 1, render_mode, max_episode_steps, options)
        self.observation_space, self.action_space = self._copies.observation_space, self._copies.action_space
        self.render_mode, self.metadata = render_mode, self._copies.metadata
        if self._copies.spec["masks"]:
            self.action_masks = lambda: self._copies.masks()[0]

    def _observed(self, numbers: Info) -> tuple[Value, Info]:
        batch, masks = self._copies.observed()
        return row_of(self.observation_space, batch, 0), {name: rows[0] for name, rows in (numbers | masks).items()}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Value, Info]:
        refuse_options(options)
        super().reset(seed=seed)
        self._copies.reset(np.arange(1), self.np_random)
        return self._observed({})

    def step(self, action: Value) -> tuple[Value, float, bool, bool, Info]:
        actions = map_leaves(lambda _, part: np.asarray(part)[None], self.action_space, action)
        rewards, terminated, truncated, numbers = self._copies.step(actions, np.zeros(1, np.bool_))
        observation, info = self._observed(numbers)
        return observation, float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info

    def render(self) -> Value:
        return self._copies.render() if self.render_mode else None

    def close(self) -> None:
        self._copies.plugin.close()


class PluginVectorEnv(gymnasium.vector.VectorEnv[Any, Any, Any]):
    """`num_envs` copies of a plugin, which step in one call. A copy is reset by the step after its episode's end."""

    def __init__(self, plugin: FilePath, num_envs: int, max_episode_steps: int | None = None, **options: Value) -> None:
        if num_envs < 1:
            raise ValueError(f"num_envs is {num_envs}; expected at least 1")
        self._copies = Copies(plugin, num_envs, None, max_episode_steps, options)
        self.num_envs = num_envs
        self.single_observation_space, self.single_action_space = (
            self._copies.observation_space,
            self._copies.action_space,
        )
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self._has_ended = np.zeros(num_envs, np.bool_)
        if self._copies.spec["masks"]:
            self.action_masks = self._copies.masks

    def _observed(self, numbers: Info, has_numbers: Array) -> tuple[Batch, Info]:
        batch, masks = self._copies.observed()
        present = {f"_{name}": has_numbers for name in numbers} | {f"_{name}": has_numbers | True for name in masks}
        return batch, numbers | masks | present

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Batch, Info]:
        refuse_options(options)
        super().reset(seed=seed)
        self._copies.reset(np.arange(self.num_envs), self.np_random)
        self._has_ended[:] = False
        return self._observed({}, self._has_ended)

    def step(self, actions: Batch) -> tuple[Batch, Array, Array, Array, Info]:
        # All copies step together, so one that has ended takes a step of a spare episode before its real one begins.
        idle = self._has_ended
        if ended := np.flatnonzero(idle).tolist():
            self._copies.reset(np.array(ended), self.np_random)
        rewards, terminated, truncated, numbers = self._copies.step(actions, idle)
        if ended:
            self._copies.reset(np.array(ended), self.np_random)
            rewards[idle], terminated[idle], truncated[idle] = 0, False, False
        self._has_ended = terminated | truncated
        batch, info = self._observed(numbers, ~idle)
        return batch, rewards, terminated, truncated, info

    def close_extras(self, **kwargs: Value) -> None:
        self._copies.plugin.close()
