# pip install mpe2. Three partners share one policy, and must cover three landmarks without colliding.
env: {pettingzoo: "mpe2.simple_spread_v4:parallel_env", copies: 8}
agent: {type: ppo, gamma: 0.9}
train: {steps: 100_000, batch_size: 256}
eval: {every_steps: 25_000, episodes: 100}
