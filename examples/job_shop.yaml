# One small net scores each job, and the policy chooses among those that wait. See docs/job-shop.md.
#   knurl train examples/job_shop.yaml env.plugin=build/examples/libjob_shop.so
agent:
  type: ppo
  critic:
    layers:
      - conv1d: {input: jobs, filters: 32, kernel_size: 1, activation: relu}
      - global_average_pooling: {name: shop}
      - dense: {input: [shop, minute], units: 64, activation: relu}
net:
  head: none
  layers:
    - conv1d: {input: jobs, filters: 32, kernel_size: 1, activation: relu}
    - conv1d: {filters: 32, kernel_size: 1, activation: relu}
    - conv1d: {filters: 1, kernel_size: 1}
train: {steps: 300000}
eval: {episodes: 200}
