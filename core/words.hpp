// Matching what a user typed, and putting it safely into messages and commands.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace knurl {

/// The place of `name` among `names`, ignoring case and underscores.
[[nodiscard]] std::optional<std::size_t> find_name(std::string_view name, std::span<const std::string_view> names);

/// As `find_name` compares it: in lower case, and without underscores.
[[nodiscard]] std::string folded(std::string_view name);

/// "did you mean 'x'? expected one of: x, y", with the question only where one is close to `name`.
[[nodiscard]] std::string suggest(std::string_view name, std::span<const std::string_view> names);
/// For names that are a user's text, of which there may be many.
[[nodiscard]] std::string suggest_among(std::string_view name, std::span<const std::string> names,
                                        std::string_view lead = "expected one of");

/// A user's text for a message: quoted, short, and with no control characters.
[[nodiscard]] std::string quote(std::string_view text);

/// As one word of a shell's command.
[[nodiscard]] std::string for_shell(const std::string& word);

[[nodiscard]] std::string replaced(std::string text, std::string_view from, std::string_view to);

}  // namespace knurl
