# The settings of RLtools' own Pendulum benchmark for PPO. rltools_pendulum.py gives RLtools the same.
env: {id: Pendulum-v1, copies: 4, wrappers: [normalize_observations]}
agent:
  type: ppo
  gamma: 0.9
  lambda: 0.95
  rollout_steps: 1024
  passes: 2
  clip: 0.2
  entropy_weight: 0
  initial_deviation: 2.0
net:
  layers:
    - dense: {units: 64, activation: relu}
    - dense: {units: 64, activation: relu}
optimizer: {type: adam, learning_rate: 1e-3, clip_norm: 0.5}
train: {steps: 303_104, batch_size: 256}
eval: {every_steps: 303_104, episodes: 20}
run: {threads: 1}
