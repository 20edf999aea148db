env:
  plugin: @plugin@
  options: {cells: 15}
# @if discrete@
agent: {type: ddqn, n_step: 3}
exploration:
  epsilon: {decay: linear, start: 1.0, end: 0.05, steps: 10_000}
train: {steps: 20_000}
# @end@
# @if continuous@
# agent: ppo
# train: {steps: 50_000}
# @end@
eval: {every_steps: 1000, episodes: 100}
