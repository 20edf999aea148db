"""The peer: Stable-Baselines3's default PPO or SAC. Prints one JSON object, whose `seconds` is learn() alone."""

import argparse
import json
import time

import stable_baselines3
import torch
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

# As hopper.yaml and cheetah.yaml.
STEPS = {"hopper": 51_200, "cheetah": 5000}
EPISODES = {"hopper": 2, "cheetah": 1}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=STEPS)
    parser.add_argument("seed", type=int)
    arguments = parser.parse_args()

    torch.set_num_threads(1)
    if arguments.workload == "hopper":
        env = VecNormalize(make_vec_env("Hopper-v5", seed=arguments.seed), norm_reward=False)
        agent = stable_baselines3.PPO("MlpPolicy", env, seed=arguments.seed, device="cpu")
        batches = agent.n_steps // agent.batch_size  # It counts passes over a rollout, not updates.
    else:
        env = make_vec_env("HalfCheetah-v5", seed=arguments.seed)
        agent = stable_baselines3.SAC("MlpPolicy", env, learning_starts=1000, seed=arguments.seed, device="cpu")
        batches = 1

    began = time.perf_counter()
    agent.learn(STEPS[arguments.workload])
    seconds = time.perf_counter() - began

    env.training = False
    mean_return, _ = evaluate_policy(agent, env, n_eval_episodes=EPISODES[arguments.workload])
    print(json.dumps({"seconds": seconds, "updates": agent._n_updates * batches, "mean_return": float(mean_return)}))


if __name__ == "__main__":
    main()
