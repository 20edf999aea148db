# PQN on CartPole-v1: many copies and layer norm, with no replay or target net.
env: {id: CartPole-v1, copies: 32}
agent: {type: pqn, lambda: 0.95, rollout_steps: 32}
exploration:
  epsilon: {decay: linear, start: 1.0, end: 0.1, steps: 50_000}
loss: mean_squared_error
optimizer: {learning_rate: 1e-3}
train: {steps: 500_000, batch_size: 128, stop_at: 500}
eval: {every_steps: 10_000, episodes: 100}
