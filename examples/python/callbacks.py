"""Checkpoints, and evaluations that keep the best model and stop at a goal."""

import gymnasium as gym

from knurl import PPO
from knurl.common.callbacks import CheckpointCallback, EvalCallback, StopTrainingOnRewardThreshold
from knurl.common.evaluation import evaluate_policy
from knurl.common.monitor import Monitor

eval_env = Monitor(gym.make("CartPole-v1"))
eval_env.reset(seed=1)
goal = StopTrainingOnRewardThreshold(reward_threshold=495, verbose=1)
evaluation = EvalCallback(
    eval_env, goal, n_eval_episodes=10, eval_freq=4096, best_model_save_path="logs", log_path="logs"
)
checkpoints = CheckpointCallback(save_freq=5000, save_path="logs", name_prefix="pole")
PPO("MlpPolicy", "CartPole-v1", seed=0).learn(200_000, callback=[checkpoints, evaluation])

mean, _ = evaluate_policy(PPO.load("logs/best_model"), eval_env, n_eval_episodes=20)
print(f"Mean return: {mean}")
