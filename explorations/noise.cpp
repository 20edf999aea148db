#include "explorations/noise.hpp"

#include <cmath>
#include <utility>

namespace knurl {

ActionNoise::ActionNoise(ExplorationOptions options, Random random, std::size_t copies, std::size_t elements)
    : options_(std::move(options)), random_(random), fresh_(elements), values_(copies * elements), has_begun_(copies) {
  if (const auto* sample = std::get_if<SampleActions>(&options_)) correlation_ = sample->correlation;
  if (const auto* drift = std::get_if<OrnsteinUhlenbeckNoise>(&options_)) correlation_ = 1 - drift->theta;
}

std::span<const float> ActionNoise::draw(std::size_t copy) {
  const double kept = std::exchange(has_begun_[copy], 1) != 0 ? correlation_ : 0;
  // So the deviation stays 1, and a policy's probabilities hold for each step taken alone.
  const double gain = std::sqrt(1 - kept * kept);
  const std::span own = std::span(values_).subspan(copy * fresh_.size(), fresh_.size());
  random_.fill_normal(fresh_);
  for (std::size_t i = 0; i < own.size(); ++i) own[i] = static_cast<float>(kept * own[i] + gain * fresh_[i]);
  return own;
}

float ActionNoise::deviation(std::int64_t step) const {
  return std::visit(
      [&](const auto& rule) {
        if constexpr (requires { rule.deviation; }) return static_cast<float>(value_at(rule.deviation, step));
        return 0.0F;
      },
      options_);
}

void ActionNoise::report(std::int64_t step, std::map<std::string, double>& metrics) const {
  if (!samples()) metrics["noise_deviation"] = deviation(step);
}

void ActionNoise::persist(const Archive& archive) {
  random_.persist(archive.part("random"));
  archive.array("values", values_);
  archive.array("has_begun", has_begun_);
}

}  // namespace knurl
