// Knurl computes without the GIL, so it keeps its own objects to one thread, and looks for signals itself.
#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <chrono>
#include <mutex>

namespace knurl::python {

namespace nb = nanobind;

/// Recursive, as a signal's handler may use the object that it interrupted.
class Exclusive {
 public:
  /// It waits without the GIL, which the holder may need.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> lock() {
    std::unique_lock held(mutex_, std::try_to_lock);
    if (held) return held;
    const nb::gil_scoped_release release;
    held.lock();
    return held;
  }

 private:
  std::recursive_mutex mutex_;
};

class Signals {
 public:
  /// Now and then, runs Python's handlers. Throws what they raise, such as KeyboardInterrupt.
  void poll() {
    const Clock::time_point now = Clock::now();
    if (now < next_.load()) return;
    next_ = now + std::chrono::milliseconds(100);
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }

 private:
  using Clock = std::chrono::steady_clock;
  std::atomic<Clock::time_point> next_{};
};

}  // namespace knurl::python
