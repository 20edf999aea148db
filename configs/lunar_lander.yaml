env: {gym: LunarLander-v3, copies: 16}
agent: {type: ddqn, n_step: 3, dueling: true, gamma: 0.995, warmup_steps: 5000, learn_every_steps: 2, target_sync_steps: 1000}
memory: {capacity: 200_000}
exploration:
  epsilon: {decay: linear, start: 1.0, end: 0.05, steps: 50_000}
net:
  layers:
    - dense: {units: 128, activation: relu}
    - dense: {units: 128, activation: relu}
loss: mean_squared_error
optimizer:
  learning_rate: {decay: linear, start: 1e-3, end: 1e-4, steps: 300_000}
  clip_norm: 10
train: {steps: 300_000, stop_at: 270}
eval: {every_steps: 25_000, episodes: 32}
