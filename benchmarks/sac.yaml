# The settings of RLtools' own Pendulum benchmark for SAC. rltools_pendulum.py gives RLtools the same.
env: {id: Pendulum-v1}
agent: {type: sac, gamma: 0.99, warmup_steps: 100, target_blend: 0.005, initial_temperature: 0.5}
net:
  layers:
    - dense: {units: 64, activation: relu}
    - dense: {units: 64, activation: relu}
optimizer: {type: adam, learning_rate: 1e-3}
train: {steps: 10_000, batch_size: 100}
eval: {every_steps: 10_000, episodes: 20}
run: {threads: 1}
