# SAC on MuJoCo's HalfCheetah, in 100,000 steps. It needs `make extras`.
env: {id: HalfCheetah-v5}
agent: {type: sac, warmup_steps: 5000, target_blend: 0.01, initial_temperature: 0.2}
net:
  layers:
    - dense: {units: 128, activation: relu}
    - dense: {units: 128, activation: relu}
train: {steps: 100_000}
eval: {every_steps: 10_000, episodes: 3}
