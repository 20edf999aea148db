"""From `env.gym`, `env.pettingzoo` or `env.open_spiel` to environments."""

import importlib.util
import random
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium
import numpy as np

from knurl_gym.games import from_open_spiel, from_pettingzoo
from knurl_gym.options import with_tuples
from knurl_gym.protocol import Env, RefusalError

PACKAGES = {"pyspiel": "open_spiel"}


class Source:
    def __init__(self, name: str, options: dict[str, Any], limit: int | None = None, is_checked: bool = False) -> None:
        """`limit` takes the place of the environment's own time limit, and 0 removes it."""
        self.name = name
        self.options = options
        self.limit = limit
        self.is_checked = is_checked
        self.function: Callable[..., Env] | None = None
        self.max_episode_steps = 0
        self.leave_out: list[str] = []
        self.key = "gym"

    def make(self) -> Env:
        try:
            if self.key == "open_spiel":
                return from_open_spiel(self.name, self.options, self.leave_out)
            is_function = ".py:" in self.name or self.key == "pettingzoo"
            return self.take_time_limit(self.call_function() if is_function else self.look_up())
        except gymnasium.error.DependencyNotInstalled as error:
            raise RefusalError(f"{error} (with {sys.executable})", "env.gym") from error
        except ModuleNotFoundError as error:
            # Gymnasium raises a new one, without the name, for the module of `module:Id`.
            name = error.name or getattr(error.__cause__, "name", None) or "MODULE"
            package = PACKAGES.get(name, name.partition(".")[0])
            if package in sys.modules:
                raise RefusalError(f"{package} is installed, and has no module named '{name}'", "env.gym") from error
            line = f"{shlex.quote(sys.executable)} -m pip install {shlex.quote(package)}"
            raise RefusalError(
                f"no module is named '{name}', in {Path.cwd()} or installed; if it is a package, try: {line}", "env.gym"
            ) from error
        except TypeError as error:
            found = re.search(r"unexpected keyword argument '(\w+)'", str(error))
            if found and found[1] in self.options:
                raise RefusalError(f"{self.name} has no such option", f"env.options.{found[1]}") from error
            raise

    def look_up(self) -> Env:
        options = dict(self.options)
        if self.limit is not None:
            options["max_episode_steps"] = self.limit or -1
        try:
            return gymnasium.make(self.name, **{"disable_env_checker": True, **options})
        except gymnasium.error.Error as error:
            is_unknown = isinstance(error, gymnasium.error.UnregisteredEnv | gymnasium.error.DeprecatedEnv)
            if is_unknown or str(error).startswith(("Malformed environment ID", "No registered env")):
                advice = "" if ":" in self.name else f" If a module registers it, name that too: MODULE:{self.name}"
                cause = str(error).partition(" Have you installed")[0]
                raise RefusalError(f"Gymnasium has no '{self.name}': {cause}{advice}", "env.gym") from error
            raise

    def call_function(self) -> Env:
        self.function = self.function or import_function(self.name)
        env = self.function(**with_tuples(self.options, self.function))
        if self.key == "pettingzoo":
            return from_pettingzoo(env, self.name, self.leave_out)
        if not isinstance(env, gymnasium.Env):
            raise RefusalError(f"{self.name} returned {type(env).__name__}; expected a gymnasium.Env", "env.gym")
        return env

    def take_time_limit(self, env: Env) -> Env:
        """Knurl applies one that is outermost. Any other stays, as what is around it may count steps differently."""
        if type(env) is gymnasium.wrappers.TimeLimit:
            self.max_episode_steps = int(env._max_episode_steps)
            env = env.env
        for wrapper in wrappers_of(env):
            if isinstance(wrapper, gymnasium.wrappers.TimeLimit) and self.limit is not None:
                wrapper._max_episode_steps = self.limit or sys.maxsize
        return env


def wrappers_of(env: Env) -> Iterator[Env]:
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env


def objection_to(env: Env) -> str | None:
    for wrapper in wrappers_of(env):
        if isinstance(wrapper, gymnasium.wrappers.NormalizeObservation) and wrapper.update_running_mean:
            return (
                "the statistics of Gymnasium's NormalizeObservation are in no checkpoint or export; "
                "remove it, and add normalize_observations to env.wrappers"
            )
        if isinstance(wrapper, gymnasium.wrappers.NormalizeReward):
            return (
                "Gymnasium's NormalizeReward would put every score on a scale that changes; "
                "remove it, and add normalize_rewards to env.wrappers"
            )
    return None


def seed_globals(seed: int) -> None:
    """Many environments draw from these, and not from their own generator."""
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


def import_function(name: str) -> Callable[..., Any]:
    path, _, attribute = name.rpartition(":")
    module = import_file(path) if path.endswith(".py") else importlib.import_module(path)
    function: Callable[..., Any] | None = getattr(module, attribute, None)
    if not callable(function):
        names = getattr(module, "__all__", None)
        own = names or [
            key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__
        ]
        raise RefusalError(f"{path} has no function '{attribute}'; it has: {', '.join(own) or 'none'}", "env.gym")
    return function


def import_file(path: str) -> ModuleType:
    file = Path(path).absolute()
    # A file in a package has its place there, so that it can import the rest.
    root = file.parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root = root.parent
    dotted = ".".join(file.with_suffix("").relative_to(root).parts)
    spec = importlib.util.spec_from_file_location(dotted if dotted not in sys.modules else "knurl_user_env", file)
    if not file.is_file() or spec is None or spec.loader is None:
        raise RefusalError(f"{file} does not exist", "env.gym")
    sys.path.insert(0, str(file.parent))  # As for a script, so that it can import its neighbours.
    if root == file.parent:
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module
    sys.path.insert(0, str(root))
    return importlib.import_module(dotted)
