// A setting that may be changed while a run trains.
#pragma once

#include "core/option.hpp"

namespace knurl {

struct Knob {
  /// Its key in a config, but with a layer's or objective's name in place of its number.
  std::string key;
  std::variant<double*, Schedule*> value;
  Range range;
};

/// Those of a section's options that are schedules.
[[nodiscard]] inline std::vector<Knob> schedules_among(std::string_view section, const Options& options) {
  std::vector<Knob> knobs;
  for (const Option& option : options) {
    if (auto* const* schedule = std::get_if<Schedule*>(&option.value)) {
      knobs.push_back({join_key(section, option.name), *schedule, option.range});
    }
  }
  return knobs;
}

}  // namespace knurl
