# Stable-Baselines3's default SAC, on Gymnasium's own HalfCheetah, as in sb3_mujoco.py.
env: {gym: HalfCheetah-v5}
agent: {type: sac, gamma: 0.99, warmup_steps: 1000, target_blend: 0.005, initial_temperature: 1.0}
net:
  layers:
    - dense: {units: 256, activation: relu}
    - dense: {units: 256, activation: relu}
optimizer: {type: adam, learning_rate: 3e-4}
train: {steps: 5000, batch_size: 256}
eval: {every_steps: 5000, episodes: 1}
run: {threads: 1}
