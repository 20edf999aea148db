"""The interface of a vector environment, and of a wrapper around one."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import TypeAlias, TypeVar

import numpy as np

from knurl._types import Array, Batch, Info, Space, Value

Step: TypeAlias = tuple[Batch, Array, Array, list[Info]]
Indices: TypeAlias = int | Iterable[int] | None
Wrapper = TypeVar("Wrapper")


class VecEnv(ABC):
    """Copies of an environment that step together.

    A copy whose episode ends is reset at once. Its info then has the episode's last observation as
    `terminal_observation`, and `TimeLimit.truncated` says whether the episode was cut short.
    """

    render_mode: str | None = None

    def __init__(self, num_envs: int, observation_space: Space, action_space: Space) -> None:
        self.num_envs = num_envs
        self.observation_space = observation_space
        self.action_space = action_space
        self._seeds: list[int | None] = [None] * num_envs
        self._options: list[Info] = [{}] * num_envs

    @abstractmethod
    def reset(self) -> Batch:
        """Starts a new episode in every copy."""

    def step(self, actions: Batch) -> Step:
        """Takes an action in each copy."""
        self.step_async(actions)
        return self.step_wait()

    def step_async(self, actions: Batch) -> None:
        self.actions = actions

    @abstractmethod
    def step_wait(self) -> Step: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def get_attr(self, attr_name: str, indices: Indices = None) -> list[Value]:
        """An attribute of each copy."""

    @abstractmethod
    def set_attr(self, attr_name: str, value: Value, indices: Indices = None) -> None: ...

    @abstractmethod
    def env_method(self, method_name: str, *args: Value, indices: Indices = None, **kwargs: Value) -> list[Value]:
        """Calls a method of each copy."""

    @abstractmethod
    def has_attr(self, attr_name: str) -> bool: ...

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """The next `reset` seeds the copies with `seed`, `seed + 1` and so on."""
        first = int(np.random.randint(2**31)) if seed is None else int(seed)
        self._seeds = [first + copy for copy in range(self.num_envs)]
        return self._seeds

    def set_options(self, options: list[Info] | Info | None = None) -> None:
        """The options of the next `reset`, for every copy or for each."""
        self._options = deepcopy(options if isinstance(options, list) else [options or {}] * self.num_envs)

    def get_images(self) -> list[Array | None]:
        return self.env_method("render")

    def render(self, mode: str | None = None) -> Array | None:
        """Draws the copies as their `render_mode` says. Pictures are returned side by side."""
        if mode not in (None, self.render_mode) and self.render_mode != "rgb_array":
            raise ValueError(f"render({mode!r}) needs environments made with render_mode={mode!r}")
        pictures = [picture for picture in self.get_images() if isinstance(picture, np.ndarray)]
        if mode == "human" and pictures:
            raise ValueError("to watch in a window, make the environment with render_mode='human'")
        return np.concatenate(pictures, axis=1) if pictures else None

    @property
    def unwrapped(self) -> "VecEnv":
        return self

    def _take_reset_arguments(self) -> tuple[list[int | None], list[Info]]:
        taken = self._seeds, self._options
        self._seeds, self._options = [None] * self.num_envs, [{}] * self.num_envs
        return taken

    def _get_indices(self, indices: Indices) -> list[int]:
        return list(
            range(self.num_envs) if indices is None else indices if isinstance(indices, Iterable) else [indices]
        )


class VecEnvWrapper(VecEnv):
    """Passes everything on to `venv`. A subclass changes `reset` and `step_wait`."""

    def __init__(self, venv: VecEnv, observation_space: Space | None = None, action_space: Space | None = None) -> None:
        if not hasattr(venv, "step_wait"):
            raise TypeError(f"{type(self).__name__} wraps a VecEnv, such as make_vec_env gives; found {venv!r:.100}")
        self.venv = venv
        self.render_mode = venv.render_mode
        observations = venv.observation_space if observation_space is None else observation_space
        super().__init__(venv.num_envs, observations, venv.action_space if action_space is None else action_space)

    def __getattr__(self, name: str) -> Value:
        if name == "venv" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.venv, name)

    def reset(self) -> Batch:
        return self.venv.reset()

    def step_async(self, actions: Batch) -> None:
        self.venv.step_async(actions)

    def step_wait(self) -> Step:
        return self.venv.step_wait()

    def close(self) -> None:
        self.venv.close()

    def get_attr(self, attr_name: str, indices: Indices = None) -> list[Value]:
        return self.venv.get_attr(attr_name, indices)

    def set_attr(self, attr_name: str, value: Value, indices: Indices = None) -> None:
        self.venv.set_attr(attr_name, value, indices)

    def env_method(self, method_name: str, *args: Value, indices: Indices = None, **kwargs: Value) -> list[Value]:
        return self.venv.env_method(method_name, *args, indices=indices, **kwargs)

    def has_attr(self, attr_name: str) -> bool:
        return self.venv.has_attr(attr_name)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        return self.venv.seed(seed)

    def set_options(self, options: list[Info] | Info | None = None) -> None:
        self.venv.set_options(options)

    @property
    def unwrapped(self) -> VecEnv:
        return self.venv.unwrapped


def unwrap_vec_wrapper(env: Value, vec_wrapper_class: type[Wrapper]) -> Wrapper | None:
    """The outermost wrapper of that class, if there is one."""
    while env is not None and not isinstance(env, vec_wrapper_class):
        env = vars(env).get("venv")
    found: Wrapper | None = env
    return found
