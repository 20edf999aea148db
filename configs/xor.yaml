# The least problem that needs a hidden layer.
task: classifier
data: {train: data/xor.csv, validation: 0}
net:
  layers:
    - dense: {units: 16, activation: tanh}
loss: sigmoid_cross_entropy
optimizer: {type: adam, learning_rate: 0.05}
train: {steps: 300}
