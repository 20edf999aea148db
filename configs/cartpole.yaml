version: 1
task: agent
env: {id: CartPole-v1}
agent: {type: ddqn, n_step: 10, learn_every_steps: 4, target_sync_steps: 200}
exploration:
  epsilon: {decay: linear, start: 1.0, end: 0.05, steps: 5000}
loss: mean_squared_error
optimizer: {type: adam, learning_rate: 2e-3}
train: {steps: 200_000, stop_at: 495}
eval: {every_steps: 1000, episodes: 100}
