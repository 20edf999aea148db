"""The peer: sb3-contrib's RecurrentPPO, as in recurrent.yaml. Prints one JSON object, whose `seconds` is learn()."""

import json
import sys
import time

import gymnasium
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

COPIES, ROLLOUT_STEPS, BATCH = 16, 64, 256


def main() -> None:
    seed = int(sys.argv[2])
    torch.set_num_threads(1)
    env = make_vec_env(lambda: gymnasium.make("popgym:popgym-PositionOnlyCartPoleEasy-v0"), COPIES, seed)
    net = {"lstm_hidden_size": 64, "net_arch": [64]}
    agent = RecurrentPPO(
        "MlpLstmPolicy", env, 2e-3, ROLLOUT_STEPS, BATCH, 8, policy_kwargs=net, seed=seed, device="cpu"
    )
    began = time.perf_counter()
    agent.learn(102_400)
    seconds = time.perf_counter() - began

    updates = agent._n_updates * COPIES * ROLLOUT_STEPS // BATCH  # It counts passes over a rollout.
    mean_return, _ = evaluate_policy(agent, env, n_eval_episodes=16)
    print(json.dumps({"seconds": seconds, "updates": updates, "mean_return": float(mean_return)}))


if __name__ == "__main__":
    main()
