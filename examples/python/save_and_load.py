"""DQN, saved and loaded again."""

import gymnasium as gym

from knurl import DQN
from knurl.common.evaluation import evaluate_policy

env = gym.make("FrozenLake-v1", is_slippery=False)
model = DQN(
    "MlpPolicy", env, learning_rate=1e-3, gamma=0.9, exploration_fraction=0.8, target_update_interval=250, seed=0
)
model.learn(total_timesteps=20_000, log_interval=4)
model.save("lake")
del model

model = DQN.load("lake", env=env)
mean, _ = evaluate_policy(model, model.get_env(), n_eval_episodes=10)
print(f"Mean return: {mean}")
