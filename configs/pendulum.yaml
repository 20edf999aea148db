# A continuous torque, cut into five. Swinging up at once and holding still scores about -150.
env:
  id: Pendulum-v1
  wrappers:
    - discretize_actions: {bins: 5}
    - scale_rewards: {factor: 0.1}
agent: {type: ddqn, n_step: 3, gamma: 0.98, learn_every_steps: 2}
train: {steps: 40_000}
eval: {every_steps: 4000, episodes: 100}
