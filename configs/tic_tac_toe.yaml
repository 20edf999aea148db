# Three in a row against a random opponent. Taken cells are masked, so every move is legal.
env: {id: TicTacToe-v0, copies: 8}
agent: {type: ddqn, gamma: 1, learn_every_steps: 4, target_sync_steps: 500}
exploration:
  epsilon: {decay: linear, start: 1.0, end: 0.1, steps: 20_000}
loss: mean_squared_error
train: {steps: 60_000}
eval: {every_steps: 10_000, episodes: 1000}
