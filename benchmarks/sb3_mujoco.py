"""The peer: Stable-Baselines3's default PPO or SAC. Prints one JSON object, whose `seconds` is learn() alone."""

import json

from libraries import parse, time_learning
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

# As hopper.yaml and cheetah.yaml.
STEPS = {"hopper": 51_200, "cheetah": 5000}
EPISODES = {"hopper": 2, "cheetah": 1}


def main() -> None:
    library, workload, seed = parse(__doc__, STEPS)
    if workload == "hopper":
        env = VecNormalize(make_vec_env("Hopper-v5", seed=seed), norm_reward=False)
        agent = library.PPO("MlpPolicy", env, seed=seed, device="cpu")
        batches = agent.n_steps // agent.batch_size  # It counts passes over a rollout, not updates.
    else:
        env = make_vec_env("HalfCheetah-v5", seed=seed)
        agent = library.SAC("MlpPolicy", env, learning_starts=1000, seed=seed, device="cpu")
        batches = 1

    seconds, updates = time_learning(agent, STEPS[workload])
    env.training = False
    mean_return, _ = evaluate_policy(agent, env, n_eval_episodes=EPISODES[workload])
    print(json.dumps({"seconds": seconds, "updates": updates * batches, "mean_return": float(mean_return)}))


if __name__ == "__main__":
    main()
