# pip install popgym. The answer is the card that was shown four steps ago, so the net needs memory.
env: {gym: "popgym:popgym-RepeatPreviousEasy-v0", copies: 16}
agent: {type: ppo, gamma: 0.9, lambda: 0.8, rollout_steps: 64, passes: 4, sequence_steps: 16}
net:
  layers:
    - gru: {units: 64}
    - dense: {units: 64, activation: tanh}
optimizer: {learning_rate: 2e-3}
train: {steps: 200_000, batch_size: 256}
eval: {every_steps: 40_000, episodes: 32}
