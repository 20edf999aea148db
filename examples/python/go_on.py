"""SAC, stopped and taken up again with its replay buffer."""

import gymnasium as gym

from knurl import SAC
from knurl.common.evaluation import evaluate_policy

model = SAC("MlpPolicy", "Pendulum-v1", learning_rate=2e-3, policy_kwargs={"net_arch": [64, 64]}, seed=0)
model.learn(total_timesteps=3000)
model.save("half")
model.save_replay_buffer("half_replay")

model = SAC.load("half", env=gym.make("Pendulum-v1"))
model.load_replay_buffer("half_replay")
print(f"The buffer has {model.replay_buffer.size()} transitions")
model.learn(total_timesteps=4000, reset_num_timesteps=False)
mean, _ = evaluate_policy(model, model.get_env(), n_eval_episodes=50)
print(f"Mean return: {mean}")
