# pip install pettingzoo pygame. Many random moves let it see every position, which a flawless defence needs.
env: {pettingzoo: "pettingzoo.classic.tictactoe_v3:env", copies: 32, wrappers: []}
agent: {type: ddqn, gamma: 1.0, learn_every_steps: 8, target_sync_steps: 2000, dueling: true}
self_play: {pool: 5, latest_share: 0.8}
exploration:
  epsilon: {decay: linear, start: 1.0, end: 0.3, steps: 100_000}
memory: {capacity: 100_000}
net:
  layers:
    - dense: {units: 128, activation: relu}
    - dense: {units: 128, activation: relu}
loss: mean_squared_error
optimizer:
  learning_rate: {decay: linear, start: 1e-3, end: 2e-5, steps: 400_000}
train: {steps: 400_000, batch_size: 128}
eval: {every_steps: 0, episodes: 400}
