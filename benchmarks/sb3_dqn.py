"""The peer: Stable-Baselines3's DQN on CartPole-v1. Prints one JSON object, whose `seconds` is learn() alone."""

import json
from typing import Any

import gymnasium
from libraries import parse, time_learning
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
    library, workload, seed = parse(__doc__, WORKLOADS)
    agent = library.DQN("MlpPolicy", ENV, learning_starts=1000, seed=seed, device="cpu", **WORKLOADS[workload])
    trial = Monitor(gymnasium.make(ENV))
    trial.reset(seed=seed + 1000)
    until_solved = EvalCallback(
        trial, StopTrainingOnRewardThreshold(GOAL), n_eval_episodes=10, eval_freq=2500, verbose=0
    )

    seconds, updates = time_learning(agent, STEPS, until_solved if workload == "solve" else None)
    mean_return, _ = evaluate_policy(agent, trial, n_eval_episodes=20)
    print(json.dumps({"seconds": seconds, "updates": updates, "mean_return": mean_return}))


if __name__ == "__main__":
    main()
