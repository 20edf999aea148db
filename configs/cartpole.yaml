# Double DQN on CartPole-v1, tuned to solve it fast on any seed. `knurl config check` prints the defaults it leaves out.
version: 1
task: agent
env: {id: CartPole-v1}
agent:
  type: ddqn
  n_step: 30  # A fall comes many steps after the mistake that causes it.
  warmup_steps: 500
  learn_every_steps: 4
  target_sync_steps: 200
memory: {capacity: 10_000}  # A larger one keeps stale returns, and holds some seeds back tenfold.
exploration:
  epsilon: {decay: linear, start: 1.0, end: 0.05, steps: 3000}
net:
  layers:
    - dense: {units: 64, activation: relu}
    - dense: {units: 64, activation: relu}
loss: mean_squared_error
optimizer: {type: adam, learning_rate: 8e-3}
train:
  steps: 100_000
  stop_at: 500  # Solved is 475. Asking for 100 perfect episodes rules out a lucky evaluation.
eval: {every_steps: 1000, episodes: 100}
