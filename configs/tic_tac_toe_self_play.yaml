# pip install pettingzoo pygame
env: {pettingzoo: "pettingzoo.classic.tictactoe_v3:env", copies: 16, wrappers: []}
agent: {type: ddqn, gamma: 1.0, learn_every_steps: 4}
self_play: {pool: 10}
exploration:
  epsilon: {decay: linear, start: 1.0, end: 0.2, steps: 50_000}
net:
  layers:
    - dense: {units: 128, activation: relu}
    - dense: {units: 128, activation: relu}
optimizer:
  learning_rate: {decay: linear, start: 1e-3, end: 1e-4, steps: 150_000}
train: {steps: 150_000}
eval: {every_steps: 25_000, episodes: 400}
