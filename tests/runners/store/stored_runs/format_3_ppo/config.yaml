# Written by knurl train: every setting of this run.
version: 1
task: agent
seed: 0
comment: null
env:
  id: Pendulum-v1
  name: null
  options: {}
  secrets: {}
  max_episode_steps: null
  workers: null
  isolate: false
  timeout_seconds: null
  shared_memory: true
  python: null
  working_folder: null
  server_key: null
  client_key: null
  copies: 2
  wrappers:
    - normalize_observations: {clip: 10.0, on_replay: false}
  log_info: []
  leave_out: []
  curriculum: []
agent:
  type: ppo
  gamma: 0.99
  lambda: 0.95
  rollout_steps: 8
  passes: 10
  clip: 0.2
  entropy_weight: 0.0
  value_weight: 0.5
  initial_deviation: 0.6
  target_kl: null
  shared: false
  critic: null
  demonstrations: null
  cloning_updates: 3000
  cloning_weight: 1.0
memory:
  type: uniform
  capacity: 100000
  share_frames: true
exploration:
  type: sample
  correlation: 0.0
net:
  layers:
    - dense:
        units: 6
        l1: 0.0
        l2: 0.0
        activation: tanh
        name: null
        input: []
  ensemble: 1
  head: auto
  input_scale: 1.0
  init_from: null
  exclude: []
  rename: {}
  trainable: []
loss:
  type: mean_squared_error
optimizer:
  type: adam
  learning_rate: {decay: linear, start: 0.0005, end: 5.0e-05, steps: 250}
  clip_value: null
  clip_norm: 0.5
  beta1: 0.9
  beta2: 0.999
  epsilon: 1.0e-08
  weight_decay: 0.0
train:
  steps: 250
  batch_size: 8
  stop_at: null
  patience: null
  min_improvement: 0.0
  checkpoint_every_steps: 0
  checkpoint_every_seconds: 60.0
  summary_every_steps: 100
  tensorboard: false
  histogram_every_steps: null
eval:
  every_steps: 10000
  best_by: null
  episodes: 2
  best_is: auto
  sample: false
  max_episode_steps: null
  copies: null
  env: null
run:
  backend: auto
  device: auto
  threads: 1
exports: []
