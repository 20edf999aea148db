# LeNet on MNIST, which is downloaded once (12 MB). For other IDX files, add data.train=IMAGES data.test=0.2.
task: classifier
data:
  dataset: mnist
  validation: 0
  transforms: [standardize]
  augment:
    - crop: {padding: 2}
net:
  layers:
    - conv2d: {filters: 16, kernel_size: 5, padding: same, activation: relu}
    - max_pooling2d
    - conv2d: {filters: 32, kernel_size: 5, activation: relu}
    - max_pooling2d
    - flatten
    - dense: {units: 128, activation: relu}
    - dropout: {rate: 0.2}
metrics: [accuracy, confusion_matrix]
optimizer:
  type: adam
  learning_rate: {decay: cosine, start: 3e-3, epochs: 8}
train: {epochs: 8, batch_size: 64}
