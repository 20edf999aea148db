"""From `env.gym` to environments."""

import importlib.util
import re
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium

from knurl_gym.protocol import RefusalError

Env = gymnasium.Env[Any, Any]


class Source:
    def __init__(self, name: str, options: dict[str, Any]) -> None:
        self.name = name
        self.options = options
        self.function: Callable[..., Env] | None = None
        self.max_episode_steps = 0

    def make(self) -> Env:
        try:
            return self.call_function() if ".py:" in self.name else self.look_up()
        except gymnasium.error.DependencyNotInstalled as error:
            raise RefusalError(f"{error} (with {sys.executable})", "env.gym") from error
        except ModuleNotFoundError as error:
            # Gymnasium raises a new one, without the name, for the module of `module:Id`.
            name = error.name or getattr(error.__cause__, "name", None) or "MODULE"
            line = f"{shlex.quote(sys.executable)} -m pip install {shlex.quote(name.partition('.')[0])}"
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
        limit = options.pop("max_episode_steps", None)
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))  # For `module:Id`. Last, so that a stray file hides no package.
        try:
            # Knurl applies the time limit, so that a config can lengthen it too.
            env = gymnasium.make(self.name, **{"disable_env_checker": True, **options}, max_episode_steps=-1)
        except gymnasium.error.Error as error:
            is_unknown = isinstance(error, gymnasium.error.UnregisteredEnv | gymnasium.error.DeprecatedEnv)
            if is_unknown or str(error).startswith(("Malformed environment ID", "No registered env")):
                raise RefusalError(f"Gymnasium has no '{self.name}': {error}", "env.gym") from error
            raise
        registered = gymnasium.registry.get(env.unwrapped.spec.id) if env.unwrapped.spec else None
        self.max_episode_steps = max(int(limit or (registered and registered.max_episode_steps) or 0), 0)
        return env

    def call_function(self) -> Env:
        self.function = self.function or import_function(self.name)
        env = self.function(**self.options)
        if not isinstance(env, gymnasium.Env):
            raise RefusalError(f"{self.name} returned {type(env).__name__}; expected a gymnasium.Env", "env.gym")
        # Any other wrapper around a time limit may count steps differently, so that limit is left to itself.
        if type(env) is gymnasium.wrappers.TimeLimit:
            self.max_episode_steps = int(env._max_episode_steps)
            return env.env
        return env


def import_function(name: str) -> Callable[..., Env]:
    path, _, attribute = name.rpartition(":")
    file = Path(path).absolute()
    spec = importlib.util.spec_from_file_location(file.stem if file.stem not in sys.modules else "knurl_user_env", file)
    if not file.is_file() or spec is None or spec.loader is None:
        raise RefusalError(f"{file} does not exist", "env.gym")
    sys.path.insert(0, str(file.parent))  # As for a script, so that it can import its neighbours.
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    function: Callable[..., Env] | None = getattr(module, attribute, None)
    if not callable(function):
        own = [key for key, value in vars(module).items() if getattr(value, "__module__", None) == spec.name]
        raise RefusalError(f"{file} has no function '{attribute}'; it has: {', '.join(own) or 'none'}", "env.gym")
    return function
