# Self-play, scored against a search of two moves that breaks ties at random.
env: {id: ConnectFour-v0, copies: 128, wrappers: []}
agent: {type: ppo, gamma: 1.0, lambda: 0.8, rollout_steps: 32, passes: 2, entropy_weight: 0.2, shared: true}
self_play: {pool: 10, latest_share: 0.8}
net:
  layers:
    - dense: {units: 256, activation: relu}
    - dense: {units: 256, activation: relu}
optimizer:
  learning_rate: {decay: linear, start: 1e-3, end: 1e-4, steps: 20_000_000}
train: {steps: 20_000_000, batch_size: 512, summary_every_steps: 200_000}
eval: {every_steps: 2_000_000, episodes: 400, opponent: "search:2"}
