// A game with every kind of space, whose sizes come from an option. It pays 1 for each part of the action that is
// right.
#include <array>

#include "knurl/envs/plugin.hpp"

namespace {

using knurl::plugin::Space;

class Parts {
 public:
  static constexpr auto id = "Parts-v0";
  static constexpr std::array option_names{"size", "misspells"};

  explicit Parts(const knurl::plugin::Options& options)
      : size_(static_cast<int>(options.number("size", 3))), misspells_(options.number("misspells", 0) != 0) {}

  [[nodiscard]] Space observation_space() const {
    return Space::dict({{"wanted", Space::discrete(size_)},
                        {"lights", Space::bytes({3})},
                        {"arm", Space::tuple({Space::box({size_, 2}), Space::multi_binary(1)})}});
  }

  [[nodiscard]] Space action_space() const {
    return Space::dict({{"switch", Space::multi_binary(1)},
                        {"force", Space::box({1}, 10, 20)},
                        {"pick", Space::multi_discrete({size_, 2})}});
  }

  void reset(std::uint64_t seed) { wanted_ = static_cast<int>(seed % static_cast<std::uint64_t>(size_)); }

  [[nodiscard]] knurl::plugin::Outcome step(knurl::plugin::Action action) const {
    if (action.integers("pick")[1] == 0) throw std::runtime_error("it was masked");
    const int right = static_cast<int>(action.integers("pick")[0] == wanted_) +
                      static_cast<int>(action.bytes("switch")[0] == wanted_ % 2) +
                      static_cast<int>(action.floats("force")[0] > 17);
    return {.reward = static_cast<float>(right), .terminated = true};
  }

  [[nodiscard]] bool is_legal(int choice) const { return choice != size_; }

  void observe(knurl::plugin::Observation seen) const {
    seen.integers(misspells_ ? "wnated" : "wanted")[0] = wanted_;
    seen.bytes("lights")[2] = 200;
    seen.floats("arm.0").back() = 0.5F * static_cast<float>(wanted_);
    seen.bytes("arm.1")[0] = static_cast<std::uint8_t>(wanted_ % 2);
  }

 private:
  int size_;
  bool misspells_;
  int wanted_ = 0;
};

}  // namespace

const KnurlEnv* knurl_env_v1(std::uint32_t index) { return knurl::plugin::env_at<Parts>(index); }
