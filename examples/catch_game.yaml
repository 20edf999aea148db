# Name the built plugin on the command line:
#   knurl train examples/catch_game.yaml env.plugin=build/examples/libcatch_game.so
agent: {type: ddqn}
train: {steps: 30_000, stop_at: 1}
eval: {every_steps: 1000, episodes: 100}
