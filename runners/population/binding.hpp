// From a member's settings and the names of its saved arrays to what its kernels read.
#pragma once

#include "agents/cuda/member.hpp"
#include "runners/population/device_state.hpp"
#include "runners/population/obstacles.hpp"

namespace knurl::population {

/// All but what changes from one launch to the next.
[[nodiscard]] cuda::Member bind_member(const MemberPlan& plan, std::size_t first_copy, DeviceState& on_device);

[[nodiscard]] cuda::Scheduled scheduled_at(const Experiment& experiment, std::int64_t step);

}  // namespace knurl::population
