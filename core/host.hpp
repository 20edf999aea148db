// The memory and cores that this process may use.
#pragma once

#include <string>
#include <string_view>

#include "knurl/core/error.hpp"

namespace knurl {

/// Throws OptionError on `key` if `bytes` are more than this process may use, before the system would kill it.
void require_memory(const std::string& key, std::string_view what, double bytes);

/// The physical cores that this process may run on, within its control group's quota.
[[nodiscard]] std::size_t usable_cores();

}  // namespace knurl
