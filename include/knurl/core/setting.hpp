// Options that Knurl passes on without knowing their meaning, such as an environment's.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>

namespace knurl {

using Setting = std::variant<bool, std::int64_t, double, std::string>;
using Settings = std::map<std::string, Setting>;

}  // namespace knurl
