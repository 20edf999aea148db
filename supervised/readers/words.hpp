// What the text of a cell or a header means.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/text.hpp"
#include "knurl/supervised/options.hpp"

namespace knurl::supervised {

/// Of ASCII letters.
[[nodiscard]] std::string lower_case(std::string_view text);
[[nodiscard]] bool same_but_for_case(std::string_view first, std::string_view second);
/// Equal for names that differ only in case, spaces and underscores.
[[nodiscard]] std::string column_key(std::string_view name);

[[nodiscard]] std::optional<double> parse_number(std::string_view text, DataOptions::Decimal decimal);

/// A number to a person, if not to `parse_number`: 1,234.5 or 12% or $3.
[[nodiscard]] bool looks_numeric(std::string_view text);

/// Such as 1,234 or 1.234, whose mark may be a decimal one or separate thousands.
[[nodiscard]] bool may_be_thousands(std::string_view text);

}  // namespace knurl::supervised
