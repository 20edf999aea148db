# The settings that RL Baselines3 Zoo publishes for DQN on CartPole-v1: a 256x256 net that learns in rounds.
extends: small.yaml
agent: {learn_every_steps: 256, updates_per_learn: 128, target_sync_steps: 10}
memory: {capacity: 100_000}
exploration:
  epsilon: {end: 0.04, steps: 8000}
net:
  layers:
    - dense: {units: 256, activation: relu}
    - dense: {units: 256, activation: relu}
optimizer: {learning_rate: 2.3e-3}
