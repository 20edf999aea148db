# Written by knurl train: every setting of this run.
version: 1
task: regressor
seed: 0
comment: null
data:
  dir: null
  mirror: null
  train: ["flats.csv"]
  validation: null
  test: 0.2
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
  categories: [rooms]
  target: [rent]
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
  transforms:
    - standardize:
        features: []
  augment: []
net:
  layers:
    - embedding:
        units: 2
        count: null
        name: place
        input: [district]
    - dense:
        units: 4
        l1: 0.0
        l2: 0.0
        activation: linear
        name: null
        input: [place, area, rooms]
    - batch_norm:
        momentum: 0.1
        epsilon: 1.0e-05
        activation: elu
        name: null
        input: []
  head: auto
  init_from: null
  exclude: []
  trainable: []
loss:
  type: auto
metrics: []
objectives: []
optimizer:
  type: adam
  learning_rate: 0.03
  clip_value: null
  clip_norm: null
  beta1: 0.9
  beta2: 0.999
  epsilon: 1.0e-08
  weight_decay: 0.0
train:
  epochs: 5.0
  batch_size: 16
  stop_at: null
  patience: null
  min_improvement: 0.0
  checkpoint_every_steps: 0
  checkpoint_every_seconds: 60.0
  summary_every_steps: 100
eval:
  best_by: null
  every_epochs: 1.0
  max_batches: null
run:
  backend: auto
  device: auto
  threads: 1
