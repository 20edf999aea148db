// Internal. Whole files, with errors that name the file and the cause.
#pragma once

#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>

#include "knurl/core/error.hpp"

namespace knurl {

/// Throws InputError if it cannot be read or has more than `most_bytes`. A pipe will do.
[[nodiscard]] std::string read_file(const std::filesystem::path& file, std::size_t most_bytes);

/// Writes `partial_name(file)` and renames it, so that a failure leaves the old file whole.
void replace_file(const std::filesystem::path& file, std::initializer_list<std::string_view> pieces);

[[nodiscard]] std::filesystem::path partial_name(std::filesystem::path file);

/// For a write to `file` that has just failed and set errno.
[[nodiscard]] Error write_failure(const std::filesystem::path& file);

}  // namespace knurl
