"""What all algorithms share: their arguments, the loop of `learn`, `predict`, `save` and `load`."""

import inspect
import secrets
import time
from abc import ABC, abstractmethod
from collections import deque
from numbers import Real
from typing import BinaryIO, ClassVar, Self

import numpy as np
from gymnasium.spaces import Tuple

from knurl import _core, _model_file
from knurl._learner import Learner
from knurl._loading import read_model
from knurl._model_file import Saved, Unsaved
from knurl._policy_kwargs import POLICIES, check_policy, refuse
from knurl._rows import Codec
from knurl._spaces import in_own_order, row_of
from knurl._types import Array, Arrays, Batch, FilePath, Info, Space, Value
from knurl.common.callbacks import BaseCallback, as_callback
from knurl.common.env_util import as_vec_env, check_spaces
from knurl.common.logger import Logger, default_logger
from knurl.common.maskable.utils import is_masking_supported
from knurl.common.utils import set_random_seed
from knurl.common.vec_env import VecEnv, VecNormalize, unwrap_vec_wrapper


class BaseAlgorithm(ABC):
    """Each argument is an attribute, and a change to one counts from the next `learn` or the next line of the log."""

    agent: ClassVar[str]
    policies: ClassVar[tuple[str, ...]] = POLICIES
    # Arguments that Knurl takes only with these values.
    fixed: ClassVar[Info]
    # Arguments that are read before each update, and so may be functions.
    scheduled: ClassVar[tuple[str, ...]] = ("learning_rate",)
    # Stable-Baselines3's names for the agent's metrics.
    metric_names: ClassVar[dict[str, str]]

    policy: str
    policy_kwargs: Info
    learning_rate: Value
    gamma: float
    batch_size: int
    stats_window_size: int
    tensorboard_log: FilePath | None
    verbose: int
    seed: int | None
    device: str
    # Of the last call of `learn`.
    _total_timesteps: int
    _log_interval: int | None
    _start: tuple[float, int]

    def __init__(self, arguments: Info) -> None:
        if arguments["env"] is None:
            raise ValueError("env is None; a new model takes its spaces from an environment")
        env = as_vec_env(arguments["env"])
        self._set_up(arguments, env.observation_space, env.action_space, is_masking_supported(env), env)

    @classmethod
    def _defaults(cls) -> Info:
        """Of each argument but `env`, by the signature of Knurl's own class."""
        own = next(one for one in cls.__mro__ if "agent" in vars(one))
        return {name: one.default for name, one in inspect.signature(own).parameters.items() if name != "env"}

    def _set_up(self, arguments: Info, observations: Space, actions: Space, masks: bool, env: VecEnv | None) -> None:
        for name, default in self._defaults().items():
            setattr(self, name, arguments.get(name, default))
        self.policy_kwargs = dict(self.policy_kwargs or {})
        self.observation_space, self.action_space, self.has_masks = observations, actions, masks
        self.env, self.n_envs = env, 1 if env is None else env.num_envs
        self.num_timesteps = self._first_step = self._episodes = 0
        self.ep_info_buffer: deque[Info] = deque(maxlen=self.stats_window_size)
        self.ep_success_buffer: deque[bool] = deque(maxlen=self.stats_window_size)
        self.logger = Logger(None, [])
        self._has_own_logger = False
        self._current_progress_remaining = 1.0
        self._seed = secrets.randbits(31)
        self._codec = Codec(observations, actions)
        self._keys_by_name = {name: key for name, key, agent in _core.sb3_names()[::-1] if agent in ("", self.agent)}
        self._learner = self._new_learner(self._all_keys())
        self.set_random_seed(self.seed)

    @abstractmethod
    def _own_keys(self) -> Info:
        """The keys of the config that no argument gives as it is."""

    @abstractmethod
    def _steps_to_collect(self) -> int | None:
        """Steps of all copies until the next update, or None for as long as `_on_episode_end` says."""

    def _all_keys(self) -> Info:
        check_policy(self.policy, self.observation_space, self.policies)
        if str(self.device) not in ("auto", "cpu"):
            raise refuse("device", self.device, "models run on the CPU")
        for name, only in self.fixed.items():
            if (value := getattr(self, name)) != only and not (only is None and value == {}):
                raise refuse(name, value, f"it takes only {only!r}")
        names = self._defaults().keys() & self._keys_by_name.keys() - set(self.scheduled)
        keys = {self._keys_by_name[name]: getattr(self, name) for name in sorted(names)} | self._own_keys()
        keys |= {"agent.type": self.agent, "seed": self._seed if self.seed is None else self.seed}
        return {key: value for key, value in keys.items() if value is not None}

    def _new_learner(self, keys: Info) -> Learner:
        try:
            learner = Learner(self._codec, keys, self.n_envs, self.has_masks)
        except ValueError as error:
            names = [name for name, key in self._keys_by_name.items() if f"{key}:" in str(error)]
            raise ValueError(": ".join([*names[:1], str(error).removeprefix("config: ")])) from None
        self._set_schedules(learner)
        return learner

    def _set_schedules(self, learner: Learner) -> None:
        for name in self.scheduled:
            given = getattr(self, name)
            if isinstance(given, Unsaved):
                continue
            value = given(self._current_progress_remaining) if callable(given) else given
            if type(value) is not float and not isinstance(value, Real):
                raise TypeError(f"{name} is {value!r:.100}; expected a number, or a function that returns one")
            try:
                learner.set(self._keys_by_name[name], float(value))
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None

    def _follow_arguments(self) -> None:
        """Moves the state to a new agent if an argument or the number of copies has changed."""
        old, keys = self._learner, self._all_keys()
        if keys == old.keys and self.n_envs == old.copies:
            return
        new = self._new_learner(keys)
        state = self._carried_state(old, new)
        if keys["seed"] != old.keys["seed"]:
            state = {name: array for name, array in state.items() if "random" not in name}
        new.core.set_weights(old.core.weights())
        new.core.restore(state)
        if old.copies == new.copies:
            new.observations, new.masks, new.may_skip = old.observations, old.masks, old.may_skip
        self._learner = new

    def _carried_state(self, old: Learner, new: Learner) -> Arrays:
        return old.training_state()

    def set_random_seed(self, seed: int | None = None) -> None:
        """Seeds the model, the environment, and Python's and NumPy's global generators."""
        if seed is None:
            return
        self.seed = seed
        self._follow_arguments()
        set_random_seed(seed)
        self.action_space.seed(seed)
        if self.env is not None:
            self.env.seed(seed)

    def get_env(self) -> VecEnv | None:
        return self.env

    def get_vec_normalize_env(self) -> VecNormalize | None:
        return unwrap_vec_wrapper(self.env, VecNormalize)

    def set_env(self, env: Value, force_reset: bool = True) -> None:
        """`learn` goes on in `env`, with new episodes."""
        if not force_reset:
            raise refuse("force_reset", force_reset, "a new environment begins with new episodes")
        envs = as_vec_env(env)
        check_spaces(envs, self.observation_space, self.action_space, self.has_masks)
        before, self.n_envs = self.n_envs, envs.num_envs
        try:
            self._follow_arguments()
        except ValueError:
            self.n_envs = before
            raise
        self.env = envs
        self.restart_episodes()

    def set_logger(self, logger: Logger) -> None:
        """It replaces what `verbose` and `tensorboard_log` ask for."""
        self.logger, self._has_own_logger = logger, True

    def restart_episodes(self) -> None:
        """Tells the model that something else has stepped its environment."""
        self._learner.observations = None

    def masks_of(self, env: VecEnv, dones: Array) -> Array:
        """A copy whose episode is over, and which has not yet been reset, may take any action."""
        masks = self._codec.encode_masks(env.env_method("action_masks"), env.num_envs)
        masks[dones & ~masks.any(axis=1)] = True
        return masks

    def predict(
        self,
        observation: Value,
        state: Array | None = None,
        episode_start: Array | None = None,
        deterministic: bool = False,
        action_masks: Value = None,
    ) -> tuple[Value, Array | None]:
        """The action for one observation, or for each of a batch, and the `state` to pass with the next."""
        has_info = isinstance(observation, tuple) and len(observation) == 2 and isinstance(observation[1], dict)
        if has_info and not isinstance(self.observation_space, Tuple):
            raise ValueError("observation is what reset returned, (observation, info); pass only the first")
        if self.has_masks != (action_masks is not None):
            wanted = "with action masks; pass action_masks" if self.has_masks else "without action masks"
            raise ValueError(f"the model was made for an environment {wanted}")
        observation = in_own_order(self.observation_space, observation)
        count = self._codec.count_in(observation)
        batch = observation if count else self._codec.batch_of(observation)
        masks = self._codec.encode_masks(action_masks, count or 1) if self.has_masks else None
        if size := self._learner.core.state_size():
            state = np.zeros((count or 1, size), np.float32) if state is None else np.array(state, np.float32)
            if episode_start is not None:
                state[np.asarray(episode_start, np.bool_).reshape(len(state))] = 0
            actions = self._learner.predict(batch, count or 1, masks, not deterministic, state)
        else:
            actions = self._predict(batch, count or 1, masks, deterministic)
        if not count:
            actions = actions[0, ...] if type(actions) is np.ndarray else row_of(self.action_space, actions, 0)
        return actions, state

    def _predict(self, batch: Batch, count: int, masks: Array | None, deterministic: bool) -> Batch:
        return self._learner.predict(batch, count, masks, not deterministic)

    def _learn(
        self,
        total_timesteps: int,
        callback: Value,
        log_interval: int | None,
        tb_log_name: str | None,
        reset_num_timesteps: bool,
        progress_bar: bool,
    ) -> Self:
        if self.env is None:
            raise ValueError("the model has no environment; pass one to load, or call set_env")
        for name in self._defaults():
            if isinstance(getattr(self, name), Unsaved):
                raise ValueError(f"{name} was code, which is never loaded; give it in load's custom_objects")
        if not isinstance(total_timesteps, Real) or not 0 <= total_timesteps < float("inf"):
            raise ValueError(f"total_timesteps is {total_timesteps!r:.100}; expected a number of steps")
        if reset_num_timesteps:
            self.num_timesteps = self._episodes = 0
            self.ep_info_buffer.clear()
            self.ep_success_buffer.clear()
            self.restart_episodes()
        self._total_timesteps = self.num_timesteps + int(total_timesteps)
        self._log_interval, self._start = log_interval, (time.perf_counter(), self.num_timesteps)
        self._first_step = self._learner.core.steps() - self.num_timesteps
        self._follow_arguments()
        if not self._has_own_logger:
            name = tb_log_name or type(self).__name__
            self.logger = default_logger(self.verbose, self.tensorboard_log, name, reset_num_timesteps)

        hooks = as_callback(callback, progress_bar)
        self._locals: Info = {"self": self, "total_timesteps": self._total_timesteps, "env": self.env}
        if hooks:
            hooks.init_callback(self)
            hooks.on_training_start(self._locals, globals())
        self._learner.core.learn()  # An update that Ctrl-C cut short.
        while self.num_timesteps < self._total_timesteps and self._collect(self.env, hooks):
            self._current_progress_remaining = max(0.0, 1 - self.num_timesteps / self._total_timesteps)
            self._update()
        if hooks:
            hooks.on_training_end()
        return self

    def _collect(self, env: VecEnv, hooks: BaseCallback | None) -> bool:
        """Steps until an update is due. False if a callback says to stop."""
        if hooks:
            hooks.on_rollout_start()
        steps, goes_on = self._steps_to_collect(), True
        while goes_on and steps != 0:
            learner = self._learner
            if learner.observations is None:
                learner.start(env.reset(), self.masks_of(env, learner.none) if self.has_masks else None)
            try:
                actions, taken = self._act(learner)
                new_obs, rewards, dones, infos = env.step(actions)
                ended = np.flatnonzero(dones).tolist() if True in dones.tolist() else []
                masks = self.masks_of(env, dones) if self.has_masks else None
                learner.observe(new_obs, masks, rewards, ended, infos, taken)
            except BaseException:
                self.restart_episodes()
                raise
            self.num_timesteps += self.n_envs
            if hooks:
                self._locals.update(actions=actions, new_obs=new_obs, rewards=rewards, dones=dones, infos=infos)
                goes_on = bool(hooks.on_step())
            if steps is not None:
                steps -= 1
            for copy in ended:
                if self._on_episode_end(copy, infos[copy]) and steps is None:
                    steps = 0
        if hooks and goes_on:
            hooks.on_rollout_end()
        return goes_on

    def _act(self, learner: Learner) -> tuple[Batch, Array | None]:
        """The actions, and the same as float32 if they are not the agent's own."""
        return learner.act(), None

    def _on_episode_end(self, copy: int, info: Info) -> bool:
        """Whether it ends a round that is counted in episodes."""
        self._episodes += 1
        if "episode" in info:
            self.ep_info_buffer.append(info["episode"])
        if info.get("is_success") is not None:
            self.ep_success_buffer.append(info["is_success"])
        return False

    def _update(self) -> None:
        self._set_schedules(self._learner)
        self._learner.core.learn()

    def dump_logs(self) -> None:
        """Writes a line of the log."""
        seconds, record = time.perf_counter() - self._start[0], self.logger.record
        if self.ep_info_buffer:
            record("rollout/ep_rew_mean", float(np.mean([episode["r"] for episode in self.ep_info_buffer])))
            record("rollout/ep_len_mean", float(np.mean([episode["l"] for episode in self.ep_info_buffer])))
        if self.ep_success_buffer:
            record("rollout/success_rate", float(np.mean(self.ep_success_buffer)))
        record("time/fps", int((self.num_timesteps - self._start[1]) / seconds))
        record("time/time_elapsed", int(seconds), exclude="tensorboard")
        record("time/total_timesteps", self.num_timesteps, exclude="tensorboard")
        names = {"updates": "n_updates", **self.metric_names}
        for name, value in self._learner.core.take_metrics().items():
            if name != "epsilon":
                record(f"train/{names.get(name, name)}", int(value) if name == "updates" else value)
        self.logger.dump(self.num_timesteps)
        self._follow_arguments()

    def get_parameters(self) -> dict[str, Arrays]:
        """A copy of every net's arrays, under "policy"."""
        return {"policy": self._learner.core.weights()}

    def set_parameters(self, load_path_or_dict: FilePath | dict[str, Arrays], exact_match: bool = True) -> None:
        """From what `get_parameters` or `save` gave. Without `exact_match`, it may leave arrays out."""
        source = load_path_or_dict
        given = (
            source["policy"] if isinstance(source, dict) else read_model(source, self.agent, self._defaults()).weights
        )
        own = self._learner.core.weights()
        if odd := sorted(given.keys() ^ own.keys() if exact_match else given.keys() - own.keys()):
            raise ValueError(f"{odd[0]} is {'missing' if odd[0] in own else 'no array of this model'}")
        for name, array in given.items():
            if np.shape(array) != own[name].shape:
                raise ValueError(f"{name} has shape {np.shape(array)}; expected {own[name].shape}")
            own[name][...] = array
        self._learner.core.set_weights(own)

    def export(self, path: FilePath, prefix: str = "") -> None:
        """Writes the policy as .onnx, .safetensors, or .h, a C header whose names begin with `prefix`."""
        if (wrapper := self.get_vec_normalize_env()) and wrapper.norm_obs:
            raise ValueError("VecNormalize's statistics would not be in the export; train with knurl.train, whose are")
        self._learner.core.export(path, prefix)

    def save(self, path: FilePath | BinaryIO) -> None:
        """Writes all but the environment and the replay buffer. A name with no ending gets .zip."""
        arguments = {name: getattr(self, name) for name in self._defaults()} | {"device": "auto"}
        weights, training = self._learner.core.weights(), self._learner.training_state()
        spaces = self.observation_space, self.action_space
        saved = Saved(self.agent, arguments, *spaces, self.has_masks, self.num_timesteps, weights, training)
        _model_file.write_file(path, ".zip", _model_file.to_bytes(saved))

    @classmethod
    def load(
        cls, path: FilePath | BinaryIO, env: Value = None, *, custom_objects: Info | None = None, **kwargs: Value
    ) -> Self:
        """Reads what Knurl or Stable-Baselines3 saved, and runs no code from it.

        `custom_objects` and `kwargs` replace arguments that the model was made with.
        """
        saved = read_model(path, cls.agent, cls._defaults())
        changes = (custom_objects or {}) | kwargs
        if "lr_schedule" in changes:
            changes["learning_rate"] = changes.pop("lr_schedule")
        if unknown := sorted(changes.keys() - cls._defaults().keys()):
            raise refuse(unknown[0], changes[unknown[0]], f"it is no argument of {cls.__name__}")
        envs = None if env is None else as_vec_env(env)
        if envs is not None:
            check_spaces(envs, saved.observation_space, saved.action_space, saved.has_masks)
        model = cls.__new__(cls)
        try:
            model._set_up(saved.arguments | changes, saved.observation_space, saved.action_space, saved.has_masks, envs)
        except (TypeError, OverflowError) as error:
            raise ValueError(f"{path}: {error}") from error
        model.set_parameters({"policy": saved.weights})
        if saved.training:
            model._learner.core.restore(saved.training)
        model.num_timesteps = saved.num_timesteps
        return model
