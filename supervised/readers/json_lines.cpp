// One JSON object a line.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/option.hpp"
#include "supervised/readers/bytes.hpp"
#include "supervised/readers/keyed.hpp"
#include "supervised/readers/limits.hpp"

namespace knurl::supervised {
namespace {

using nlohmann::json;

/// Returns false unless `value` is nested lists of numbers, of exactly this shape.
bool gather(const json& value, std::span<const std::size_t> shape, std::vector<double>& numbers) {
  if (shape.empty()) {
    if (value.is_structured() || value.is_string()) return false;
    numbers.push_back(value.is_null() ? NAN : value.is_boolean() ? value.get<bool>() : value.get<double>());
    return true;
  }
  return value.is_array() && value.size() == shape.front() &&
         std::all_of(value.begin(), value.end(),
                     [&](const json& item) { return gather(item, shape.subspan(1), numbers); });
}

class JsonLines final : public KeyedSource {
 public:
  JsonLines(const Shard& shard, const ReadRequest& request) : in_(shard.path) {
    in_.begin_text();
    folder = shard.path.parent_path();
    find_columns(request.expected);
  }

  [[nodiscard]] std::string place() const override { return fmt::format("{}:{}", in_.name(), position()); }

 private:
  bool read(Entries& row, std::size_t& position) override {
    std::string_view line;
    while (line.find_first_not_of(" \t\r\n") == std::string_view::npos) {
      if (in_.peek(1).empty()) return false;
      ++position;
      line = take_line();
    }
    const json object = json::parse(line, nullptr, false);
    if (!object.is_object()) throw error("expected one whole JSON object on the line");
    for (const auto& [key, value] : object.items()) row[key] = entry_of(value);
    return true;
  }

  std::string_view take_line() {
    for (std::size_t wanted = 1; wanted <= 2 * most_record_bytes;) {
      const std::string_view text = in_.peek(wanted);
      const std::size_t end = text.find('\n');
      if (end != std::string_view::npos || text.size() < wanted) {
        const std::size_t bytes = std::min(end, text.size() - 1) + 1;
        text_bytes += bytes;
        return in_.take(bytes, "a line");
      }
      wanted = 2 * text.size();
    }
    throw error(fmt::format("found a line past the limit of {} bytes", most_record_bytes));
  }

  static Entry entry_of(const json& value) {
    if (value.is_null() || (value.is_array() && value.empty())) return {};
    if (value.is_string()) return {Cell::Kind::word, value.get<std::string>()};
    Entry entry{value.is_array() ? Cell::Kind::array : Cell::Kind::number};
    for (const json* at = &value; at->is_array() && !at->empty() && entry.shape.size() < most_axes; at = &at->front()) {
      entry.shape.push_back(at->size());
    }
    // Anything else is an error only if it is used.
    return gather(value, entry.shape, entry.numbers) ? entry : Entry{Cell::Kind::bytes};
  }

  ByteReader in_;
};

}  // namespace

std::unique_ptr<Source> open_json_lines(const Shard& shard, const ReadRequest& request) {
  return std::make_unique<JsonLines>(shard, request);
}

}  // namespace knurl::supervised
