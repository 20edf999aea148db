"""A learning rate that falls, and nets of one's own shape."""

from torch import nn

from knurl import PPO
from knurl.common.env_util import make_vec_env
from knurl.common.evaluation import evaluate_policy


def falling(progress_remaining: float) -> float:
    return 2e-3 * progress_remaining


envs = make_vec_env("Pendulum-v1", n_envs=4, seed=0)
nets = {"activation_fn": nn.ReLU, "net_arch": {"pi": [32, 32], "vf": [64, 64]}}
model = PPO("MlpPolicy", envs, falling, n_steps=512, batch_size=128, gamma=0.9, policy_kwargs=nets, seed=0)
model.learn(100_000)
mean, _ = evaluate_policy(model, envs, n_eval_episodes=48)
print(f"Mean return: {mean}")
