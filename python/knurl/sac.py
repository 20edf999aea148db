"""Soft Actor-Critic."""

from typing import ClassVar

from knurl._policy_kwargs import refuse
from knurl._types import FilePath, Info, Schedule, Value
from knurl.common.noise import ActionNoise
from knurl.common.off_policy_algorithm import ContinuousAlgorithm, OffPolicyAlgorithm


class SAC(ContinuousAlgorithm):
    """With Stable-Baselines3's arguments and defaults."""

    agent = "sac"
    fixed: ClassVar[Info] = OffPolicyAlgorithm.fixed | {
        "target_update_interval": 1,
        "use_sde": False,
        "sde_sample_freq": -1,
        "use_sde_at_warmup": False,
    }
    widths = (256, 256)
    ent_coef: str | float
    target_entropy: str | float

    def __init__(
        self,
        policy: str,
        env: Value,
        learning_rate: float | Schedule = 3e-4,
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
        ent_coef: str | float = "auto",
        target_update_interval: int = 1,
        target_entropy: str | float = "auto",
        use_sde: bool = False,
        sde_sample_freq: int = -1,
        use_sde_at_warmup: bool = False,
        stats_window_size: int = 100,
        tensorboard_log: FilePath | None = None,
        policy_kwargs: Info | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: str = "auto",
    ) -> None:
        super().__init__(locals())

    def _own_keys(self) -> Info:
        keys = super()._own_keys() | {"agent.target_sync_steps": None}
        if self.target_entropy == "auto":
            keys["agent.target_entropy"] = None
        if isinstance(self.ent_coef, str):
            word, _, first = self.ent_coef.partition("_")
            if word != "auto":
                raise refuse("ent_coef", self.ent_coef, "it takes a number, 'auto', or a first value as in 'auto_0.1'")
            keys |= {"agent.temperature": None, "agent.initial_temperature": float(first or 1)}
        return keys
