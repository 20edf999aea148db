"""Deep Q-learning."""

from typing import ClassVar

import numpy as np
from gymnasium import spaces

from knurl._learner import Learner
from knurl._policy_kwargs import completed, net_keys, optimizer_keys
from knurl._types import Array, Batch, FilePath, Info, Schedule, Value
from knurl.common.off_policy_algorithm import OffPolicyAlgorithm
from knurl.common.utils import LinearSchedule


class DQN(OffPolicyAlgorithm):
    """With Stable-Baselines3's arguments and defaults. It obeys `action_masks()`."""

    agent = "dqn"
    fixed: ClassVar[Info] = OffPolicyAlgorithm.fixed | {"tau": 1.0}
    metric_names: ClassVar[dict[str, str]] = {}
    exploration_fraction: float
    exploration_initial_eps: float
    exploration_final_eps: float
    exploration_rate = 0.0

    def __init__(
        self,
        policy: str,
        env: Value,
        learning_rate: float | Schedule = 1e-4,
        buffer_size: int = 1_000_000,
        learning_starts: int = 100,
        batch_size: int = 32,
        tau: float = 1.0,
        gamma: float = 0.99,
        train_freq: int | tuple[int, str] = 4,
        gradient_steps: int = 1,
        replay_buffer_class: None = None,
        replay_buffer_kwargs: None = None,
        optimize_memory_usage: bool = False,
        n_steps: int = 1,
        target_update_interval: int = 10_000,
        exploration_fraction: float = 0.1,
        exploration_initial_eps: float = 1.0,
        exploration_final_eps: float = 0.05,
        max_grad_norm: float = 10,
        stats_window_size: int = 100,
        tensorboard_log: FilePath | None = None,
        policy_kwargs: Info | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: str = "auto",
    ) -> None:
        super().__init__(locals())

    def _own_keys(self) -> Info:
        if not isinstance(self.action_space, spaces.Discrete):
            raise ValueError(f"DQN needs Discrete actions; found {self.action_space}")
        for name in ("exploration_fraction", "exploration_initial_eps", "exploration_final_eps"):
            if not 0 <= getattr(self, name) <= 1:
                raise ValueError(f"{name} is {getattr(self, name)}; expected 0 to 1")
        defaults = {"activation_fn": "relu", "net_arch": [] if self.policy == "CnnPolicy" else [64, 64]}
        kwargs = completed(self.policy_kwargs, defaults, {})
        keys = net_keys(self.policy, kwargs, self.observation_space, ("qf",)) | optimizer_keys(kwargs)
        unused = dict.fromkeys(f"exploration.epsilon.{key}" for key in ("start", "end", "steps"))
        return super()._own_keys() | keys | unused | {"agent.target_blend": None, "loss": "huber"}

    def _steps_to_collect(self) -> int | None:
        schedule = LinearSchedule(self.exploration_initial_eps, self.exploration_final_eps, self.exploration_fraction)
        self.exploration_rate = schedule(1 - self.num_timesteps / self._total_timesteps)
        is_warming_up = self.num_timesteps < self.learning_starts
        self._learner.set("exploration.epsilon", 1.0 if is_warming_up else self.exploration_rate)
        return super()._steps_to_collect()

    def _set_schedules(self, learner: Learner) -> None:
        super()._set_schedules(learner)
        learner.set("exploration.epsilon", self.exploration_rate)

    def _predict(self, batch: Batch, count: int, masks: Array | None, deterministic: bool) -> Batch:
        actions = self._learner.predict(batch, count, masks, False)
        if not deterministic:
            for row in np.flatnonzero(np.random.random(count) < self.exploration_rate):
                actions[row] = self.action_space.sample(None if masks is None else masks[row].astype(np.int8))
        return actions

    def dump_logs(self) -> None:
        self.logger.record("rollout/exploration_rate", self.exploration_rate)
        super().dump_logs()
