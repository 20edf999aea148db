# Nature's net on 84x84x4 bytes, with an update every 4 steps, as in sb3_pixels.py.
env: {plugin: ../build/benchmarks/pixels.so}
agent: {type: dqn, gamma: 0.99, warmup_steps: 1000, learn_every_steps: 4, target_sync_steps: 1000}
memory: {capacity: 5000}
exploration:
  epsilon: {decay: linear, start: 1.0, end: 0.05, steps: 500}
net:
  input_scale: 0.00392156862745098
  layers:
    - conv2d: {filters: 32, kernel_size: 8, strides: 4, activation: relu}
    - conv2d: {filters: 64, kernel_size: 4, strides: 2, activation: relu}
    - conv2d: {filters: 64, kernel_size: 3, activation: relu}
    - dense: {units: 512, activation: relu}
loss: huber
optimizer: {type: adam, learning_rate: 1e-4, clip_norm: 10}
train: {steps: 5000, batch_size: 32}
eval: {every_steps: 5000, episodes: 20}
run: {threads: 1}
