# Rainbow on CartPole-v1. Its discounted returns lie from 0 to 100, and C51 must be told so.
env: {id: CartPole-v1}
agent:
  type: rainbow
  n_step: 10
  distribution: {atoms: 21, v_min: 0, v_max: 100}
  learn_every_steps: 4
memory: {capacity: 20_000}
optimizer: {learning_rate: 4e-3}
train: {steps: 100_000, stop_at: 500}
eval: {every_steps: 2000, episodes: 100}
