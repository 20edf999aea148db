# MountainCar-v0 with its own reward. Knurl's defaults hold random actions for a while, and so reach the flag.
env: {id: MountainCar-v0}
train: {steps: 200_000}
eval: {episodes: 200}
