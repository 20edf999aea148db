# Gymnasium's Blackjack, whose observations are a Tuple. The best policy scores about -0.04.
env: {gym: Blackjack-v1, copies: 16}
agent: {type: ddqn, gamma: 1, learn_every_steps: 4}
exploration: {epsilon: 0.3}
loss: mean_squared_error
optimizer:
  learning_rate: {decay: linear, start: 1e-3, end: 0, steps: 40_000}
train: {steps: 40_000}
eval: {every_steps: 0, episodes: 10_000, copies: 50}  # Luck swamps any shorter evaluation.
