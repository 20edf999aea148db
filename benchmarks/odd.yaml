# Sizes that fill no vector and no tile.
extends: small.yaml
net:
  layers:
    - dense: {units: 100, activation: relu}
    - dense: {units: 100, activation: relu}
train: {batch_size: 37}
