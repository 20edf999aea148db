# With no hidden layer, the head alone is a linear regression. The rents are made up, with noise of 25.
task: regressor
data:
  train: data/flats.csv
  target: rent
  test: 0.2
  transforms: [standardize]
net: {layers: []}
optimizer:
  type: sgd
  learning_rate: {decay: cosine, start: 0.1, epochs: 100}
train: {epochs: 100, batch_size: 32}
