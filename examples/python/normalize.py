"""Several copies, with observations and rewards scaled by statistics that are saved beside the model."""

from knurl import PPO
from knurl.common.env_util import make_vec_env
from knurl.common.evaluation import evaluate_policy
from knurl.common.vec_env import VecNormalize

envs = VecNormalize(make_vec_env("Acrobot-v1", n_envs=8, seed=0), norm_obs=True, norm_reward=True)
model = PPO("MlpPolicy", envs, n_steps=256, batch_size=128, seed=0)
model.learn(total_timesteps=50_000)
model.save("acrobot")
envs.save("statistics.pkl")

envs = VecNormalize.load("statistics.pkl", make_vec_env("Acrobot-v1", seed=1))
envs.training = envs.norm_reward = False
mean, _ = evaluate_policy(PPO.load("acrobot", env=envs), envs, n_eval_episodes=20)
print(f"Mean return: {mean}")
