# pip install gymnasium-robotics 'mujoco<3.4'. Knurl chooses hindsight replay itself, as the environment has goals.
env: {gym: "gymnasium_robotics:FetchReach-v4", log_info: [is_success]}
agent: {type: sac, gamma: 0.95}
train: {steps: 10_000}
eval: {every_steps: 2000, episodes: 20}
