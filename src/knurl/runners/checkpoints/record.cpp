// Checkpoints hold this, so keys may be added but never changed.
#include "knurl/runners/checkpoints/record.hpp"

#include <algorithm>
#include <array>

namespace knurl {
namespace {

constexpr std::array<std::string_view, 4> statuses{"finished", "reached_goal", "interrupted", "stopped_early"};

}  // namespace

std::string_view name_of(Status status) { return statuses.at(static_cast<std::size_t>(status)); }

ParsedJson json_of(const Record& record) {
  ParsedJson json{{"config", record.config},
                  {"hashes", record.hashes},
                  {"backend", record.backend},
                  {"milliseconds", record.milliseconds},
                  {"events", {{"file", record.events.file}, {"bytes", record.events.bytes}}},
                  {"replay", ParsedJson::array()}};
  if (record.end) json["end"] = name_of(*record.end);
  if (record.best_step) json["best_step"] = *record.best_step;
  for (const auto& [ring, first, end, checksum] : record.replay) {
    json["replay"].push_back({{"table", ring}, {"first", first}, {"end", end}, {"checksum", checksum}});
  }
  return json;
}

Record record_from(const ParsedJson& json) {
  Record record{.config = json.at("config"),
                .backend = json.at("backend"),
                .milliseconds = json.at("milliseconds"),
                .events = {json.at("events").at("file"), json.at("events").at("bytes")}};
  json.at("hashes").get_to(record.hashes);
  const auto* end = std::ranges::find(statuses, json.value("end", ""));
  if (end != statuses.end()) record.end = static_cast<Status>(end - statuses.begin());
  if (json.contains("best_step")) record.best_step = json["best_step"].get<std::int64_t>();
  for (const ParsedJson& one : json.at("replay")) {
    record.replay.push_back({one.at("table"), one.at("first"), one.at("end"), one.at("checksum")});
  }
  return record;
}

}  // namespace knurl
