// What a scalar's text means. yaml-cpp's conversions read 010 as 8, and know neither 1_000 nor 1e6.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "knurl/core/setting.hpp"

namespace knurl::config {

/// Always decimal, and finite.
[[nodiscard]] std::optional<double> as_number(std::string_view text);
/// Also 1e6 and 2.0, but not 1.5, nor 50.000, which may mean fifty thousand.
[[nodiscard]] std::optional<std::int64_t> as_whole_number(std::string_view text);
/// Also yes, no, on and off.
[[nodiscard]] std::optional<bool> as_flag(std::string_view text);
/// For unquoted text whose type nobody has declared.
[[nodiscard]] Setting as_setting(std::string_view text);

}  // namespace knurl::config
