// JSON, with keys in the order that they were added.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <string>

#include "knurl/core/error.hpp"

namespace knurl {

using Json = nlohmann::ordered_json;
/// For reading files. The ordered kind takes quadratic time over many keys, and overflows the stack on deep nesting.
using ParsedJson = nlohmann::json;

/// Bytes that are not UTF-8, as a path may hold, become U+FFFD.
[[nodiscard]] inline std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

[[nodiscard]] inline std::string as_utf8(const std::string& text) { return Json::parse(dump(text)); }

/// For a small text that may be damaged. It throws nothing, and leaves out what is nested deeply.
[[nodiscard]] inline Json parse_shallow(std::string_view text) {
  return Json::parse(text, [](int depth, Json::parse_event_t, Json&) { return depth < 16; }, false);
}

/// Counts are written as whole numbers.
[[nodiscard]] inline Json json_of(const std::map<std::string, double>& metrics) {
  Json json = metrics;
  for (const char* count :
       {"episodes", "updates", "target_syncs", "eval/episodes", "rows", "eval/rows", "cut_episodes"}) {
    if (json.contains(count)) json[count] = json[count].get<std::int64_t>();
  }
  return json;
}

/// Returns `read()`, and turns what it throws about a file's contents into an InputError that names the file.
auto naming_file(const std::filesystem::path& file, const auto& read) {
  try {
    return read();
  } catch (const Json::exception& error) {
    throw InputError(file.string() + ": it is damaged: " + error.what());
  } catch (const InputError& error) {
    throw InputError(file.string() + ": " + error.what());
  }
}

}  // namespace knurl
