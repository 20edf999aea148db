# PPO on Pendulum-v1, in 100,000 steps. A short horizon is enough here.
env: {id: Pendulum-v1, copies: 4}
agent: {type: ppo, gamma: 0.95, lambda: 0.9, rollout_steps: 256, entropy_weight: 0.02}
net:
  layers:
    - dense: {units: 64, activation: relu}
    - dense: {units: 64, activation: relu}
optimizer:
  learning_rate: {decay: linear, start: 7e-4, end: 5e-5, steps: 100_000}
train: {steps: 100_000}
eval: {every_steps: 10_000, episodes: 200}
