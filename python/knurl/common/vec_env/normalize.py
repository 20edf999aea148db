"""Scaling observations and rewards by their running statistics."""

import json
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from gymnasium import spaces

from knurl import _core
from knurl._pickles import fields_of, read_pickle
from knurl._types import Array, Batch, FilePath, Info, Space, Value
from knurl.common.vec_env.base import Step, VecEnv, VecEnvWrapper, unwrap_vec_wrapper

SETTINGS = ("training", "norm_obs", "norm_reward", "clip_obs", "clip_reward", "gamma", "epsilon", "norm_obs_keys")


@dataclass
class Moments:
    mean: Array
    var: Array
    count: float = 1e-4

    def update(self, batch: Array) -> None:
        share = len(batch) / (self.count + len(batch))
        shift = batch.mean(axis=0, dtype=np.float64) - self.mean
        self.var = (1 - share) * (self.var + share * shift**2) + share * batch.var(axis=0, dtype=np.float64)
        self.mean = self.mean + share * shift
        self.count += len(batch)


class VecNormalize(VecEnvWrapper):
    """Standardises observations, and divides rewards by the deviation of the discounted return.

    `obs_rms` and `ret_rms` hold the statistics. They stay as they are while `training` is false.
    """

    def __init__(
        self,
        venv: VecEnv,
        training: bool = True,
        norm_obs: bool = True,
        norm_reward: bool = True,
        clip_obs: float = 10.0,
        clip_reward: float = 10.0,
        gamma: float = 0.99,
        epsilon: float = 1e-8,
        norm_obs_keys: list[str] | None = None,
    ) -> None:
        super().__init__(venv)
        self.training, self.norm_obs, self.norm_reward = training, norm_obs, norm_reward
        self.clip_obs, self.clip_reward, self.gamma, self.epsilon = clip_obs, clip_reward, gamma, epsilon
        self.norm_obs_keys = norm_obs_keys
        self.ret_rms = Moments(np.zeros(()), np.ones(()))
        self.returns = np.zeros(self.num_envs)
        self.obs_rms: Value = {}
        space = self.observation_space
        if norm_obs and isinstance(space, spaces.Dict):
            self.obs_rms = {key: self._moments_for(space[key]) for key in norm_obs_keys or space.spaces}
            parts = [(key, self._scaled_space(part) if key in self.obs_rms else part) for key, part in space.items()]
            self.observation_space = spaces.Dict(parts)
        elif norm_obs:
            self.obs_rms = self._moments_for(space)
            self.observation_space = self._scaled_space(space)

    @staticmethod
    def _moments_for(space: Space) -> Moments:
        if not isinstance(space, spaces.Box):
            raise ValueError(f"VecNormalize scales a Box, and found {space}; set norm_obs=False, or norm_obs_keys")
        return Moments(np.zeros(space.shape), np.ones(space.shape))

    def _scaled_space(self, space: Space) -> Space:
        is_whole = np.dtype(space.dtype).kind != "f"
        return spaces.Box(-self.clip_obs, self.clip_obs, space.shape) if is_whole else space

    def _each(self, change: Value, obs: Value) -> Value:
        if not self.norm_obs:
            return obs
        if isinstance(self.obs_rms, dict):
            return {**obs, **{key: change(obs[key], moments) for key, moments in self.obs_rms.items()}}
        return change(obs, self.obs_rms)

    def _deviation(self, moments: Moments) -> Array:
        return np.sqrt(moments.var + self.epsilon)

    def normalize_obs(self, obs: Value) -> Value:
        def scaled(part: Array, moments: Moments) -> Array:
            standard = (part - moments.mean) / self._deviation(moments)
            return np.asarray(standard.clip(-self.clip_obs, self.clip_obs), np.float32)

        return self._each(scaled, obs)

    def unnormalize_obs(self, obs: Value) -> Value:
        return self._each(lambda part, moments: part * self._deviation(moments) + moments.mean, obs)

    def normalize_reward(self, reward: Array) -> Array:
        if not self.norm_reward:
            return reward
        return np.asarray(
            (reward / self._deviation(self.ret_rms)).clip(-self.clip_reward, self.clip_reward), np.float32
        )

    def unnormalize_reward(self, reward: Array) -> Array:
        return np.asarray(reward * self._deviation(self.ret_rms)) if self.norm_reward else reward

    def get_original_obs(self) -> Batch:
        return deepcopy(self.old_obs)

    def get_original_reward(self) -> Array:
        return self.old_reward.copy()

    def _take(self, observations: Batch) -> Batch:
        self.old_obs = observations
        if self.training:
            self._each(lambda part, moments: moments.update(part), observations)
        return self.normalize_obs(observations)

    def reset(self) -> Batch:
        self.returns[:] = 0
        return self._take(self.venv.reset())

    def step_wait(self) -> Step:
        observations, rewards, dones, infos = self.venv.step_wait()
        observations, self.old_reward = self._take(observations), rewards
        if self.training:
            self.returns = self.gamma * self.returns + rewards
            self.ret_rms.update(self.returns)
        for copy in np.flatnonzero(dones).tolist():
            self.returns[copy] = 0
            if "terminal_observation" in infos[copy]:
                infos[copy]["terminal_observation"] = self.normalize_obs(infos[copy]["terminal_observation"])
        return observations, self.normalize_reward(rewards), dones, infos

    def save(self, save_path: FilePath) -> None:
        """Writes the settings and statistics as JSON, whatever the file's ending."""
        data = {name: getattr(self, name) for name in (*SETTINGS, "obs_rms", "ret_rms")}
        text = json.dumps(data, default=lambda value: vars(value) if isinstance(value, Moments) else value.tolist())
        _core.replace_file(save_path, text.encode())

    @classmethod
    def load(cls, load_path: FilePath, venv: VecEnv) -> Self:
        """Wraps `venv` as the saved wrapper was. It also reads Stable-Baselines3's file, and runs no code from it."""

        def fill(moments: Moments, saved: Info) -> None:
            if np.shape(saved["mean"]) != moments.mean.shape:
                raise ValueError(f"it is for observations of shape {np.shape(saved['mean'])}")
            moments.mean, moments.var = np.array(saved["mean"]), np.array(saved["var"])
            moments.count = float(saved["count"])

        content = Path(load_path).read_bytes()
        try:
            data = json.loads(content) if content.startswith(b"{") else fields_of(read_pickle(content))
            wrapper = cls(venv, **{name: data[name] for name in SETTINGS})
            fill(wrapper.ret_rms, fields_of(data["ret_rms"]))
            wrapper._each(lambda saved, moments: fill(moments, fields_of(saved)), data.get("obs_rms"))
        except (LookupError, TypeError, ValueError) as error:
            raise ValueError(f"{load_path} holds no VecNormalize for this environment: {error}") from error
        return wrapper


def sync_envs_normalization(env: VecEnv, eval_env: VecEnv) -> None:
    """Gives `eval_env` the statistics of `env`."""
    source, target = (unwrap_vec_wrapper(one, VecNormalize) for one in (env, eval_env))
    if source is None:
        return
    if target is None and source.norm_obs:
        raise ValueError("the training environment is wrapped in VecNormalize; wrap the evaluation's in it too")
    if target is not None:
        target.obs_rms, target.ret_rms = deepcopy((source.obs_rms, source.ret_rms))
