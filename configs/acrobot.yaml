# Dueling Double DQN on Acrobot-v1. Longer returns learn sooner here, and end worse.
env: {id: Acrobot-v1, copies: 4, wrappers: [normalize_observations]}
agent: {type: ddqn, dueling: true, learn_every_steps: 2, target_sync_steps: 500}
memory: {capacity: 200_000}
exploration:
  epsilon: {decay: linear, start: 1.0, end: 0.05, steps: 30_000}
net:
  layers:
    - dense: {units: 64, activation: relu}
    - dense: {units: 64, activation: relu}
loss: mean_squared_error
optimizer:
  learning_rate: {decay: linear, start: 1e-3, end: 5e-5, steps: 400_000}
train: {steps: 400_000}
eval: {every_steps: 10_000, episodes: 100}
