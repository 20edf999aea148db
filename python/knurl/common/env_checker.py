"""Checking an environment before training on it."""

import warnings

from gymnasium.utils import env_checker, passive_env_checker

from knurl._rows import Codec
from knurl._types import Env, Value

passive: Value = passive_env_checker  # It has no types.


def check_env(env: Env, warn: bool = True, skip_render_check: bool = True) -> None:
    """Raises unless Knurl takes its spaces, and its resets and steps follow Gymnasium's interface."""
    Codec(env.observation_space, env.action_space)
    with warnings.catch_warnings():
        if not warn:
            warnings.simplefilter("ignore")
        env_checker.check_reset_return_type(env)
        for _ in range(10):
            observation, _, terminated, truncated, _ = passive.env_step_passive_checker(env, env.action_space.sample())
            if observation not in env.observation_space:
                raise ValueError(f"step returned {observation!r:.200}, which is not in {env.observation_space}")
            if terminated or truncated:
                env.reset(seed=0)
        if not skip_render_check:
            passive.env_render_passive_checker(env)
