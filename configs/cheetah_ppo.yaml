# PPO on MuJoCo's HalfCheetah. It needs `make extras`.
env: {id: HalfCheetah-v5, copies: 8}
agent: {type: ppo, gamma: 0.98, lambda: 0.9, entropy_weight: 0.002}
net:
  layers:
    - dense: {units: 128, activation: relu}
    - dense: {units: 128, activation: relu}
optimizer:
  learning_rate: {decay: linear, start: 4e-4, end: 2e-5, steps: 1_000_000}
train: {steps: 1_000_000, batch_size: 128}
eval: {every_steps: 200_000, episodes: 5}
