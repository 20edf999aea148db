"""Copies that step one after another, in this process."""

from collections.abc import Callable, Sequence
from copy import deepcopy

import gymnasium
import numpy as np

from knurl._spaces import row_of, stack
from knurl._types import Batch, Env, Info, Value
from knurl.common.vec_env.base import Indices, Step, VecEnv
from knurl_gym.masks import mask_method


class DummyVecEnv(VecEnv):
    """Each function makes one copy."""

    def __init__(self, env_fns: Sequence[Callable[[], Env]]) -> None:
        self.envs = [make() for make in env_fns]
        if not self.envs or not all(isinstance(env, gymnasium.Env) for env in self.envs):
            raise TypeError(f"expected functions that each make a gymnasium.Env; they made {self.envs!r:.200}")
        if len({id(env.unwrapped) for env in self.envs}) < len(self.envs):
            raise ValueError("the functions return the same environment; each must make a new one")
        super().__init__(len(self.envs), self.envs[0].observation_space, self.envs[0].action_space)
        self.render_mode = self.envs[0].render_mode
        self.metadata = self.envs[0].metadata
        self.reset_infos: list[Info] = [{} for _ in self.envs]
        self._has_parts = isinstance(self.action_space, gymnasium.spaces.Dict | gymnasium.spaces.Tuple)
        self._mask_methods = [mask_method(env) for env in self.envs]

    def reset(self) -> Batch:
        observations = [
            self._reset(copy, seed=seed, **({"options": options} if options else {}))
            for copy, (seed, options) in enumerate(zip(*self._take_reset_arguments(), strict=True))
        ]
        return stack(self.observation_space, observations)

    def _reset(self, copy: int, **arguments: Value) -> Value:
        result = self.envs[copy].reset(**arguments)
        if not isinstance(result, tuple) or len(result) != 2:
            raise TypeError("reset must return (observation, info)")
        self.reset_infos[copy] = result[1]
        return result[0]

    def step_wait(self) -> Step:
        observations, infos = [], []
        rewards, dones = np.empty(self.num_envs, np.float32), np.zeros(self.num_envs, np.bool_)
        for copy, env in enumerate(self.envs):
            action = row_of(self.action_space, self.actions, copy) if self._has_parts else self.actions[copy]
            observation, reward, terminated, truncated, info = env.step(action)
            rewards[copy] = reward.item() if type(reward) is np.ndarray else reward
            info = {**info, "TimeLimit.truncated": bool(truncated and not terminated)}
            if terminated or truncated:
                dones[copy] = True
                info["terminal_observation"] = deepcopy(observation)  # A reset may write into the same array.
                if not terminated and (masks := self._mask_methods[copy]):
                    info["terminal_action_masks"] = deepcopy(masks())
                observation = self._reset(copy)
            observations.append(observation)
            infos.append(info)
        return stack(self.observation_space, observations), rewards, dones, infos

    def close(self) -> None:
        for env in self.envs:
            env.close()

    def get_attr(self, attr_name: str, indices: Indices = None) -> list[Value]:
        return [self.envs[copy].get_wrapper_attr(attr_name) for copy in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Value, indices: Indices = None) -> None:
        for copy in self._get_indices(indices):
            self.envs[copy].set_wrapper_attr(attr_name, value)

    def env_method(self, method_name: str, *args: Value, indices: Indices = None, **kwargs: Value) -> list[Value]:
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def has_attr(self, attr_name: str) -> bool:
        return all(env.has_wrapper_attr(attr_name) for env in self.envs)
