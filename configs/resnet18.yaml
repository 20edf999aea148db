# ResNet-18, fine-tuned on a folder of pictures with a subfolder for each class. It starts from timm's ImageNet weights:
#   hf download timm/resnet18.a1_in1k model.safetensors --local-dir resnet18
#   knurl train configs/resnet18.yaml data.train=FOLDER net.init_from=resnet18/model.safetensors
task: classifier
data:
  train: pictures
  transforms:
    - resize: {height: 224, width: 224}
    # (pixel / 255 - mean) / deviation, with ImageNet's means and deviations.
    - scale: {by: [0.017124754, 0.017507003, 0.017429194], offset: [-2.1179039, -2.0357143, -1.8044444]}
  augment: [flip_left_right]
net:
  init_from: resnet18/model.safetensors
  trainable: [layer4.*, head]
  layers:
    - conv2d: {name: conv1, filters: 64, kernel_size: 7, strides: 2, padding: same}
    - batch_norm: {name: bn1, activation: relu}
    - max_pooling2d: {pool_size: 3, strides: 2, padding: same}
    - residual:
        name: layer1.0
        activation: relu
        layers:
          - conv2d: {name: conv1, filters: 64, padding: same}
          - batch_norm: {name: bn1, activation: relu}
          - conv2d: {name: conv2, filters: 64, padding: same}
          - batch_norm: {name: bn2}
    - residual:
        name: layer1.1
        activation: relu
        layers:
          - conv2d: {name: conv1, filters: 64, padding: same}
          - batch_norm: {name: bn1, activation: relu}
          - conv2d: {name: conv2, filters: 64, padding: same}
          - batch_norm: {name: bn2}
    - residual:
        name: layer2.0
        activation: relu
        layers:
          - conv2d: {name: conv1, filters: 128, strides: 2, padding: same}
          - batch_norm: {name: bn1, activation: relu}
          - conv2d: {name: conv2, filters: 128, padding: same}
          - batch_norm: {name: bn2}
        shortcut:
          - conv2d: {name: downsample.0, filters: 128, kernel_size: 1, strides: 2}
          - batch_norm: {name: downsample.1}
    - residual:
        name: layer2.1
        activation: relu
        layers:
          - conv2d: {name: conv1, filters: 128, padding: same}
          - batch_norm: {name: bn1, activation: relu}
          - conv2d: {name: conv2, filters: 128, padding: same}
          - batch_norm: {name: bn2}
    - residual:
        name: layer3.0
        activation: relu
        layers:
          - conv2d: {name: conv1, filters: 256, strides: 2, padding: same}
          - batch_norm: {name: bn1, activation: relu}
          - conv2d: {name: conv2, filters: 256, padding: same}
          - batch_norm: {name: bn2}
        shortcut:
          - conv2d: {name: downsample.0, filters: 256, kernel_size: 1, strides: 2}
          - batch_norm: {name: downsample.1}
    - residual:
        name: layer3.1
        activation: relu
        layers:
          - conv2d: {name: conv1, filters: 256, padding: same}
          - batch_norm: {name: bn1, activation: relu}
          - conv2d: {name: conv2, filters: 256, padding: same}
          - batch_norm: {name: bn2}
    - residual:
        name: layer4.0
        activation: relu
        layers:
          - conv2d: {name: conv1, filters: 512, strides: 2, padding: same}
          - batch_norm: {name: bn1, activation: relu}
          - conv2d: {name: conv2, filters: 512, padding: same}
          - batch_norm: {name: bn2}
        shortcut:
          - conv2d: {name: downsample.0, filters: 512, kernel_size: 1, strides: 2}
          - batch_norm: {name: downsample.1}
    - residual:
        name: layer4.1
        activation: relu
        layers:
          - conv2d: {name: conv1, filters: 512, padding: same}
          - batch_norm: {name: bn1, activation: relu}
          - conv2d: {name: conv2, filters: 512, padding: same}
          - batch_norm: {name: bn2}
    - global_average_pooling: {name: pooled}
optimizer:
  type: adamw
  learning_rate: {decay: cosine, start: 1e-3, epochs: 5}
train: {epochs: 5, batch_size: 32}
