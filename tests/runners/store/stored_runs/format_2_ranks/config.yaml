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
  copies: 2
  wrappers:
    - normalize_observations: {clip: 10.0}
  log_info: []
agent:
  type: rainbow
  gamma: 0.99
  n_step: 3
  warmup_steps: 20
  learn_every_steps: 4
  updates_per_learn: 1
  target_sync_steps: 250
  distribution: {type: c51, atoms: 3, v_min: 0.0, v_max: 100.0}
  munchausen: false
  munchausen_alpha: 0.9
  munchausen_temperature: 0.03
  munchausen_clip: -1.0
  dueling: true
  noisy: true
  noisy_sigma: 0.5
  layer_norm: false
memory:
  type: prioritized
  capacity: 60
  share_frames: true
  alpha: 0.6
  beta: {decay: linear, start: 0.4, end: 1.0, steps: 100000}
  epsilon: 1.0e-06
exploration:
  type: ez_greedy
  epsilon: {decay: linear, start: 1.0, end: 0.01, steps: 10000}
  exponent: 2.0
  max_steps: 5
net:
  layers:
    - dense:
        units: 4
        l1: 0.0
        l2: 0.0
        activation: tanh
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
  steps: 100
  batch_size: 5
  stop_at: null
  patience: null
  min_improvement: 0.0
  checkpoint_every_steps: 0
  checkpoint_every_seconds: 60.0
  summary_every_steps: 40
  tensorboard: false
  histogram_every_steps: null
eval:
  every_steps: 0
  best_by: null
  episodes: 2
  max_episode_steps: null
  copies: null
  env: null
run:
  backend: auto
  device: auto
  threads: 1
exports: []
