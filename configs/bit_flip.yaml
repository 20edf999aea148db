# Twenty bits must all match a goal, which random play never reaches.
env: {id: BitFlip-v0, options: {bits: 20}, copies: 4}
agent: {type: ddqn, gamma: 0.98, learn_every_steps: 4}
memory: {type: hindsight, strategy: future, goals: 4}
exploration:
  epsilon: {decay: linear, start: 1.0, end: 0.1, steps: 10_000}
net:
  layers:
    - dense: {units: 256, activation: relu}
optimizer: {learning_rate: 1e-3}
train: {steps: 200_000, batch_size: 128}
eval: {every_steps: 20_000, episodes: 200}
