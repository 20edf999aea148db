// How slow work, such as reading data or starting an environment, reports to its caller.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "knurl/core/error.hpp"

namespace knurl {

struct LoadCallbacks {
  std::function<void(std::string_view)> note = [](std::string_view) {};
  /// Of what may spoil a result, where Knurl cannot be sure. The result lists it.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
  /// Bytes downloaded, and in all, which may be 0.
  std::function<void(double, double)> progress = [](double, double) {};
  std::function<bool()> should_stop = [] { return false; };

  void throw_if_stopped() const {
    if (should_stop()) throw Error("stopped while reading the data");
  }
};

}  // namespace knurl
