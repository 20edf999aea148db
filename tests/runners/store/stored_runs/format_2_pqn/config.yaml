# Written by knurl train: every setting of this run.
version: 1
task: agent
seed: 0
comment: null
env:
  id: CartPole-v1
  name: null
  options: {}
  max_episode_steps: null
  workers: null
  isolate: false
  timeout_seconds: null
  shared_memory: true
  python: null
  server_key: null
  client_key: null
  copies: 8
  wrappers:
    - normalize_observations: {clip: 10.0}
  log_info: []
agent:
  type: pqn
  gamma: 0.99
  lambda: 0.65
  rollout_steps: 3
  passes: 4
  dueling: false
  noisy: false
  noisy_sigma: 0.5
  layer_norm: true
memory:
  type: uniform
  capacity: 100000
  share_frames: true
exploration:
  type: epsilon_greedy
  epsilon: {decay: linear, start: 1.0, end: 0.05, steps: 10000}
net:
  layers:
    - dense:
        units: 4
        l1: 0.0
        l2: 0.0
        activation: relu
        name: null
        input: []
  head: auto
  input_scale: 1.0
  init_from: null
  exclude: []
  rename: {}
  trainable: []
loss:
  type: huber
  delta: 1.0
optimizer:
  type: adam
  learning_rate: 0.001
  clip_value: null
  clip_norm: null
  beta1: 0.9
  beta2: 0.999
  epsilon: 1.0e-08
  weight_decay: 0.0
train:
  steps: 208
  batch_size: 8
  stop_at: null
  patience: null
  min_improvement: 0.0
  checkpoint_every_steps: 0
  checkpoint_every_seconds: 60.0
  summary_every_steps: 1000
  tensorboard: false
  histogram_every_steps: null
eval:
  every_steps: 100
  best_by: null
  episodes: 4
  max_episode_steps: null
  copies: null
  env: null
run:
  backend: auto
  device: auto
  threads: 1
exports: []
