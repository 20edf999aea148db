"""Twin Delayed DDPG."""

from knurl._types import Array, Batch, FilePath, Info, Schedule, Value
from knurl.common.noise import ActionNoise
from knurl.common.off_policy_algorithm import ContinuousAlgorithm


class TD3(ContinuousAlgorithm):
    """With Stable-Baselines3's arguments and defaults. It explores only by `action_noise`."""

    agent = "td3"
    widths = (400, 300)

    def __init__(
        self,
        policy: str,
        env: Value,
        learning_rate: float | Schedule = 1e-3,
        buffer_size: int = 1_000_000,
        learning_starts: int = 100,
        batch_size: int = 256,
        tau: float = 0.005,
        gamma: float = 0.99,
        train_freq: int | tuple[int, str] = 1,
        gradient_steps: int = 1,
        action_noise: ActionNoise | None = None,
        replay_buffer_class: None = None,
        replay_buffer_kwargs: None = None,
        optimize_memory_usage: bool = False,
        n_steps: int = 1,
        policy_delay: int = 2,
        target_policy_noise: float = 0.2,
        target_noise_clip: float = 0.5,
        stats_window_size: int = 100,
        tensorboard_log: FilePath | None = None,
        policy_kwargs: Info | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: str = "auto",
    ) -> None:
        super().__init__(locals())

    def _own_keys(self) -> Info:
        return super()._own_keys() | {"exploration.type": "gaussian", "exploration.deviation": 0}

    def _predict(self, batch: Batch, count: int, masks: Array | None, deterministic: bool) -> Batch:
        return self._learner.predict(batch, count, masks, False)
