"""The peer: Stable-Baselines3's DQN on CartPole-v1. Prints one JSON object, whose `seconds` is learn() alone."""

import argparse
import json
import time
from typing import Any

import gymnasium
import stable_baselines3
import torch
from stable_baselines3.common.callbacks import EvalCallback, StopTrainingOnRewardThreshold
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

ENV = "CartPole-v1"
STEPS = 50_000
GOAL = 475

# As small.yaml, zoo.yaml and odd.yaml. Huber loss, Adam, gamma 0.99 and clipping at 10 are the peer's defaults.
SMALL: dict[str, Any] = {
    "batch_size": 64,
    "learning_rate": 1e-3,
    "buffer_size": 50_000,
    "target_update_interval": 250,
    "train_freq": 1,
    "gradient_steps": 1,
    "exploration_fraction": 10_000 / STEPS,
    "exploration_final_eps": 0.05,
    "policy_kwargs": {"net_arch": [64, 64]},
}
ZOO: dict[str, Any] = {
    "batch_size": 64,
    "learning_rate": 2.3e-3,
    "buffer_size": 100_000,
    "target_update_interval": 10,
    "train_freq": 256,
    "gradient_steps": 128,
    "exploration_fraction": 8000 / STEPS,
    "exploration_final_eps": 0.04,
    "policy_kwargs": {"net_arch": [256, 256]},
}
ODD = SMALL | {"batch_size": 37, "policy_kwargs": {"net_arch": [100, 100]}}
WORKLOADS = {"small": SMALL, "zoo": ZOO, "solve": ZOO, "odd": ODD}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("seed", type=int)
    arguments = parser.parse_args()

    torch.set_num_threads(1)
    settings = WORKLOADS[arguments.workload]
    agent = stable_baselines3.DQN("MlpPolicy", ENV, learning_starts=1000, seed=arguments.seed, device="cpu", **settings)
    trial = Monitor(gymnasium.make(ENV))
    trial.reset(seed=arguments.seed + 1000)
    until_solved = EvalCallback(
        trial, StopTrainingOnRewardThreshold(GOAL), n_eval_episodes=10, eval_freq=2500, verbose=0
    )

    began = time.perf_counter()
    agent.learn(STEPS, callback=until_solved if arguments.workload == "solve" else None)
    seconds = time.perf_counter() - began

    mean_return, _ = evaluate_policy(agent, trial, n_eval_episodes=20)
    print(json.dumps({"seconds": seconds, "updates": agent._n_updates, "mean_return": mean_return}))


if __name__ == "__main__":
    main()
