# Written by knurl train: every setting of this run.
version: 1
task: classifier
seed: 0
comment: null
data:
  dir: null
  mirror: null
  train: ["/runs/rows.csv"]
  validation: null
  test: null
  labels: []
  validation_labels: []
  test_labels: []
  format: auto
  delimiter: null
  decimal: auto
  columns: []
  shape: []
  stream: auto
  shuffle_buffer: null
  features: []
  ignore: []
  categories: []
  target: [kind]
  classes: null
  class_weights:
    type: equal
    by_label: {}
  box: []
  box_format: corners
  missing: error
  missing_values: [NA, "N/A", "#N/A", NaN, "null", "?"]
  letter_case: check
  window: null
  horizon: 1
  time: null
  series: null
  date_order: auto
  transforms:
    - standardize:
        features: []
  augment: []
net:
  layers:
    - dense:
        units: 6
        l1: 0.0
        l2: 0.0
        activation: tanh
        name: null
        input: []
  ensemble: 2
  head: auto
  input_scale: 1.0
  init_from: null
  exclude: []
  rename: {}
  trainable: []
loss:
  type: auto
metrics: []
objectives: []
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
  steps: 50
  batch_size: 64
  stop_at: null
  patience: null
  min_improvement: 0.0
  checkpoint_every_steps: 0
  checkpoint_every_seconds: 60.0
  summary_every_steps: 100
  tensorboard: false
  histogram_every_steps: null
eval:
  best_by: null
  every_epochs: 1.0
  max_batches: null
run:
  backend: auto
  device: auto
  threads: 0
exports: []
