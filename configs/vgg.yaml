# A small VGG-style net on Fashion-MNIST, which is downloaded once (31 MB).
task: classifier
data:
  dataset: fashion_mnist
  transforms: [standardize]
net:
  layers:
    - conv2d: {filters: 16, padding: same}
    - batch_norm: {activation: relu}
    - conv2d: {filters: 16, padding: same}
    - batch_norm: {activation: relu}
    - max_pooling2d
    - conv2d: {filters: 32, padding: same}
    - batch_norm: {activation: relu}
    - conv2d: {filters: 32, padding: same}
    - batch_norm: {activation: relu}
    - max_pooling2d
    - conv2d: {filters: 64, padding: same}
    - batch_norm: {activation: relu}
    - conv2d: {filters: 64, padding: same}
    - batch_norm: {activation: relu}
    - flatten
    - dropout: {rate: 0.2}
    - dense: {units: 128}
    - batch_norm: {activation: relu}
loss: {type: softmax_cross_entropy, label_smoothing: 0.05}
metrics: [accuracy]
optimizer:
  type: adamw
  weight_decay: 0.05
  learning_rate: {decay: cosine, start: 3e-3, epochs: 5}
train: {epochs: 5, batch_size: 128}
eval: {best_by: accuracy}
