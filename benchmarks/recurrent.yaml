# configs/position_only_cartpole.yaml with an LSTM, which is all that sb3-contrib has. sb3_recurrent.py has the same.
env: {gym: "popgym:popgym-PositionOnlyCartPoleEasy-v0", copies: 16, wrappers: []}
agent: {type: ppo, rollout_steps: 64, passes: 8, sequence_steps: 64}
net:
  layers:
    - lstm: {units: 64}
    - dense: {units: 64, activation: tanh}
optimizer: {learning_rate: 2e-3}
train: {steps: 102_400, batch_size: 256}
eval: {every_steps: 102_400, episodes: 16}
run: {threads: 1}
