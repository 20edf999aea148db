"""Environments that need more than an id. `make extras` installs their packages."""

import importlib
import warnings
from typing import Any

import gymnasium

Env = gymnasium.Env[Any, Any]


def minatar(game: str = "Breakout", render_mode: str | None = None) -> Env:
    """With all six actions, and sticky ones, as in its paper."""
    from minatar.gym import register_envs

    name = f"MinAtar/{game}-v0"
    if name not in gymnasium.registry:
        register_envs()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # Its v1 has fewer actions, and so is another task.
        return gymnasium.make(name, render_mode=render_mode, disable_env_checker=True)


def atari(game: str = "Pong", render_mode: str | None = None) -> Env:
    """Each action lasts four frames, and shows the brighter of the last two, in gray and at 84x84.

    Actions are sticky, and losing a life ends no episode, as Machado et al. (2018) advise.
    """
    registration = importlib.import_module("ale_py.registration")
    if "ALE/Pong-v5" not in gymnasium.registry:  # Beside Gymnasium 1.0, importing it does not register them.
        registration.register_v5_envs()
    env = gymnasium.make(f"ALE/{game}-v5", frameskip=1, render_mode=render_mode, disable_env_checker=True)
    return gymnasium.wrappers.AtariPreprocessing(env, noop_max=0)
