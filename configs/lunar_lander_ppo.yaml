# PPO on Gymnasium's LunarLanderContinuous. It needs `make extras`.
env: {gym: LunarLanderContinuous-v3, copies: 16}
agent: {type: ppo, gamma: 0.995, lambda: 0.97, rollout_steps: 256}
optimizer:
  learning_rate: {decay: linear, start: 1e-3, end: 5e-5, steps: 1_000_000}
train: {steps: 1_000_000, batch_size: 256}
eval: {every_steps: 200_000, episodes: 48}
