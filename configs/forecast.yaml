# The next hour's demand from the last 24 hours. The series is made up; no forecast of it can have an RMSE far under 1.
task: regressor
data:
  train: data/demand.csv
  target: demand
  window: 24
  test: 0.2
  transforms: [standardize]
net:
  layers:
    - lstm: {units: 32}
optimizer:
  type: adam
  learning_rate: {decay: cosine, start: 0.01, epochs: 30}
train: {epochs: 30, batch_size: 32}
