# Gymnasium's LunarLander. It needs `make extras`. With a shorter horizon, the lander learns to hover.
env: {gym: LunarLander-v3, copies: 16}
agent: {type: ddqn, n_step: 5, dueling: true, gamma: 0.995, warmup_steps: 5000, learn_every_steps: 4, target_sync_steps: 500}
memory: {capacity: 200_000}
exploration:
  epsilon: {decay: linear, start: 1.0, end: 0.02, steps: 50_000}
net:
  layers:
    - dense: {units: 128, activation: relu}
    - dense: {units: 128, activation: relu}
loss: mean_squared_error
optimizer:
  learning_rate: {decay: linear, start: 1e-3, end: 1e-4, steps: 500_000}
  clip_norm: 10
train: {steps: 600_000, batch_size: 128, stop_at: 265}
eval: {every_steps: 50_000, episodes: 100, copies: 50}
