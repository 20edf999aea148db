"""The peer: one of Stable-Baselines3's agents, with its defaults. Prints the mean return of its last policy."""

import argparse
import json

import gymnasium
import own_envs
import stable_baselines3
import torch
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor


def make(name: str, limit: int) -> gymnasium.Env[object, object]:
    env = getattr(own_envs, name)() if hasattr(own_envs, name) else gymnasium.make(name)
    if name.startswith("minigrid:"):
        env = gymnasium.wrappers.FilterObservation(env, ["image", "direction"])
    if isinstance(env.observation_space, gymnasium.spaces.Dict | gymnasium.spaces.Tuple):
        env = gymnasium.wrappers.FlattenObservation(env)
    made: gymnasium.Env[object, object] = Monitor(gymnasium.wrappers.TimeLimit(env, limit) if limit else env)
    return made


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", choices=["PPO", "DQN", "SAC"])
    parser.add_argument("env")
    for number in ("limit", "steps", "episodes", "seed"):
        parser.add_argument(number, type=int)
    given = parser.parse_args()

    torch.set_num_threads(1)
    agent = getattr(stable_baselines3, given.agent)("MlpPolicy", make(given.env, given.limit), seed=given.seed)
    agent.learn(given.steps)
    fresh = make(given.env, given.limit)
    fresh.reset(seed=given.seed + 1)
    print(json.dumps({"last": float(evaluate_policy(agent, fresh, n_eval_episodes=given.episodes)[0])}))


if __name__ == "__main__":
    main()
