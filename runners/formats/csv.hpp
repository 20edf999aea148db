// Writing CSV that is safe to open in a spreadsheet.
#pragma once

#include <string>
#include <vector>

#include "knurl/core/setting.hpp"

namespace knurl {

/// Text that would run as a formula gets a leading `'`, unless `is_raw`.
[[nodiscard]] std::string csv_line(const std::vector<Setting>& values, bool is_raw = false);

}  // namespace knurl
