// The files that a user asks for by name. Each may replace only an earlier one of its kind that Knurl wrote.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

namespace knurl {

/// In the first bytes of a chart or a recording.
inline constexpr std::string_view maker_mark = "Written by knurl";

/// Each format names its maker in its first bytes.
[[nodiscard]] bool is_export(const std::filesystem::path& file);
[[nodiscard]] bool has_maker_mark(const std::filesystem::path& file);

/// Throws InputError if `file` cannot be written, is part of a run, or has contents that are not `is_own`.
void check_output(const std::filesystem::path& file, const std::function<bool(const std::filesystem::path&)>& is_own);

// A config's `exports` are written unasked, so they replace only what the same run wrote, as it wrote it.
[[nodiscard]] bool is_export_of(const std::filesystem::path& run, const std::filesystem::path& file);
/// Before it is written, so that a crash between the two leaves either one known.
void record_export(const std::filesystem::path& run, const std::filesystem::path& file, std::string_view bytes);

}  // namespace knurl
