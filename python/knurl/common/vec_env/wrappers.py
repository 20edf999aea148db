"""Wrappers that record episodes, stack frames and transpose pictures."""

import time

import numpy as np
from gymnasium import spaces

from knurl._spaces import has_channels_first, is_picture
from knurl._types import Array, Batch, FilePath
from knurl.common.monitor import EpisodeLog
from knurl.common.vec_env.base import Step, VecEnv, VecEnvWrapper


class VecMonitor(VecEnvWrapper):
    """As `Monitor`, for a whole vector environment."""

    def __init__(self, venv: VecEnv, filename: FilePath | None = None, info_keywords: tuple[str, ...] = ()) -> None:
        super().__init__(venv)
        self._log = EpisodeLog(filename, {"t_start": time.time()}, info_keywords)
        self.episode_returns = np.zeros(self.num_envs)
        self.episode_lengths = np.zeros(self.num_envs, np.int64)

    def reset(self) -> Batch:
        self.episode_returns[:] = self.episode_lengths[:] = 0
        return super().reset()

    def step_wait(self) -> Step:
        observations, rewards, dones, infos = self.venv.step_wait()
        self.episode_returns += rewards
        self.episode_lengths += [not info.get("skipped") for info in infos]
        for copy in np.flatnonzero(dones).tolist():
            episode = self._log.add(self.episode_returns[copy], self.episode_lengths[copy], infos[copy])
            infos[copy] = infos[copy] | {"episode": episode}
            self.episode_returns[copy] = self.episode_lengths[copy] = 0
        return observations, rewards, dones, infos


class VecFrameStack(VecEnvWrapper):
    """Joins the last `n_stack` observations along their channels, with zeros before an episode's start."""

    def __init__(self, venv: VecEnv, n_stack: int, channels_order: str | None = None) -> None:
        frame = venv.observation_space
        if not isinstance(frame, spaces.Box) or not frame.shape:
            raise ValueError(f"VecFrameStack takes a Box of observations; found {frame}")
        if channels_order not in (None, "first", "last"):
            raise ValueError(f"channels_order is {channels_order!r}; expected 'first', 'last' or None")
        self._axis = 0 if channels_order == "first" or (not channels_order and has_channels_first(frame)) else -1
        low, high = (np.concatenate([bound] * n_stack, self._axis) for bound in (frame.low, frame.high))
        super().__init__(venv, spaces.Box(low, high, dtype=low.dtype.type))
        self._frames = np.zeros((self.num_envs, n_stack, *frame.shape), frame.dtype)

    def _joined(self) -> Array:
        return np.concatenate(self._frames.swapaxes(0, 1), 1 if self._axis == 0 else -1)

    def reset(self) -> Array:
        self._frames[:] = 0
        self._frames[:, -1] = self.venv.reset()
        return self._joined()

    def step_wait(self) -> Step:
        observations, rewards, dones, infos = self.venv.step_wait()
        self._frames[:, :-1] = self._frames[:, 1:]
        for copy, info in enumerate(infos):
            if "terminal_observation" in info:
                last = [*self._frames[copy, :-1], info["terminal_observation"]]
                info["terminal_observation"] = np.concatenate(last, self._axis)
            if dones[copy] or info.get("skipped"):
                self._frames[copy] = 0
        self._frames[:, -1] = observations
        return self._joined(), rewards, dones, infos


class VecTransposeImage(VecEnvWrapper):
    """Puts a picture's channels first. A model takes either order, so Knurl never needs it."""

    def __init__(self, venv: VecEnv, skip: bool = False) -> None:
        space = venv.observation_space
        if not isinstance(space, spaces.Box) or not is_picture(space):
            raise ValueError(f"VecTransposeImage takes pictures, a Box of uint8 with 3 axes; found {space}")
        self._axis = -1 if skip else -3
        super().__init__(venv, spaces.Box(0, 255, self._moved(space.low).shape, np.uint8))

    def _moved(self, pictures: Batch) -> Array:
        return np.moveaxis(np.asarray(pictures), -1, self._axis)

    def reset(self) -> Array:
        return self._moved(self.venv.reset())

    def step_wait(self) -> Step:
        observations, rewards, dones, infos = self.venv.step_wait()
        for info in infos:
            if "terminal_observation" in info:
                info["terminal_observation"] = self._moved(info["terminal_observation"])
        return self._moved(observations), rewards, dones, infos
