"""PPO with its defaults, and then a loop of one's own."""

import gymnasium as gym

from knurl import PPO

env = gym.make("CartPole-v1")
model = PPO("MlpPolicy", env, seed=0)
model.learn(total_timesteps=100_000)

total = 0.0
for _ in range(10):
    observation, _info = env.reset()
    terminated = truncated = False
    while not (terminated or truncated):
        action, _state = model.predict(observation, deterministic=True)
        observation, reward, terminated, truncated, _info = env.step(action)
        total += float(reward)
print(f"Mean return: {total / 10}")
