// Waiting for a quick peer without sleeping, as waking a core takes longer than a small environment's step.
#pragma once

#include <algorithm>
#include <chrono>

namespace knurl::remote {

/// It rests for ever longer while spinning fails, as it does beside a slow peer or on a busy machine.
class Spinner {
 public:
  void wait_until(const auto& is_ready) {
    using Clock = std::chrono::steady_clock;
    if (rest_left_ > 0) return void(--rest_left_);
    for (const auto end = Clock::now() + longest; Clock::now() < end;) {
      if (!is_ready()) continue;
      if (++successes_ >= convincing) rest_ = 1;
      return;
    }
    successes_ = 0;
    rest_left_ = rest_ = std::min(2 * rest_, most_rest);
  }

 private:
  static constexpr std::chrono::microseconds longest{400};
  static constexpr long convincing = 100;
  static constexpr long most_rest = 4096;

  // All in waits.
  long successes_ = 0;
  long rest_ = 1;
  long rest_left_ = 0;
};

}  // namespace knurl::remote
