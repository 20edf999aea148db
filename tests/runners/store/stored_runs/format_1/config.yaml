# Written by knurl train: every setting of this run.
version: 1
task: agent
seed: 0
comment: null
env:
  id: CartPole-v1
  name: null
  options: {}
  copies: 1
  max_episode_steps: null
agent:
  type: ddqn
  gamma: 0.99
  n_step: 30
  warmup_steps: 500
  learn_every_steps: 4
  updates_per_learn: 1
  target_sync_steps: 200
memory:
  type: uniform
  capacity: 10000
exploration:
  type: epsilon_greedy
  epsilon: {decay: linear, start: 1.0, end: 0.05, steps: 3000}
net:
  layers:
    - dense: {units: 8, l1: 0.0, l2: 0.0, activation: relu, name: null}
    - layer_norm: {epsilon: 1.0e-05, activation: linear, name: norm}
  head: auto
loss:
  type: mean_squared_error
optimizer:
  type: adam
  learning_rate: 0.008
  clip_value: null
  clip_norm: null
  beta1: 0.9
  beta2: 0.999
  epsilon: 1.0e-08
  weight_decay: 0.0
train:
  steps: 3000
  batch_size: 64
  stop_at: 500.0
  checkpoint_every_steps: 0
  checkpoint_every_seconds: 60.0
  summary_every_steps: 1000
eval:
  every_steps: 1000
  episodes: 20
  max_episode_steps: null
  copies: null
run:
  backend: auto
  device: auto
  threads: 1
