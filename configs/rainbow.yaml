# Rainbow on CartPole-v1. Its discounted returns lie from 0 to 100, and C51 must be told so.
env: {id: CartPole-v1}
agent:
  type: rainbow
  distribution: {v_min: 0, v_max: 100}
  learn_every_steps: 4
optimizer: {learning_rate: 2e-3}
train: {steps: 100_000, stop_at: 500}
eval: {every_steps: 2000, episodes: 100}
