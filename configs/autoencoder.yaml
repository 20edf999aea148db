# Fashion-MNIST through a code of 32 numbers, which `knurl predict --outputs code` gives.
# To remove noise, add 'data.augment=[noise: {deviation: 0.2}]'.
task: autoencoder
data:
  dataset: fashion_mnist
  transforms:
    - scale: {by: 0.00392156862745098}
net:
  head: none
  layers:
    - conv2d: {filters: 16, strides: 2, padding: same, activation: elu}
    - conv2d: {filters: 32, strides: 2, padding: same, activation: elu}
    - dense: {name: code, units: 32}
    - dense: {units: 1568, activation: elu}
    - reshape: {shape: [7, 7, 32]}
    - conv2d_transpose: {filters: 16, kernel_size: 4, strides: 2, padding: same, activation: elu}
    - conv2d_transpose: {filters: 1, kernel_size: 4, strides: 2, padding: same, activation: sigmoid}
optimizer:
  type: adam
  learning_rate: {decay: cosine, start: 3e-3, epochs: 2}
train: {epochs: 2, batch_size: 64}
