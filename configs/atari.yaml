# Atari with the usual preprocessing and Nature's net. It needs `make extras`, and is not tuned.
env:
  gym: extras.py:atari
  options: {game: Pong}
  wrappers: [{stack_frames: {frames: 4}}, clip_rewards]
agent: {type: ddqn, n_step: 3, dueling: true, warmup_steps: 10_000, learn_every_steps: 4, target_sync_steps: 4000}
memory: {capacity: 1_000_000}  # 7.4 GB once it is full.
exploration:
  epsilon: {decay: linear, start: 1.0, end: 0.01, steps: 250_000}
net:
  input_scale: 0.00392156862745098  # 1 / 255
  layers:
    - conv2d: {filters: 32, kernel_size: 8, strides: 4, activation: relu}
    - conv2d: {filters: 64, kernel_size: 4, strides: 2, activation: relu}
    - conv2d: {filters: 64, kernel_size: 3, activation: relu}
    - dense: {units: 512, activation: relu}
optimizer: {type: adam, learning_rate: 1e-4, epsilon: 1.5e-4, clip_norm: 10}
train: {steps: 10_000_000, batch_size: 32}
eval: {every_steps: 250_000, episodes: 5, max_episode_steps: 27_000}
run: {threads: 0}
