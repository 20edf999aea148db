"""Proximal Policy Optimization."""

import inspect
from typing import ClassVar, Self

import numpy as np
from gymnasium import spaces

from knurl._policy_kwargs import completed, net_keys, optimizer_keys, refuse
from knurl._spaces import leaves_of
from knurl._types import FilePath, Info, Schedule, Value
from knurl.common.base_class import BaseAlgorithm


class PPO(BaseAlgorithm):
    """With Stable-Baselines3's arguments and defaults. It obeys `action_masks()` if the environment has it."""

    agent = "ppo"
    fixed: ClassVar[Info] = {
        "clip_range_vf": None,
        "normalize_advantage": True,
        "use_sde": False,
        "sde_sample_freq": -1,
        "rollout_buffer_class": None,
        "rollout_buffer_kwargs": None,
    }
    scheduled = ("learning_rate", "clip_range", "ent_coef")
    metric_names: ClassVar[dict[str, str]] = {
        "policy_loss": "policy_gradient_loss",
        "kl": "approx_kl",
        "clipped_share": "clip_fraction",
    }
    own_policy_kwargs: ClassVar[Info] = {}
    n_steps: int

    def __init__(
        self,
        policy: str,
        env: Value,
        learning_rate: float | Schedule = 3e-4,
        n_steps: int = 2048,
        batch_size: int = 64,
        n_epochs: int = 10,
        gamma: float = 0.99,
        gae_lambda: float = 0.95,
        clip_range: float | Schedule = 0.2,
        clip_range_vf: None = None,
        normalize_advantage: bool = True,
        ent_coef: float = 0.0,
        vf_coef: float = 0.5,
        max_grad_norm: float = 0.5,
        use_sde: bool = False,
        sde_sample_freq: int = -1,
        rollout_buffer_class: None = None,
        rollout_buffer_kwargs: None = None,
        target_kl: float | None = None,
        stats_window_size: int = 100,
        tensorboard_log: FilePath | None = None,
        policy_kwargs: Info | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: str = "auto",
    ) -> None:
        super().__init__(locals())
        kwargs = self._kwargs()
        # Stable-Baselines3's deviation is in the action's own units.
        boxes = [leaf for leaf in leaves_of(self.action_space) if isinstance(leaf, spaces.Box)]
        if boxes:
            halves = np.concatenate([(box.high - box.low).ravel() / 2 for box in boxes])
            deviations = kwargs["log_std_init"] - np.log(np.where(halves > 0, halves, 1))
            self.set_parameters({"policy": {"policy/log_deviation": deviations}}, exact_match=False)

    def _kwargs(self) -> Info:
        defaults: Info = {"activation_fn": "tanh", "log_std_init": 0.0, "share_features_extractor": True}
        defaults["net_arch"] = [] if self.policy.startswith("Cnn") else [64, 64]
        fixed = {"ortho_init": True, "squash_output": False}
        kwargs = completed(self.policy_kwargs, defaults | self.own_policy_kwargs, fixed)
        if kwargs["optimizer_class"] == "adam" and kwargs["optimizer_kwargs"] is None:
            kwargs["optimizer_kwargs"] = {"eps": 1e-5}
        return kwargs

    def _own_keys(self) -> Info:
        kwargs = self._kwargs()
        keys = net_keys(self.policy, kwargs, self.observation_space, ("pi", "vf")) | optimizer_keys(kwargs)
        if self.policy != "CnnPolicy" or not kwargs["share_features_extractor"]:
            return keys
        if kwargs["net_arch"]:
            raise refuse("policy_kwargs['net_arch']", kwargs["net_arch"], "pass share_features_extractor=False with it")
        return keys | {"agent.shared": True, "agent.critic.layers": None}

    def _steps_to_collect(self) -> int:
        return self.n_steps - self._learner.core.steps() // self.n_envs % self.n_steps

    def _update(self) -> None:
        super()._update()
        self._iterations += 1
        if self._log_interval and self._iterations % self._log_interval == 0:
            self.logger.record("time/iterations", self._iterations, exclude="tensorboard")
            self.dump_logs()

    def learn(
        self,
        total_timesteps: int,
        callback: Value = None,
        log_interval: int | None = 1,
        tb_log_name: str | None = None,
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        """Trains for whole rollouts of at least `total_timesteps` in all, and logs every `log_interval` of them."""
        self._iterations = 0
        return self._learn(total_timesteps, callback, log_interval, tb_log_name, reset_num_timesteps, progress_bar)


class MaskablePPO(PPO):
    """PPO that refuses to learn in an environment with no `action_masks()`."""

    def _steps_to_collect(self) -> int:
        if not self.has_masks:
            raise ValueError("the environment has no action_masks(); add it, or wrap the environment in ActionMasker")
        return super()._steps_to_collect()


class RecurrentPPO(PPO):
    """With sb3-contrib's arguments and defaults. It obeys `action_masks()` too."""

    policies = ("MlpLstmPolicy", "CnnLstmPolicy", "MultiInputLstmPolicy")
    own_policy_kwargs: ClassVar[Info] = {
        "lstm_hidden_size": 256,
        "n_lstm_layers": 1,
        "enable_critic_lstm": True,
        "shared_lstm": False,
    }
    defaults: ClassVar[Info] = {"n_steps": 128, "batch_size": 128}

    def __init__(self, policy: str, env: Value, *args: Value, **kwargs: Value) -> None:
        given = inspect.signature(PPO).bind(policy, env, *args, **kwargs).arguments
        super().__init__(**(self.defaults | given))

    def _own_keys(self) -> Info:
        kwargs = self._kwargs()
        if kwargs["shared_lstm"]:
            raise refuse("policy_kwargs['shared_lstm']", True, "its actor and critic each have their own")
        lstm = {"units": kwargs["lstm_hidden_size"], "layers": kwargs["n_lstm_layers"]}
        kwargs["lstm"] = dict.fromkeys(("pi", "vf") if kwargs["enable_critic_lstm"] else ("pi",), lstm)
        keys = net_keys(self.policy, kwargs, self.observation_space, ("pi", "vf")) | optimizer_keys(kwargs)
        return keys | {"agent.sequence_steps": self.n_steps}
