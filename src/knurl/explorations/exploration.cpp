#include "knurl/explorations/exploration.hpp"

#include <cmath>
#include <utility>

namespace knurl {
namespace {

using Metrics = std::map<std::string, double>;

/// Draws a legal action, each with a chance in proportion to `weight(action)`.
template <class Weight>
std::size_t draw(const ActionValues& state, Random& random, const Weight& weight) {
  double total = 0;
  for (std::size_t action = 0; action < state.values.size(); ++action) {
    if (state.legal(action)) total += weight(action);
  }
  double left = random.uniform() * total;
  for (std::size_t action = 0; action < state.values.size(); ++action) {
    if (!state.legal(action)) continue;
    left -= weight(action);
    if (left < 0) return action;
  }
  return state.best();  // Rounding left a sliver.
}

Options fields(Greedy& /*rule*/) { return {}; }
void report_rule(const Greedy& /*rule*/, std::int64_t /*step*/, Metrics& /*metrics*/) {}
std::size_t choose_by(const Greedy& /*rule*/, const ActionValues& state, std::int64_t /*step*/, Random& /*random*/) {
  return state.best();
}

Options fields(EpsilonGreedy& rule) {
  return {{"epsilon", &rule.epsilon, "The chance of a random action", at_least(0).up_to(1)}};
}
void report_rule(const EpsilonGreedy& rule, std::int64_t step, Metrics& metrics) {
  metrics["epsilon"] = value_at(rule.epsilon, step);
}
std::size_t choose_by(const EpsilonGreedy& rule, const ActionValues& state, std::int64_t step, Random& random) {
  if (random.uniform() >= value_at(rule.epsilon, step)) return state.best();
  return draw(state, random, [](std::size_t /*action*/) { return 1.0; });
}

Options fields(Boltzmann& rule) {
  return {{"temperature", &rule.temperature, "Higher is more random; 0 is greedy", at_least(0)}};
}
void report_rule(const Boltzmann& rule, std::int64_t step, Metrics& metrics) {
  metrics["temperature"] = value_at(rule.temperature, step);
}
std::size_t choose_by(const Boltzmann& rule, const ActionValues& state, std::int64_t step, Random& random) {
  const double temperature = value_at(rule.temperature, step);
  if (temperature == 0) return state.best();
  const double highest = state.values[state.best()];  // Subtracted so that exp cannot overflow.
  return draw(state, random,
              [&](std::size_t action) { return std::exp((state.values[action] - highest) / temperature); });
}

/// A rule whose only state is its random stream.
template <class Rule>
class Memoryless final : public Exploration {
 public:
  Memoryless(Rule rule, Random random) : rule_(std::move(rule)), random_(random) {}

  std::size_t choose(const ActionValues& state, std::int64_t step) override {
    return choose_by(rule_, state, step, random_);
  }
  void report(std::int64_t step, Metrics& metrics) const override { report_rule(rule_, step, metrics); }
  void persist(const Archive& archive) override { random_.persist(archive.part("random")); }

 private:
  Rule rule_;
  Random random_;
};

}  // namespace

Section describe(ExplorationOptions& options) {
  return {.fields = [&options] { return std::visit([](auto& rule) { return fields(rule); }, options); },
          .kind = choice_of(options, {"epsilon_greedy", "greedy", "boltzmann"})};
}

std::unique_ptr<Exploration> make_exploration(const ExplorationOptions& options, Random random) {
  return std::visit(
      [&]<class Rule>(const Rule& rule) -> std::unique_ptr<Exploration> {
        return std::make_unique<Memoryless<Rule>>(rule, random);
      },
      options);
}

}  // namespace knurl
