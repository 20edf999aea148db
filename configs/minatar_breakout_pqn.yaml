# MinAtar's Breakout, with the convolution of its paper. It needs `make extras`.
env: {gym: extras.py:minatar, options: {game: Breakout}, copies: 128}
agent: {type: pqn, lambda: 0.65, rollout_steps: 32, passes: 2}
exploration:
  epsilon: {decay: linear, start: 1.0, end: 0.01, steps: 500_000}
net:
  layers:
    - conv2d: {filters: 16, kernel_size: 3, activation: relu}
    - dense: {units: 128, activation: relu}
loss: mean_squared_error
optimizer:
  learning_rate: {decay: linear, start: 1e-3, end: 1e-5, steps: 5_000_000}
  clip_norm: 10
train: {steps: 5_000_000, batch_size: 128}
eval: {every_steps: 250_000, episodes: 100, copies: 50}
