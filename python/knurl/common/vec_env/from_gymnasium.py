"""Gymnasium's vector environments behind Stable-Baselines3's interface."""

from collections.abc import Callable, Sequence
from copy import deepcopy

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, VectorEnv

from knurl._spaces import row_of
from knurl._types import Batch, Env, Info, Value
from knurl.common.vec_env.base import Indices, Step, VecEnv


def info_of(infos: Info, copy: int) -> Info:
    """Gymnasium keeps an array for each key, and under `_key` which copies have it."""
    return {
        key: info_of(value, copy) if isinstance(value, dict) else value[copy]
        for key, value in infos.items()
        if not key.startswith("_") and (f"_{key}" not in infos or infos[f"_{key}"][copy])
    }


class GymnasiumVecEnv(VecEnv):
    """By default, Gymnasium spends the step after an episode's end on the reset. That step's info has `skipped`."""

    def __init__(self, envs: VectorEnv[Value, Value, Value]) -> None:
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.vector_env = envs
        self.render_mode = envs.render_mode
        # Gymnasium's vector environments share one `metadata` with all others of the same id.
        mode = getattr(envs.unwrapped, "autoreset_mode", None) or envs.metadata.get("autoreset_mode")
        self._mode = AutoresetMode(mode or AutoresetMode.NEXT_STEP)
        self._has_ended = np.zeros(self.num_envs, np.bool_)

    def reset(self) -> Batch:
        seeds, options = self._take_reset_arguments()
        if any(own != options[0] for own in options):
            raise ValueError("a Gymnasium vector environment takes the same options for every copy")
        self._has_ended[:] = False
        return deepcopy(self.vector_env.reset(seed=seeds[0], options=options[0] or None)[0])

    def step_wait(self) -> Step:
        observations, rewards, terminated, truncated, together = self.vector_env.step(self.actions)
        observations = deepcopy(observations)
        dones = np.logical_or(terminated, truncated)
        infos = [info_of(together, copy) if together else {} for copy in range(self.num_envs)]
        for copy in np.flatnonzero(dones).tolist():
            info = infos[copy]
            last = info.pop("final_obs") if "final_obs" in info else row_of(self.observation_space, observations, copy)
            info = info.get("final_info", info)
            infos[copy] = info | {"terminal_observation": deepcopy(last), "TimeLimit.truncated": not terminated[copy]}
        if self._mode == AutoresetMode.NEXT_STEP:
            for copy in np.flatnonzero(self._has_ended).tolist():
                infos[copy]["skipped"] = True
            self._has_ended = dones.copy()
        elif self._mode == AutoresetMode.DISABLED and dones.any():
            observations = deepcopy(self.vector_env.reset(options={"reset_mask": dones})[0])
        return observations, np.array(rewards, np.float32), dones, infos

    def close(self) -> None:
        self.vector_env.close()

    def get_images(self) -> list[Value]:
        return list(self.vector_env.render() or [])

    def _call(self, method: str, *args: Value, **kwargs: Value) -> list[Value]:
        answers = getattr(self.vector_env.unwrapped, method)(*args, **kwargs)
        return [] if answers is None else list(answers)

    def _check_all(self, indices: Indices) -> None:
        if self._get_indices(indices) != self._get_indices(None):
            raise ValueError(f"indices={indices!r}: a Gymnasium vector environment calls all of its copies at once")

    def get_attr(self, attr_name: str, indices: Indices = None) -> list[Value]:
        values = self._call("get_attr", attr_name)
        return [values[copy] for copy in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Value, indices: Indices = None) -> None:
        self._check_all(indices)
        self._call("set_attr", attr_name, [value] * self.num_envs)

    def env_method(self, method_name: str, *args: Value, indices: Indices = None, **kwargs: Value) -> list[Value]:
        self._check_all(indices)
        if not hasattr(self.vector_env.unwrapped, "call"):  # It has no copies to ask, and answers for all of them.
            return self._call(method_name, *args, **kwargs)
        return self._call("call", method_name, *args, **kwargs)

    def has_attr(self, attr_name: str) -> bool:
        if not hasattr(self.vector_env.unwrapped, "call"):
            return hasattr(self.vector_env.unwrapped, attr_name)
        return all(self._call("call", "has_wrapper_attr", attr_name))


class SubprocVecEnv(GymnasiumVecEnv):
    """Each function makes one copy, in a process of its own. It pays only where a step takes a millisecond or so."""

    def __init__(self, env_fns: Sequence[Callable[[], Env]], start_method: str | None = None) -> None:
        mode = AutoresetMode.SAME_STEP
        super().__init__(AsyncVectorEnv(env_fns, copy=False, context=start_method or "forkserver", autoreset_mode=mode))
