// A whole experiment in C++, with no YAML. It writes the same run folder as `knurl train`.
#include <exception>
#include <iostream>
#include <knurl/knurl.hpp>

int main(int count, char** words) try {
  knurl::Experiment experiment;
  experiment.env.id = "CartPole-v1";
  experiment.agent = {.type = knurl::AgentType::ddqn, .n_step = 30, .learn_every_steps = 4, .target_sync_steps = 200};
  experiment.memory = knurl::UniformMemory{.capacity = 10'000};
  experiment.exploration = knurl::EpsilonGreedy{knurl::LinearDecay{.start = 1, .end = 0.05, .steps = 3000}};
  experiment.loss = knurl::MeanSquaredError{};
  experiment.optimizer.learning_rate = 8e-3;
  experiment.train = {.steps = 100'000, .stop_at = 500};
  experiment.eval.every_steps = 1000;

  const knurl::Result result =
      knurl::train(experiment, {.out = count > 1 ? words[1] : "runs/example", .restart = true});
  std::cout << "Mean return " << result.metrics.at("mean_return") << " after " << result.steps << " steps\n";
  return result.status == knurl::Status::reached_goal ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
