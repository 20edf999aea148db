# MountainCar-v0 with its own reward. Random actions that are held for a while are what first reach the flag.
env: {id: MountainCar-v0, copies: 4, wrappers: [normalize_observations]}
agent: {type: ddqn, n_step: 3, dueling: true, learn_every_steps: 2, target_sync_steps: 500}
memory: {capacity: 200_000}
exploration:
  type: ez_greedy
  exponent: 1.5
  max_steps: 50
  epsilon: {decay: linear, start: 1.0, end: 0.005, steps: 60_000}
net:
  layers:
    - dense: {units: 64, activation: relu}
    - dense: {units: 64, activation: relu}
loss: mean_squared_error
optimizer:
  learning_rate: {decay: linear, start: 2e-3, end: 5e-5, steps: 300_000}
train: {steps: 300_000}
eval: {every_steps: 10_000, episodes: 100}
