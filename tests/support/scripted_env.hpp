// An environment whose every number a test can predict.
#pragma once

#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "envs/driver.hpp"

namespace knurl::test {

struct Script {
  /// For each copy, the step on which its episodes terminate; 0 for never.
  std::vector<int> lengths{0};
  float reward = 1;
  /// Otherwise the observation is 100 x episode + step.
  bool one_state = false;
  std::int32_t action_start = 0;
};

class ScriptedEnv final : public Env {
 public:
  explicit ScriptedEnv(Script script)
      : script_(std::move(script)),
        spec_{.id = "Scripted", .action = Layout(Space::discrete(2, script_.action_start))} {}

  [[nodiscard]] const EnvSpec& spec() const override { return spec_; }
  void open(std::size_t copies) override { copies_.resize(copies); }
  void save(std::span<std::uint8_t> /*states*/) override {}
  void restore(std::span<const std::uint8_t> /*states*/) override {}

  void reset(std::span<const std::uint32_t> copies, std::span<const std::uint64_t> seeds,
             Observations& observed) override {
    seeds_seen.insert(seeds_seen.end(), seeds.begin(), seeds.end());
    for (const std::uint32_t copy : copies) {
      copies_[copy] = {copies_[copy].episode + 1, 0};
      show(copy, observed);
    }
  }

  void step(std::span<const std::uint8_t> actions, StepResult& result) override {
    for (std::size_t copy = 0; copy < copies_.size(); ++copy) {
      actions_seen.push_back(spec_.action.leaves()[0].at<std::int32_t>(actions.data(), copy));
      if (copies_[copy].step > 0 && copies_[copy].step == script_.lengths[copy]) throw Error("a step past the end");
      result.terminated[copy] = ++copies_[copy].step == script_.lengths[copy] ? 1 : 0;
      result.rewards[copy] = script_.reward;
      show(copy, result.next);
    }
  }

  std::vector<std::uint64_t> seeds_seen;
  std::vector<std::int32_t> actions_seen;

 private:
  struct Copy {
    int episode = -1;
    int step = 0;
  };

  void show(std::size_t copy, Observations& observed) const {
    const float value = script_.one_state ? 1 : static_cast<float>(100 * copies_[copy].episode + copies_[copy].step);
    std::memcpy(&observed.observations[copy * sizeof(float)], &value, sizeof(float));
  }

  Script script_;
  EnvSpec spec_;
  std::vector<Copy> copies_;
};

/// Started, with a copy for each of the script's lengths.
inline EnvDriver drive(const Script& script, std::int64_t max_episode_steps = 0, std::vector<Wrapper> wrappers = {}) {
  EnvDriver driver(std::make_unique<ScriptedEnv>(script),
                   {script.lengths.size(), max_episode_steps, std::move(wrappers)});
  driver.start(Random(0, "episodes"));
  return driver;
}

inline std::vector<float> floats(ArrayView view) { return {view.as<float>().begin(), view.as<float>().end()}; }

}  // namespace knurl::test
