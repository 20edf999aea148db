# SAC on MountainCarContinuous-v0. Noise that keeps its direction for a while is what first reaches the flag.
env: {id: MountainCarContinuous-v0, wrappers: [normalize_observations]}
agent: {type: sac, gamma: 0.999, n_step: 3, warmup_steps: 5000, target_blend: 0.01, initial_temperature: 0.1}
exploration: {type: sample, correlation: 0.95}
net:
  layers:
    - dense: {units: 64, activation: relu}
    - dense: {units: 64, activation: relu}
train: {steps: 50_000, batch_size: 128}
eval: {every_steps: 5000, episodes: 50}
