"""TD3, which explores by noise on its actions."""

import gymnasium as gym
import numpy as np

from knurl import TD3
from knurl.common.evaluation import evaluate_policy
from knurl.common.noise import NormalActionNoise

env = gym.make("Pendulum-v1")
noise = NormalActionNoise(mean=np.zeros(1), sigma=0.1 * np.ones(1))
nets = {"net_arch": {"pi": [64, 64], "qf": [64, 64]}}
model = TD3("MlpPolicy", env, learning_rate=2e-3, gamma=0.98, action_noise=noise, policy_kwargs=nets, seed=0)
model.learn(total_timesteps=12_000)
mean, _ = evaluate_policy(model, model.get_env(), n_eval_episodes=50)
print(f"Mean return: {mean}")
