# PPO on MuJoCo's Hopper. It needs `make extras`.
env: {id: Hopper-v5, copies: 4}
agent: {type: ppo, gamma: 0.995}
train: {steps: 1_000_000, batch_size: 128}
eval: {every_steps: 100_000, episodes: 10}
