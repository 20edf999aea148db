# Gymnasium's Taxi, whose action_mask rules out walls and wrong pick-ups. The best policy scores about 7.9.
# With no version, it is Gymnasium's newest: v3 or v4.
env: {gym: Taxi, copies: 16}
agent: {type: ddqn, gamma: 0.95, learn_every_steps: 4, target_sync_steps: 500}
exploration:
  epsilon: {decay: linear, start: 1.0, end: 0.1, steps: 50_000}
loss: mean_squared_error
optimizer: {learning_rate: 2e-3}
train: {steps: 120_000}
eval: {every_steps: 20_000, episodes: 100, copies: 50}
