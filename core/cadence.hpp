// Doing something every so many steps.
#pragma once

#include <cstdint>

namespace knurl {

/// How many multiples of `period` lie after step `from`, up to and including step `to`; none if `period` is 0.
/// Several copies advance several steps at once, so `step % period` would miss some.
[[nodiscard]] constexpr std::int64_t times_due(std::int64_t period, std::int64_t from, std::int64_t to) {
  return period > 0 && to > from ? to / period - from / period : 0;
}

}  // namespace knurl
