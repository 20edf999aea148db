# Finds a digit on a canvas, and says which it is. examples/place_digits.py makes the folder of pictures and boxes.
task: detector
data:
  train: ../runs/digit_boxes
  test: 0.2
  transforms: [standardize]
  augment:
    - crop: {padding: 12}
net:
  layers:
    - conv2d: {filters: 16, kernel_size: 5, strides: 2, padding: same}
    - batch_norm: {activation: relu}
    - conv2d: {filters: 32, strides: 2, padding: same}
    - batch_norm: {activation: relu}
    - conv2d: {filters: 32, padding: same}
    - batch_norm: {activation: relu}
    - conv2d: {filters: 64, strides: 2, padding: same}
    - batch_norm: {activation: relu}
    - dense: {units: 128}
    - batch_norm: {activation: relu}
objectives:
  - {name: class}
  - {name: box, target: box, weight: 5}
optimizer:
  type: adam
  learning_rate: {decay: cosine, start: 4e-3, epochs: 8}
train: {epochs: 8, batch_size: 64}
