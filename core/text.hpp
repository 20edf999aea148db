// Unicode text.
#pragma once

#include <string>
#include <string_view>

namespace knurl {

[[nodiscard]] bool is_utf8(std::string_view text);
/// These pass over what is not valid.
[[nodiscard]] std::string utf8_of(std::u32string_view text);
[[nodiscard]] std::u32string letters_of(std::string_view text);

/// Equal for texts that differ only in how their accents are composed, and perhaps in case. It is each letter's own key
/// in turn, which an export can look up in a table.
[[nodiscard]] std::string text_key(std::string_view text, bool ignores_case);
[[nodiscard]] std::u32string letter_key(char32_t letter, bool ignores_case);

}  // namespace knurl
