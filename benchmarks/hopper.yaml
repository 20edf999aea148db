# Stable-Baselines3's default PPO, on Gymnasium's own Hopper, as in sb3_mujoco.py.
env: {gym: Hopper-v5, wrappers: [normalize_observations]}
agent: {type: ppo, gamma: 0.99, lambda: 0.95, rollout_steps: 2048, passes: 10, clip: 0.2, entropy_weight: 0, initial_deviation: 1.0}
net:
  layers:
    - dense: {units: 64, activation: tanh}
    - dense: {units: 64, activation: tanh}
optimizer: {type: adam, learning_rate: 3e-4, clip_norm: 0.5}
train: {steps: 51_200, batch_size: 64}
eval: {every_steps: 51_200, episodes: 2}
run: {threads: 1}
