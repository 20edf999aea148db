# MinAtar's Breakout, with a dense net. It needs `make extras`.
env: {gym: extras.py:minatar, options: {game: Breakout}, copies: 32}
agent: {type: ddqn, n_step: 3, dueling: true, munchausen: true, warmup_steps: 5000, learn_every_steps: 4, target_sync_steps: 2000}
memory: {capacity: 200_000}
exploration:
  epsilon: {decay: linear, start: 1.0, end: 0.02, steps: 100_000}
net:
  layers:
    - dense: {units: 128, activation: relu}
    - dense: {units: 128, activation: relu}
optimizer:
  learning_rate: {decay: linear, start: 5e-4, end: 2e-5, steps: 1_000_000}
train: {steps: 1_000_000}
eval: {every_steps: 100_000, episodes: 100, copies: 50}
