"""What the algorithms with a replay buffer share."""

from copy import deepcopy
from dataclasses import dataclass
from typing import BinaryIO, ClassVar, Self

import numpy as np
from gymnasium import spaces

from knurl import _core, _model_file
from knurl._learner import Learner
from knurl._policy_kwargs import completed, net_keys, optimizer_keys, refuse
from knurl._rows import typed
from knurl._types import Array, Arrays, Batch, FilePath, Info, Value
from knurl.common.base_class import BaseAlgorithm

# A stored transition depends on these.
REPLAY_KEYS = {"buffer_size": "memory.capacity", "gamma": "agent.gamma", "n_steps": "agent.n_step"}


@dataclass
class ReplayBuffer:
    """A view of a model's transitions."""

    model: "OffPolicyAlgorithm"

    def size(self) -> int:
        """How many steps of each copy it holds."""
        added = self.model._learner.core.state(False)["memory.added"].item()
        return int(min(added, self.model.buffer_size) // self.model.n_envs)


class OffPolicyAlgorithm(BaseAlgorithm):
    fixed: ClassVar[Info] = {"replay_buffer_class": None, "replay_buffer_kwargs": None, "optimize_memory_usage": False}
    buffer_size: int
    learning_starts: int
    train_freq: int | tuple[int, str]
    gradient_steps: int

    @property
    def replay_buffer(self) -> ReplayBuffer:
        return ReplayBuffer(self)

    def _own_keys(self) -> Info:
        self._period, unit = self.train_freq if isinstance(self.train_freq, tuple | list) else (self.train_freq, "step")
        if unit not in ("step", "episode") or not isinstance(self._period, int | np.integer) or self._period < 1:
            raise ValueError(f"train_freq is {self.train_freq!r:.100}; expected n, (n, 'step') or (n, 'episode')")
        self._counts_episodes = unit == "episode"
        if self._counts_episodes and (self.gradient_steps != -1 or self.n_envs > 1):
            raise refuse("train_freq", self.train_freq, "it counts episodes only with gradient_steps=-1 and one copy")
        steps = 1 if self._counts_episodes else self._period * self.n_envs
        if self.learning_starts < 0:
            raise ValueError(f"learning_starts is {self.learning_starts}; expected at least 0")
        return {
            "agent.learn_every_steps": steps,
            "agent.updates_per_learn": steps if self.gradient_steps == -1 else self.gradient_steps,
            "agent.warmup_steps": max(0, self._first_step + self.learning_starts),
        }

    def _carried_state(self, old: Learner, new: Learner) -> Arrays:
        if self.replay_buffer.size() == 0 and old.core.steps() == 0:
            return old.training_state()
        for name, key in REPLAY_KEYS.items():
            if old.keys[key] != new.keys[key]:
                raise refuse(name, new.keys[key], "the replay buffer was filled with another; save and load the model")
        if old.copies != new.copies:
            raise ValueError(f"the replay buffer is for {old.copies} copies; pass the new environment to load")
        return old.core.state(True)

    def _steps_to_collect(self) -> int | None:
        return None if self._counts_episodes else int(self._period)

    def _on_episode_end(self, copy: int, info: Info) -> bool:
        super()._on_episode_end(copy, info)
        if self._log_interval and self._episodes % self._log_interval == 0:
            self.logger.record("time/episodes", self._episodes, exclude="tensorboard")
            self.dump_logs()
        return self._episodes % self._period == 0

    def learn(
        self,
        total_timesteps: int,
        callback: Value = None,
        log_interval: int | None = 4,
        tb_log_name: str | None = None,
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        """Trains for `total_timesteps` steps in all, and logs every `log_interval` episodes."""
        return self._learn(total_timesteps, callback, log_interval, tb_log_name, reset_num_timesteps, progress_bar)

    def _replay_settings(self) -> Array:
        return np.array([self.n_envs, *(self._learner.keys[key] for key in REPLAY_KEYS.values())], np.float64)

    def save_replay_buffer(self, path: FilePath | BinaryIO) -> None:
        """Writes the transitions as safetensors. A name with no ending gets .pkl, as in Stable-Baselines3."""
        arrays = self._learner.replay() | {"settings": self._replay_settings()}
        _model_file.write_file(path, ".pkl", _core.to_safetensors(arrays))

    def load_replay_buffer(self, path: FilePath | BinaryIO) -> None:
        """Reads what `save_replay_buffer` wrote."""
        self._follow_arguments()
        content, spare = _model_file.read_file(path, ".pkl"), self._new_learner(self._learner.keys)
        try:
            arrays = _core.from_safetensors(content)
            if not np.array_equal(arrays.pop("settings", ()), self._replay_settings()):
                raise ValueError(f"it was not saved with this model's n_envs, {', '.join(REPLAY_KEYS)}")
            spare.core.set_weights(self._learner.core.weights())
            spare.core.restore(self._learner.training_state() | arrays)
        except (ValueError, RuntimeError) as error:
            raise ValueError(f"{path} is no replay buffer for this model: {error}") from error
        self._learner = spare


class ContinuousAlgorithm(OffPolicyAlgorithm):
    """SAC and TD3."""

    metric_names: ClassVar[dict[str, str]] = {
        "policy_loss": "actor_loss",
        "value_loss": "critic_loss",
        "temperature": "ent_coef",
    }
    widths: ClassVar[tuple[int, ...]]
    action_space: spaces.Box
    action_noise: Value
    _noises: tuple[Value, list[Value]] = (None, [])

    def _own_keys(self) -> Info:
        if not isinstance(self.action_space, spaces.Box):
            raise ValueError(f"{self.agent.upper()} needs Box actions; found {self.action_space}")
        defaults = {"activation_fn": "relu", "net_arch": (256, 256) if self.policy == "CnnPolicy" else self.widths}
        fixed = {"n_critics": 2, "share_features_extractor": False, "use_sde": False}
        kwargs = completed(self.policy_kwargs, defaults, fixed)
        keys = net_keys(self.policy, kwargs, self.observation_space, ("pi", "qf")) | optimizer_keys(kwargs)
        return super()._own_keys() | keys

    def _act(self, learner: Learner) -> tuple[Batch, Array | None]:
        actions = learner.act()
        if self.action_noise is None:
            return actions, None
        if self._noises[0] is not self.action_noise or len(self._noises[1]) != self.n_envs:
            self._noises = self.action_noise, [self.action_noise, *(deepcopy(self.action_noise) for _ in actions[1:])]
        low, high = self.action_space.low, self.action_space.high
        noises = np.reshape([noise() for noise in self._noises[1]], (len(actions), -1))
        shifted = actions + (noises * (high - low).ravel() / 2).reshape(actions.shape)
        actions = typed(self.action_space, np.clip(shifted, low, high))
        return actions, actions.astype(np.float32)

    def _on_episode_end(self, copy: int, info: Info) -> bool:
        if self.action_noise is not None and self.action_noise is self._noises[0]:
            self._noises[1][copy].reset()
        return super()._on_episode_end(copy, info)
