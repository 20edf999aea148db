"""Making vector environments."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import gymnasium

from knurl._types import Env, FilePath, Info, Space, Value
from knurl.common.maskable.utils import is_masking_supported
from knurl.common.monitor import Monitor
from knurl.common.vec_env import DummyVecEnv, GymnasiumVecEnv, VecEnv, VecMonitor


def unwrap_wrapper(env: Env, wrapper_class: type[Env]) -> Env | None:
    """The outermost wrapper of that class, if there is one."""
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, wrapper_class):
            return env
        env = env.env
    return None


def is_wrapped(env: Env, wrapper_class: type[Env]) -> bool:
    return unwrap_wrapper(env, wrapper_class) is not None


def make_env(env: Value, **kwargs: Value) -> Value:
    """`env` is an id or a function. An environment that can draw pictures is made to."""
    if not isinstance(env, str):
        return env(**kwargs)
    try:
        return gymnasium.make(env, **{"render_mode": "rgb_array", **kwargs})
    except TypeError:
        return gymnasium.make(env, **kwargs)


def make_vec_env(
    env_id: str | Callable[..., Env],
    n_envs: int = 1,
    seed: int | None = None,
    start_index: int = 0,
    monitor_dir: FilePath | None = None,
    wrapper_class: Callable[..., Env] | None = None,
    env_kwargs: Info | None = None,
    vec_env_cls: Callable[..., VecEnv] | None = None,
    vec_env_kwargs: Info | None = None,
    monitor_kwargs: Info | None = None,
    wrapper_kwargs: Info | None = None,
) -> VecEnv:
    """`n_envs` copies of a Gymnasium id, or of what a class or function makes, each in a `Monitor`."""
    if not isinstance(env_id, str) and not callable(env_id):
        raise TypeError(f"env_id is {env_id!r:.100}; expected an id, a class, or a function that makes an environment")

    def make_copy(rank: int) -> Env:
        made = make_env(env_id, **env_kwargs or {})
        if seed is not None:
            made.action_space.seed(seed + rank)
        file = None if monitor_dir is None else Path(monitor_dir) / f"{rank}.monitor.csv"
        env = Monitor(made, file, **monitor_kwargs or {})
        return wrapper_class(env, **wrapper_kwargs or {}) if wrapper_class else env

    makers = [partial(make_copy, rank) for rank in range(start_index, start_index + n_envs)]
    envs = (vec_env_cls or DummyVecEnv)(makers, **vec_env_kwargs or {})
    envs.seed(seed)
    return envs


def as_vec_env(env: Value) -> VecEnv:
    """Of an id, an environment, a function that makes one, or a vector environment of either kind."""
    if isinstance(env, str) or (callable(env) and not isinstance(env, gymnasium.Env)):
        env = make_env(env)
    if isinstance(env, gymnasium.vector.VectorEnv):
        return VecMonitor(GymnasiumVecEnv(env))
    if isinstance(env, gymnasium.Env):
        return DummyVecEnv([lambda: env if is_wrapped(env, Monitor) else Monitor(env)])
    if not hasattr(env, "step_wait"):  # Stable-Baselines3's own vector environments will do.
        raise TypeError(f"env is {env!r:.100}; expected an id, a gymnasium.Env, a vector environment or a function")
    envs: VecEnv = env
    return envs


def check_spaces(env: VecEnv, observations: Space, actions: Space, masks: bool) -> None:
    """Raises unless a model of these spaces can act in `env`."""
    for whose, found, own in (
        ("observation", env.observation_space, observations),
        ("action", env.action_space, actions),
    ):
        if found != own:
            raise ValueError(f"the environment's {whose} space is {found}; the model's is {own}")
    if is_masking_supported(env) != masks:
        raise ValueError(f"the model was made for an environment {'with' if masks else 'without'} action_masks()")
