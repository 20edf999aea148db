# pip install popgym. The velocities are hidden, so the net must work them out from the positions.
env: {gym: "popgym:popgym-PositionOnlyCartPoleEasy-v0", copies: 16}
agent: {type: ppo, rollout_steps: 64, passes: 8, sequence_steps: 16}
net:
  layers:
    - gru: {units: 64}
    - dense: {units: 64, activation: tanh}
optimizer:
  learning_rate: {decay: linear, start: 2e-3, end: 2e-4, steps: 200_000}
train: {steps: 200_000, batch_size: 256}
eval: {every_steps: 40_000, episodes: 32}
