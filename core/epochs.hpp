// Epochs, as steps.
#pragma once

#include <cstdint>
#include <string>

#include "knurl/core/schedule.hpp"

namespace knurl {

/// To the nearest step, and at least 1.
[[nodiscard]] std::int64_t steps_in(double epochs, std::int64_t epoch_steps);

/// The same schedule, with the steps that `value_at` needs worked out from its epochs.
[[nodiscard]] Schedule in_steps(Schedule schedule, std::int64_t epoch_steps);

/// Throws OptionError if the schedule at `key` counts epochs.
void refuse_epochs(const Schedule& schedule, const std::string& key);

}  // namespace knurl
