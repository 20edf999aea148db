# A 64x64 net with one update for every step. sb3_dqn.py gives Stable-Baselines3 the same settings.
env: {id: CartPole-v1}
agent: {type: dqn, gamma: 0.99, warmup_steps: 1000, learn_every_steps: 1, updates_per_learn: 1, target_sync_steps: 250}
memory: {capacity: 50_000}
exploration:
  epsilon: {decay: linear, start: 1.0, end: 0.05, steps: 10_000}
net:
  layers:
    - dense: {units: 64, activation: relu}
    - dense: {units: 64, activation: relu}
loss: huber
optimizer: {type: adam, learning_rate: 1e-3, clip_norm: 10}
train: {steps: 50_000, batch_size: 64}
eval: {every_steps: 50_000, episodes: 20}
run: {threads: 1}
