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
  copies: 1
  wrappers: []
  log_info: []
agent:
  type: dqn
  gamma: 0.99
  n_step: 1
  warmup_steps: 50
  learn_every_steps: 2
  updates_per_learn: 1
  target_sync_steps: 250
  distribution: {type: none}
  munchausen: false
  munchausen_alpha: 0.9
  munchausen_temperature: 0.03
  munchausen_clip: -1.0
  dueling: false
  noisy: false
  noisy_sigma: 0.5
  layer_norm: false
memory:
  type: uniform
  capacity: 60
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
  steps: 200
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
  backend: torch
  device: auto
  threads: 1
exports: []
