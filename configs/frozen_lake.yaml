# Gymnasium's slippery lake. The best policy reaches the goal within the time limit in about 74% of episodes.
env: {gym: FrozenLake-v1, copies: 16}
agent: {type: ddqn, learn_every_steps: 4, target_sync_steps: 500}
exploration:
  epsilon: {decay: linear, start: 1.0, end: 0.1, steps: 30_000}
loss: mean_squared_error
optimizer:
  learning_rate: {decay: linear, start: 1e-3, end: 1e-4, steps: 80_000}
train: {steps: 80_000}
eval: {every_steps: 20_000, episodes: 300, copies: 30}
