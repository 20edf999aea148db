#include "core/text.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>

namespace knurl {

bool is_utf8(std::string_view text) { return utf8_of(letters_of(text)).size() == text.size(); }

std::string utf8_of(std::u32string_view text) {
  std::string bytes;
  for (const char32_t letter : text) {
    std::array<utf8proc_uint8_t, 4> own{};
    const auto code = static_cast<utf8proc_int32_t>(letter);
    if (utf8proc_codepoint_valid(code)) bytes.append(own.begin(), own.begin() + utf8proc_encode_char(code, own.data()));
  }
  return bytes;
}

std::u32string letters_of(std::string_view text) {
  std::u32string letters;
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
    if (size > 0) letters += static_cast<char32_t>(code);
    text.remove_prefix(size > 0 ? static_cast<std::size_t>(size) : 1);
  }
  return letters;
}

std::u32string letter_key(char32_t letter, bool ignores_case) {
  std::array<utf8proc_int32_t, 8> parts{};
  const auto count = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(letter), parts.data(), parts.size(),
                                             UTF8PROC_DECOMPOSE, nullptr);
  std::u32string key;
  for (utf8proc_ssize_t i = 0; i < count; ++i) {
    const utf8proc_int32_t part = parts.at(static_cast<std::size_t>(i));
    // By way of the capital, as Greek has two small sigmas.
    key += static_cast<char32_t>(ignores_case ? utf8proc_tolower(utf8proc_toupper(part)) : part);
  }
  return key;
}

std::string text_key(std::string_view text, bool ignores_case) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 128; })) {
    std::string key(text);
    for (char& byte : key) {
      byte = ignores_case && byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
    }
    return key;
  }
  std::u32string key;
  for (const char32_t letter : letters_of(text)) key += letter_key(letter, ignores_case);
  return utf8_of(key);
}

}  // namespace knurl
