# PPO on Acrobot-v1. Its steps are cheap, and it ends some fifteen steps an episode ahead of Double DQN.
env: {id: Acrobot-v1, copies: 16}
agent: {type: ppo, rollout_steps: 256, passes: 4, lambda: 0.94}
optimizer:
  learning_rate: {decay: linear, start: 2e-3, end: 2e-5, steps: 1_500_000}
train: {steps: 1_500_000, batch_size: 256}
eval: {every_steps: 100_000, episodes: 200}
