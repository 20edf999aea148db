#include "explorations/exploration.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>
#include <utility>
#include "knurl/core/error.hpp"

namespace knurl {
namespace {

using Metrics = std::map<std::string, double>;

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
  return epsilon_greedy(state, value_at(rule.epsilon, step), random);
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
  return draw_legal(state, random,
                    [&](std::size_t action) { return std::exp((state.values[action] - highest) / temperature); });
}

/// A rule whose only state is its random stream.
template <class Rule>
class Memoryless final : public Exploration {
 public:
  Memoryless(Rule rule, Random random) : rule_(std::move(rule)), random_(random) {}

  std::size_t choose(const ActionValues& state, std::int64_t step, std::size_t /*copy*/) override {
    return choose_by(rule_, state, step, random_);
  }
  void report(std::int64_t step, Metrics& metrics) const override { report_rule(rule_, step, metrics); }
  std::vector<Knob> knobs() override { return schedules_among("exploration", fields(rule_)); }
  void persist(const Archive& archive) override { random_.persist(archive.part("random")); }

 private:
  Rule rule_;
  Random random_;
};

Options fields(SampleActions& rule) {
  return {{"correlation", &rule.correlation, "Of each draw for a Box with the one before", at_least(0).below(1)}};
}

Option deviation_field(Schedule& deviation) {
  return {"deviation", &deviation, "Of the noise, where an action goes from -1 to 1", at_least(0).up_to(1e6)};
}

Options fields(GaussianActionNoise& rule) { return {deviation_field(rule.deviation)}; }

Options fields(OrnsteinUhlenbeckNoise& rule) {
  return {deviation_field(rule.deviation),
          {"theta", &rule.theta, "The share of it that fades in each step", above(0).up_to(1)}};
}

Options fields(EzGreedy& rule) {
  return {{"epsilon", &rule.epsilon, "The chance of a random action", at_least(0).up_to(1)},
          {"exponent", &rule.exponent, "It is held for n steps with a chance in proportion to n^-exponent",
           at_least(0).up_to(100)},
          {"max_steps", &rule.max_steps, "The longest that it is held", at_least(1).up_to(1'000'000)}};
}

/// Dabney et al. (2021). A hold ends with its episode, or when its action is masked.
class Holding final : public Exploration {
 public:
  Holding(EzGreedy rule, Random random, std::size_t copies)
      : rule_(std::move(rule)), random_(random), actions_(copies), steps_left_(copies) {
    double sum = 0;
    for (std::int64_t steps = 1; steps <= rule_.max_steps; ++steps) {
      chances_up_to_.push_back(sum += std::pow(static_cast<double>(steps), -rule_.exponent));
    }
  }

  std::size_t choose(const ActionValues& state, std::int64_t step, std::size_t copy) override {
    if (steps_left_[copy] > 0 && state.legal(static_cast<std::size_t>(actions_[copy]))) {
      --steps_left_[copy];
      return static_cast<std::size_t>(actions_[copy]);
    }
    steps_left_[copy] = 0;
    if (random_.uniform() >= value_at(rule_.epsilon, step)) return state.best();
    const double luck = random_.uniform() * chances_up_to_.back();
    steps_left_[copy] = std::ranges::lower_bound(chances_up_to_, luck) - chances_up_to_.begin();
    const std::size_t action = draw_legal(state, random_, [](std::size_t /*action*/) { return 1.0; });
    actions_[copy] = static_cast<std::int64_t>(action);
    return action;
  }

  void end_episode(std::size_t copy) override { steps_left_[copy] = 0; }
  void report(std::int64_t step, Metrics& metrics) const override {
    metrics["epsilon"] = value_at(rule_.epsilon, step);
  }
  std::vector<Knob> knobs() override { return schedules_among("exploration", fields(rule_)); }

  void persist(const Archive& archive) override {
    random_.persist(archive.part("random"));
    if (archive.restoring() && !archive.has("actions")) return;  // The run explored otherwise until now.
    archive.array("actions", actions_);
    archive.array("steps_left", steps_left_);
  }

 private:
  EzGreedy rule_;
  Random random_;
  std::vector<double> chances_up_to_;
  std::vector<std::int64_t> actions_;
  std::vector<std::int64_t> steps_left_;
};

}  // namespace

Section describe(ExplorationOptions& options) {
  return {.fields = [&options] { return std::visit([](auto& rule) { return fields(rule); }, options); },
          .kind = choice_of(options, {"epsilon_greedy", "greedy", "boltzmann", "ez_greedy", "sample", "gaussian",
                                      "ornstein_uhlenbeck"})};
}

void require_exploration(ExplorationOptions options, const std::vector<std::string_view>& kinds) {
  const std::string_view kind = describe(options).kind.value().names.at(options.index());
  if (std::ranges::count(kinds, kind) > 0) return;
  throw OptionError("exploration.type",
                    fmt::format("found {}; this agent.type takes {}", kind, fmt::join(kinds, ", ")));
}

std::unique_ptr<Exploration> make_exploration(const ExplorationOptions& options, Random random, std::size_t copies) {
  using Made = std::unique_ptr<Exploration>;
  return std::visit(
      Overloaded{[&](const EzGreedy& rule) -> Made { return std::make_unique<Holding>(rule, random, copies); },
                 [&]<class Rule>(const Rule& rule) -> Made {
                   if constexpr (requires(ActionValues state) { choose_by(rule, state, 0, random); }) {
                     return std::make_unique<Memoryless<Rule>>(rule, random);
                   }
                   throw InputError("this exploration does not choose among values");
                 }},
      options);
}

}  // namespace knurl
