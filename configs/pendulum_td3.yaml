# TD3 on Pendulum-v1, in 20,000 steps.
env: {id: Pendulum-v1}
agent: {type: td3, gamma: 0.98, warmup_steps: 500, target_blend: 0.01}
net:
  layers:
    - dense: {units: 64, activation: relu}
    - dense: {units: 64, activation: relu}
optimizer:
  learning_rate: {decay: linear, start: 3e-3, end: 2e-4, steps: 20_000}
train: {steps: 20_000, batch_size: 128}
eval: {every_steps: 2000, episodes: 200}
