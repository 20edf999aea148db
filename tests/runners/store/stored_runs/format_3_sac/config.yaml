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
  copies: 1
  wrappers: []
  log_info: []
  leave_out: []
  curriculum: []
agent:
  type: sac
  gamma: 0.99
  n_step: 1
  warmup_steps: 100
  learn_every_steps: 1
  updates_per_learn: 1
  target_blend: 0.005
  policy_delay: 1
  critic: null
  distribution: {type: none}
  dropped_quantiles: 2
  layer_norm: false
  dropout: 0.0
  initial_temperature: 1.0
  temperature: null
  target_entropy: null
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
  learning_rate: 0.001
  clip_value: null
  clip_norm: null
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
