# Written by knurl train: every setting of this run.
version: 1
task: agent
seed: 0
comment: null
env:
  id: Pendulum-v1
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
  wrappers:
    - normalize_observations: {clip: 10.0}
    - stack_frames: {frames: 2}
    - repeat_actions: {times: 2}
    - discretize_actions: {bins: 3}
  log_info: []
agent:
  type: dqn
  gamma: 0.99
  n_step: 1
  warmup_steps: 100
  learn_every_steps: 1
  updates_per_learn: 1
  target_sync_steps: 250
memory:
  type: uniform
  capacity: 100000
exploration:
  type: epsilon_greedy
  epsilon: {decay: linear, start: 1.0, end: 0.05, steps: 10000}
net:
  layers:
    - dense: {units: 8, l1: 0.0, l2: 0.0, activation: relu, name: null}
  head: auto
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
  steps: 1000
  batch_size: 64
  stop_at: null
  checkpoint_every_steps: 0
  checkpoint_every_seconds: 60.0
  summary_every_steps: 1000
eval:
  every_steps: 500
  episodes: 5
  max_episode_steps: null
  copies: null
  env: null
run:
  backend: auto
  device: auto
  threads: 1
