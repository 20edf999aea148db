env: {plugin: @plugin@, copies: 8}
agent: ppo
self_play: {pool: 10}
train: {steps: 150_000}
eval: {every_steps: 10_000, episodes: 200, opponent: random}
